#include "engine/cli/printer.h"

#include <algorithm>
#include <cstdio>

#include "engine/cli/terminal.h"
#include "engine/core/text_file.h"
#include "engine/explain/json_report.h"
#include "engine/explain/junit_report.h"
#include "engine/explain/terminal_report.h"

namespace kwitness {

std::vector<std::string> NextCommand(const Arguments& arguments) {
  const auto* check = std::get_if<CheckCommand>(&arguments.command);
  if (check == nullptr) return {};
  const std::string corpus = check->options.corpus;
  std::vector<std::string> words = {"kwitness", "replay",
                                    corpus.starts_with('-') ? "./" + corpus : corpus};
  if (check->options.strict) words.emplace_back("--strict");
  if (!arguments.known.empty()) words.insert(words.end(), {"--known", arguments.known});
  if (!arguments.python.empty()) words.insert(words.end(), {"--python", arguments.python});
  return words;
}

Printer::Printer(const Arguments& arguments) : arguments_(arguments) {}

void Printer::Add(Result result) {
  if (result.verdict == Verdict::kError) {
    std::fputs(TerminalReport(result, {PaletteFor(stderr)}).c_str(), stderr);
  } else if (!arguments_.json) {
    Print(TerminalReport(result, {PaletteFor(stdout), NextCommand(arguments_)}));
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

void Printer::WriteJunit() {
  Result result = {.target = arguments_.junit, .verdict = Verdict::kAccept};
  CatchInto(result, [&] { WriteTextFile(arguments_.junit, JunitReport(results_)); });
  if (result.verdict != Verdict::kAccept) Add(std::move(result));
}

int Printer::Finish() {
  if (!arguments_.json && results_.size() > 1) {
    const bool replay = std::holds_alternative<ReplayCommand>(arguments_.command);
    Print(Summary(results_, replay ? "witnesses" : "targets"));
  }
  if (!arguments_.junit.empty()) WriteJunit();
  if (arguments_.json) Print(JsonReport(results_));
  if (std::ferror(stdout) != 0) {
    Add({.verdict = Verdict::kError, .reason = "cannot write the report to stdout"});
  }
  return static_cast<int>(OverallVerdict(results_));
}

}  // namespace kwitness
