#include "engine/report/reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/core/paths.h"
#include "engine/report/json_text.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"
#include "engine/tools/corpus/corpus.h"
#include "engine/witness/json_layout.h"

namespace kwitness::inline corpus {
namespace {

using Cells = std::vector<std::string>;

std::string FailureBrief(const Failure& failure) {
  std::string text = fmt::format("{}, {}", NameOf(failure.finding.kind),
                                 Counted(ElementCount(failure.input), "element"));
  const char* separator = ": ";
  for (const auto& [name, size] : failure.input.dims) {
    text += fmt::format("{}{}={}", std::exchange(separator, " "), name, size);
  }
  return text;
}

Cells CellsOf(const CorpusEntry& entry) {
  Cells cells = {entry.name, entry.family, LanguageOf(entry), entry.bug_class, ""};
  if (!entry.witnesses.empty()) cells.back() = FailureBrief(entry.witnesses[0].witness.failure);
  if (entry.witnesses.size() > 1) {
    cells.back() += fmt::format(", and {} more", entry.witnesses.size() - 1);
  }
  for (std::string& cell : cells) cell = cell.empty() ? "-" : Printable(cell);
  return cells;
}

Json EntryJson(const CorpusEntry& entry) {
  Json witnesses = Json::array();
  for (const auto& [file, witness] : entry.witnesses) {
    witnesses.push_back({{"witness", DisplayPath(file)},
                         {"kind", NameOf(witness.failure.finding.kind)},
                         {"dims", witness.failure.input.dims},
                         {"elements", ElementCount(witness.failure.input)}});
  }
  return {{"name", entry.name},
          {"file", DisplayPath(entry.file)},
          {"language", TextOrNull(LanguageOf(entry))},
          {"family", TextOrNull(entry.family)},
          {"correct", entry.correct ? Json(*entry.correct) : Json()},
          {"bug_class", TextOrNull(entry.bug_class)},
          {"twin", entry.twin.empty() ? Json() : Json(DisplayPath(entry.twin))},
          {"summary", TextOrNull(entry.summary)},
          {"report", TextOrNull(entry.report)},
          {"looks_wrong", TextOrNull(entry.looks_wrong)},
          {"witnesses", witnesses}};
}

std::string EvidenceText(const CorpusEntry& entry, const Verification& verification) {
  const SavedFailure* saved = verification.failure();
  if (saved == nullptr) return "passes " + Counted(verification.observed.tally.cases, "case");
  return fmt::format("{}{}{}", FailureBrief(saved->failure),
                     entry.twin.empty() ? "" : "; its twin passes",
                     entry.witnesses.empty() ? "; saved " + DisplayPath(saved->witness) : "");
}

}  // namespace

std::string ListTable(std::span<const CorpusEntry> entries) {
  std::vector<Cells> rows = {{"name", "family", "language", "bug class", "witness"}};
  std::ranges::transform(entries, std::back_inserter(rows), CellsOf);

  return fmt::format("{}\n\n{} in all: {} correct, {} broken\n", fmt::join(InColumns(rows), "\n"),
                     entries.size(), std::ranges::count(entries, true, &CorpusEntry::correct),
                     std::ranges::count_if(entries, &CorpusEntry::ShouldFail));
}

std::string CorpusJson(std::span<const Result> results, std::span<const CorpusEntry> entries) {
  Json report = Json::parse(JsonReport(results));
  report["entries"] = ListOf(entries, EntryJson);
  return LayOut(report);
}

Result ResultOf(const CorpusEntry& entry, const Verification& verification) {
  Result result = verification.observed;
  const bool is_witness = !entry.correct && !entry.witnesses.empty();
  result.target = DisplayPath(is_witness ? entry.witnesses[0].file : entry.file);
  result.verdict = verification.verdict;
  result.reason = verification.reason;
  result.where = {};  // The reason has it.
  return result;
}

std::string VerificationText(const CorpusEntry& entry, const Verification& verification,
                             Palette paint) {
  const std::string target = Printable(ResultOf(entry, verification).target);
  if (verification.verdict == Verdict::kAccept) {
    return fmt::format("{}  {}   {}\n", paint(Ink::kGreen, "holds  "), target,
                       Printable(EvidenceText(entry, verification)));
  }
  const bool broken = verification.verdict == Verdict::kReject;
  const std::string word = fmt::format("{:<7}", broken ? "fails" : NameOf(verification.verdict));
  return fmt::format("{}  {}\n         {}\n", paint(broken ? Ink::kRed : Ink::kYellow, word),
                     target, PrintableLines(verification.reason, "         "));
}

}  // namespace kwitness::inline corpus
