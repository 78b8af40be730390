#include "engine/diagnose/lab.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/core/errors.h"

namespace kwitness::diagnose {
namespace {

// In interpreter steps, of which a second has about a billion.
constexpr uint64_t kWorkPerRun = 500'000'000;
constexpr uint64_t kWork = 3'000'000'000;
constexpr size_t kMostRuns = 60;
constexpr uint64_t kTraceBytes = 48 << 20;
constexpr double kLauncherSeconds = 2;

}  // namespace

std::string Literal(const Lab& lab, double value) {
  if (!std::isinf(value)) return ToText(value, DType::kF32);
  return std::string(value < 0 ? "-" : "") + (lab.is_cuda() ? "INFINITY" : "float(\"inf\")");
}

Lab::Lab(const Contract& contract, const Backend& backend, const Failure& failure)
    : contract(contract),
      failure(failure),
      finding(failure.finding),
      variants(contract, failure.input),
      trial_(contract, backend) {}

Outcome Lab::Run(const std::string& change, const Input& input, bool traced) {
  Outcome outcome = {.status = Outcome::Status::kUnjudged};
  if (work_ >= kWork || tried_.size() >= kMostRuns) return outcome;

  const Case drawn_upstream = {.upstream_seed = 1};
  TrialOptions options = {.work_limit = kWorkPerRun,
                          .launcher_seconds = kLauncherSeconds,
                          .pinned_configs = failure.configs};
  if (input.upstream.empty() && !failure.input.upstream.empty()) options.upstream = &drawn_upstream;
  if (traced) options.trace = TraceRequest{.max_bytes = kTraceBytes};
  options.ignore_races = traced;
  try {
    outcome = trial_.Run(input, options);
  } catch (const UserError&) {
    // The reference refuses this input, which says nothing of the kernel.
  }
  work_ += outcome.status == Outcome::Status::kTooCostly ? kWorkPerRun : outcome.feedback.work;
  // A run that was cut short may leave state behind, such as a lock that is held.
  if (!outcome.returned && is_cuda()) trial_.target().Discard();

  const auto [entry, is_new] = attempts_.try_emplace(change);
  Attempt& attempt = entry->second;
  if (const Finding* same = FindSameBug(outcome, finding)) {
    attempt.finding = *same;
  } else if (!outcome.findings.empty() && !IsWarning(outcome.findings[0])) {
    attempt.finding = outcome.findings[0];
  }
  attempt.passes = !attempt.finding && outcome.status == Outcome::Status::kJudged;
  if (is_new && !change.empty()) {
    const char* without_finding = attempt.passes ? "passes" : "not judged";
    tried_.push_back(
        {change, std::string(attempt.finding ? NameOf(attempt.finding->kind) : without_finding)});
  }
  return outcome;
}

const Attempt& Lab::Try(const std::string& change, const std::optional<Input>& input) {
  if (input && !attempts_.contains(change)) Run(change, *input, false);
  return attempts_[change];
}

Scene& Lab::WatchSizes(const Dims& sizes) {
  const char* caveat = finding.kind == Kind::kRace ? ", races ignored" : "";
  return Watch(SizesText(sizes) + caveat, sizes.empty() ? std::nullopt : variants.Mild(sizes));
}

Scene& Lab::Watch(const std::string& change, const std::optional<Input>& input) {
  std::unique_ptr<Scene>& scene = scenes_[change];
  if (!scene) {
    const Outcome outcome = input ? Run(change, *input, true) : Outcome{};
    scene = std::make_unique<Scene>(input.value_or(Input{}), attempts_[change].finding, outcome);
  }
  return *scene;
}

}  // namespace kwitness::diagnose
