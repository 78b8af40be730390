#include <fmt/format.h>

#include <algorithm>

#include "engine/core/paths.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"
#include "engine/report/reports.h"
#include "engine/report/task_reports.h"

namespace kwitness::inline report {
namespace {

Ink InkOf(Verdict verdict) {
  if (verdict == Verdict::kAccept || verdict == Verdict::kProved) return Ink::kGreen;
  return verdict == Verdict::kUnknown || verdict == Verdict::kKnown ? Ink::kYellow : Ink::kRed;
}

std::string Paragraph(std::string_view text) { return "  " + PrintableLines(text, "  ") + "\n"; }

// In a compiler's form, which editors can follow.
std::string ErrorText(const Result& result, Palette paint) {
  std::string out = fmt::format("{}   {}\n", paint(Ink::kRed, "error"),
                                PrintableLines(LocatedReason(result), "        "));
  if (const std::optional<Excerpt> excerpt = ExcerptAt(result.where)) {
    out += fmt::format("        {}\n        {:{}}{}\n", excerpt->text, "", excerpt->caret,
                       paint(Ink::kRed, "^"));
  }
  const std::string replayed = result.replayed.empty() ? "" : DisplayPath(result.replayed);
  if (!replayed.empty() && result.where.file != result.replayed) {
    out += "        while replaying " + Printable(replayed) + "\n";
  }
  return out;
}

std::string Headline(const Result& result, Palette paint) {
  std::vector<std::string> parts = {paint(Ink::kBold, Printable(result.target))};
  if (!result.findings.empty()) {
    parts.push_back(Printable(TitleOf(result.findings[0].failure.finding)));
  }
  if (!result.replayed.empty()) {
    parts.push_back(paint(Ink::kFaint, Printable(DisplayPath(result.replayed))));
  } else if (const int64_t count = result.tally.launches; result.watched && count > 0) {
    parts.push_back(paint(Ink::kFaint, fmt::format("{} launch{}", count, count == 1 ? "" : "es")));
  } else if (result.tally.cases > 0) {
    parts.push_back(paint(
        Ink::kFaint,
        fmt::format("after {}, {:.1f} s", Counted(result.tally.cases, "case"), result.seconds)));
  }
  return fmt::format("{} {}\n",
                     paint(InkOf(result.verdict), fmt::format("{:<7}", NameOf(result.verdict))),
                     fmt::join(parts, "   "));
}

// The input, the claim and the place.
std::string FailureText(const SavedFailure& saved, Palette paint) {
  const Failure& failure = saved.failure;
  const Finding& finding = failure.finding;
  std::string out;
  for (const std::string& line : InputLines(failure, saved.built)) out += "  " + line + "\n";
  out += "  " + paint(Ink::kBold, PrintableLines(finding.message, "  ")) + "\n";
  if (!failure.confirmed_in.empty()) out += Paragraph("confirmed in " + failure.confirmed_in);
  if (const std::string text = TaskInputsText(failure); !text.empty()) out += Paragraph(text);
  out += "\n" + MarksText(finding.marks, paint);
  if (!finding.fix.empty()) out += Paragraph("try: " + finding.fix);
  if (const std::string& line = saved.diagnosis.excluding_line; !line.empty()) {
    out += Paragraph("if no caller passes such an input, say so in the contract:\n  " + line);
  }
  return out;
}

std::string SavedRow(const SavedFailure& saved, const Result& result) {
  std::string out;
  if (const size_t count = saved.tests.size(); count > 0) {
    out = Row("in", saved.tests[0] + (count > 1 ? " and " + Counted(count - 1, "other test") : ""));
  }
  if (saved.witness.empty() || !result.replayed.empty()) return out;
  return out + Row("saved", DisplayPath(saved.witness));
}

std::string NextRow(const Result& result, const std::vector<std::string>& command) {
  const auto is_saved = [](const SavedFailure& saved) { return !saved.witness.empty(); };
  if (command.empty() || std::ranges::none_of(result.findings, is_saved)) return "";
  std::vector<std::string> words(command.size());
  std::ranges::transform(command, words.begin(), ShellWord);
  return Row("next", fmt::format("{}", fmt::join(words, " ")));
}

// What a passing replay should not keep quiet about.
std::string ReplayCaveats(const Tally& tally) {
  std::string out;
  if (!tally.values_checked) out += Paragraph("no value was compared: there is no reference");
  if (tally.launches == 0) out += Paragraph("this input launches no kernel");
  if (tally.unjudged_elements > 0) {
    out +=
        Row("skipped", Counted(tally.unjudged_elements, "element") + " with no useful error bound");
  }
  return out;
}

std::string ListedRows(const Result& result) {
  std::string out;
  for (const SavedFailure& saved : result.known) {
    out += Row("known", DisplayPath(saved.witness) + ": " + saved.failure.finding.message);
  }
  for (const std::string& file : result.fixed) {
    out += Row("fixed", DisplayPath(file) + " passes now; take it off the list of known failures");
  }
  return out;
}

// What `kwitness diagnose` adds to a finding's report.
std::string DiagnosisText(const Diagnosis& diagnosis) {
  std::string out = Row("cause", diagnosis.cause == Cause::kUnknown ? "the evidence does not say"
                                                                    : NameOf(diagnosis.cause));
  if (!diagnosis.who.empty()) out += Row("who", diagnosis.who);
  if (!diagnosis.what.empty()) out += Row("what", diagnosis.what);
  if (!diagnosis.why.empty()) out += Row("why", diagnosis.why);
  const char* label = "tried";
  for (const Experiment& tried : diagnosis.tried) {
    out += Row(label, std::string(tried.change).append(": ").append(tried.OutcomeText()));
    label = "";
  }
  return out;
}

// A search's warning of sizes that the contract never promised.
bool IsQuiet(const SavedFailure& warning, const Result& result) {
  return warning.failure.finding.kind == Kind::kIndexOverflow && result.replayed.empty();
}

// "M = 46342, N = 46342", or "a stride of 715827888 in x".
std::string SizeText(const Input& input) {
  for (const Argument& argument : input.arguments) {
    const TensorArgument* tensor = argument.tensor();
    if (input.huge && tensor != nullptr &&
        tensor->placement.storage_size > ElementCount(tensor->values.shape)) {
      return fmt::format("a stride of {} in {}", std::ranges::max(tensor->placement.strides),
                         argument.name);
    }
  }
  std::vector<std::string> sizes;
  for (const auto& [name, size] : input.dims) {
    if (size > 1) sizes.push_back(fmt::format("{} = {}", name, size));
  }
  return sizes.empty() ? "the witness's arguments" : fmt::format("{}", fmt::join(sizes, ", "));
}

std::string HoldsRow(const Result& result) {
  std::vector<std::string> limits;
  for (const SavedFailure& warning : result.warnings) {
    if (!IsQuiet(warning, result)) continue;
    const Finding& finding = warning.failure.finding;
    limits.push_back(fmt::format("below {}, where {} {}", SizeText(warning.failure.input),
                                 ToText(finding.marks.at(0).where),
                                 finding.fails_launch ? "fails to launch" : "wraps in 32 bits"));
  }
  return limits.empty() ? "" : Row("holds", fmt::format("{}", fmt::join(limits, "; ")));
}

std::vector<std::string> Sections(const Result& result, const ReportOptions& options) {
  const Palette paint = options.palette;
  std::vector<std::string> sections;
  if (!result.reason.empty()) sections.push_back(Paragraph(result.reason));
  for (const SavedFailure& saved : result.findings) {
    // The headline names only the first, and a program's tests may meet many.
    const std::string title = result.watched && &saved != result.findings.data()
                                  ? fmt::format("  {} {}\n", paint(Ink::kRed, "also"),
                                                Printable(TitleOf(saved.failure.finding)))
                                  : "";
    sections.push_back(title + FailureText(saved, paint));
    if (options.diagnoses) sections.push_back(DiagnosisText(saved.diagnosis));
    const bool last = &saved == &result.findings.back();
    sections.push_back(SavedRow(saved, result) +
                       (last ? NextRow(result, options.next_command) : ""));
  }
  for (const SavedFailure& saved : result.warnings) {
    if (IsQuiet(saved, result)) continue;
    sections.push_back(fmt::format("  {} {}\n{}", paint(Ink::kYellow, "warning"),
                                   Printable(TitleOf(saved.failure.finding)),
                                   FailureText(saved, paint)));
    if (options.diagnoses) sections.push_back(DiagnosisText(saved.diagnosis));
    sections.push_back(SavedRow(saved, result));
  }
  sections.push_back(
      ListedRows(result) + TaskRows(result) +
      (result.resumed ? Row("resumed", "this is the result of an earlier run") : ""));
  if (result.proof) sections.push_back(ProofText(*result.proof, paint));
  if (result.watched) {
    if (result.verdict == Verdict::kAccept)
      sections.push_back(UnreachedText(result.tally).erase(0, 1));
  } else if (result.verdict == Verdict::kAccept && !result.replayed.empty()) {
    sections.push_back(ReplayCaveats(result.tally));
  } else if (result.verdict == Verdict::kAccept) {
    sections.push_back(TallyText(result.tally, HoldsRow(result)));
    sections.push_back(
        Paragraph(fmt::format("{} found with --seed {}; that is not a proof",
                              result.warnings.empty() ? "nothing" : "nothing else", result.seed)));
  } else {
    sections.push_back(HoldsRow(result));
  }
  return sections;
}

}  // namespace

std::string TerminalReport(const Result& result, const ReportOptions& options) {
  if (result.verdict == Verdict::kError) return ErrorText(result, options.palette);
  std::string out = Headline(result, options.palette);
  for (const std::string& section : Sections(result, options)) {
    if (!section.empty()) out += "\n" + section;
  }
  return out;
}

std::string Summary(std::span<const Result> results, std::string_view noun) {
  std::vector<std::string> counts;
  for (Verdict verdict : {Verdict::kProved, Verdict::kAccept, Verdict::kKnown, Verdict::kReject,
                          Verdict::kUnknown, Verdict::kError}) {
    const auto count = std::ranges::count(results, verdict, &Result::verdict);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, NameOf(verdict)));
  }
  return fmt::format("{} {}: {}\n", results.size(), noun, fmt::join(counts, ", ")) +
         CauseTable(results);
}

std::string LocatedReason(const Result& result) {
  const SourceLocation& where = result.where;
  if (result.verdict != Verdict::kError || where.file.empty()) return result.reason;
  const std::string column =
      where.line > 0 && where.column > 0 ? fmt::format(":{}", where.column) : "";
  return fmt::format("{}{}: {}", ToText(where), column, result.reason);
}

std::string TitleOf(const Finding& finding) {
  return std::string(finding.cause == Cause::kUnknown ? NameOf(finding.kind)
                                                      : NameOf(finding.cause));
}

}  // namespace kwitness::inline report
