#include "engine/check/bugs/gpu_replay.h"

#include <fmt/core.h>

#include "engine/check/bugs/sanitizer.h"
#include "engine/check/trial/describe.h"
#include "engine/core/paths.h"

namespace kwitness::inline bugs {
namespace {

// Whether plain runs, with guards and poison, show this fault every time that it is there.
bool ShowsOnGpu(const Finding& finding, const Contract& contract) {
  if (finding.warning) return false;
  switch (finding.kind) {
    case Kind::kOutOfBounds:
    case Kind::kRace:
    case Kind::kDeadlock:
    case Kind::kUndefinedValue:
    case Kind::kFalseHint:
    case Kind::kBypass:
      return false;
    case Kind::kUninitialized:
      // Poison cannot be put in shared memory or registers, and shows only in results.
      return KernelLanguageAt(contract, finding) == KernelLanguage::kTriton &&
             finding.index.has_value();
    case Kind::kInputModified:
      // An interpreter also objects to a store of the value that is there.
      return finding.actual.has_value();
    default:
      return true;
  }
}

std::vector<std::string> ReplayWords(const std::filesystem::path& file, const NvccFlags& flags,
                                     const std::filesystem::path& python) {
  std::vector<std::string> words = {"replay", AbsolutePath(file), "--device=cuda", "--json",
                                    "--python=" + python.string()};
  for (const auto& folder : flags.include_folders) words.push_back("-I" + folder.string());
  for (const std::string& definition : flags.definitions) words.push_back("-D" + definition);
  return words;
}

void AddReport(Finding report, const Witness& witness, Result& result) {
  if (report.marks.empty()) report.marks = witness.failure.finding.marks;
  Failure failure = witness.failure;
  failure.finding = std::move(report);
  // It has the line, which a plain run does not.
  std::erase_if(result.findings, [&](const SavedFailure& other) {
    return other.failure.finding.kind == failure.finding.kind;
  });
  result.findings.insert(result.findings.begin(), {std::move(failure), result.replayed});
  result.verdict = Verdict::kReject;
  result.reason.clear();
}

}  // namespace

void FinishGpuReplay(const Witness& witness, const Contract& contract, const NvccFlags& flags,
                     const std::filesystem::path& python, Result& result) {
  const Finding& saved = witness.failure.finding;
  bool seen = witness.device == DeviceKind::kCuda || ShowsOnGpu(saved, contract);
  // A kernel that hangs would hang under it too.
  const bool hangs =
      !result.findings.empty() && result.findings[0].failure.finding.kind == Kind::kHang;
  if (!SanitizerToolFor(saved.kind).empty() && !saved.warning && !hangs) {
    SanitizerRun run = Sanitize(saved.kind, ReplayWords(result.replayed, flags, python));
    if (run.finding) return AddReport(*std::move(run.finding), witness, result);
    // Only memcheck sees all of its kind: racecheck, for one, watches shared memory alone.
    seen |= run.completed && saved.kind == Kind::kOutOfBounds;
  }
  if (seen || result.verdict != Verdict::kAccept) return;
  result.verdict = Verdict::kUnknown;
  result.reason = fmt::format(
      "the results are right, but {} need not show on a GPU{}; replay it with --device cpu",
      NameOf(saved.kind), saved.kind == Kind::kOutOfBounds ? " without compute-sanitizer" : "");
}

}  // namespace kwitness::inline bugs
