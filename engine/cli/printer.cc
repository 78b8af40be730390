#include "engine/cli/printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <span>

#include "engine/cli/terminal.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/report/reports.h"

namespace kwitness::inline cli {
namespace {

// Under `run`, kernels that share a function share the witness of its bug, which is shown once.
Result WithoutRepeats(Result result, std::span<const Result> earlier) {
  const auto is_repeat = [&](const SavedFailure& saved) {
    for (const Result& other : earlier) {
      if (saved.witness.empty() ||
          std::ranges::count(other.findings, saved.witness, &SavedFailure::witness) +
                  std::ranges::count(other.warnings, saved.witness, &SavedFailure::witness) ==
              0) {
        continue;
      }
      result.reason +=
          fmt::format("{}it shares the {} at {} with {}, above", result.reason.empty() ? "" : "\n",
                      NameOf(saved.failure.finding.kind),
                      ToText(saved.failure.finding.marks.at(0).where), other.target);
      return true;
    }
    return false;
  };
  if (result.watched) {
    std::erase_if(result.findings, is_repeat);
    std::erase_if(result.warnings, is_repeat);
  }
  return result;
}

}  // namespace

void PrintError(const Result& error) {
  std::fputs(TerminalReport(error, {PaletteFor(stderr)}).c_str(), stderr);
}

void Printer::Add(Result result) {
  if (result.verdict == Verdict::kError) {
    PrintError(result);
  } else if (!options_.json) {
    Print(TerminalReport(WithoutRepeats(result, results_),
                         {PaletteFor(stdout), options_.next_command, options_.diagnoses}));
  }
  results_.push_back(std::move(result));
}

// One-line reports stack up; longer ones get an empty line on each side.
void Printer::Print(const std::string& report) {
  const bool block = std::ranges::count(report, '\n') > 1;
  if (printed_ && (block || printed_block_)) std::fputc('\n', stdout);
  std::fputs(report.c_str(), stdout);
  std::fflush(stdout);
  printed_ = true;
  printed_block_ = block;
}

int Printer::Finish() {
  if (!options_.json && results_.size() > 1) {
    Print(Summary(results_, options_.counted));
  }
  if (!options_.junit.empty()) {
    const auto write = [&] { WriteTextFile(options_.junit, JunitReport(results_)); };
    if (const std::optional<Result> error = ErrorOf(options_.junit, write)) Add(*error);
  }
  if (options_.json) Print(JsonReport(results_));
  if (std::ferror(stdout) != 0) {
    Add({.verdict = Verdict::kError, .reason = "cannot write the report to stdout"});
  }
  return static_cast<int>(OverallVerdict(results_));
}

int PrintWritten(Written written, const std::optional<Result>& cut_short, bool json) {
  if (cut_short) written.results.push_back(*cut_short);
  Verdict verdict = cut_short ? cut_short->verdict : Verdict::kAccept;
  for (const Result& result : written.results) {
    if (result.verdict != Verdict::kError) continue;
    PrintError(result);
    verdict = Verdict::kError;
  }
  if (cut_short && cut_short->verdict == Verdict::kUnknown) {
    written.text += TerminalReport(*cut_short, {PaletteFor(stdout)});
  }
  const std::string text = json ? JsonReport(written.results, written.files) : written.text;
  const bool printed = std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
  return static_cast<int>(printed ? verdict : Verdict::kError);
}

}  // namespace kwitness::inline cli
