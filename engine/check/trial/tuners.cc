#include "engine/check/trial/tuners.h"

#include <fmt/format.h>

#include <algorithm>

#include "generators/case_space.h"

namespace kwitness::inline trial {
namespace {

// The most other configs to try, since each costs a compile.
constexpr uint32_t kMostRivals = 16;
constexpr uint32_t kMostSurveyed = 3;

// A bug at a block's edge moves with the block size, so a rival must also pass on larger inputs.
constexpr int kSurveyCases = 60;
constexpr int64_t kSurveyElements[] = {1 << 10, 1 << 14, 1 << 17};
constexpr uint64_t kSurveyWork = 50'000'000;

bool Passes(const Outcome& outcome) {
  return outcome.status == Outcome::Status::kJudged && !Fails(outcome);
}

bool PassesSurvey(const Contract& contract, Trial& trial, const Configs& configs) {
  const CaseSpace space(contract);
  Random random(0);
  for (int i = 0; i < kSurveyCases; ++i) {
    const Case drawn = space.Draw(random, {random.Pick(kSurveyElements)});
    Input input = space.Materialize(drawn);
    input.platform.cold_tuner = false;
    if (Fails(trial.Run(
            input, {.work_limit = kSurveyWork, .pinned_configs = configs, .upstream = &drawn}))) {
      return false;
    }
  }
  return true;
}

// The winners under which a warm tuner passes, and whether any fails.
struct Rivals {
  std::vector<Configs> passing;
  bool any_fails = false;
};

Rivals TryRivals(Trial& trial, Input input) {
  Rivals rivals;
  input.platform.cold_tuner = false;
  uint32_t& choice = input.platform.tuner_choice;
  uint32_t count = 1;
  for (choice = 0; choice < std::min(count, kMostRivals); ++choice) {
    const Outcome outcome = trial.Run(input);
    count = std::max(count, outcome.tuning.most_configs);
    if (Passes(outcome)) rivals.passing.push_back(outcome.tuning.winners);
    rivals.any_fails |= Fails(outcome);
  }
  return rivals;
}

// The fix to suggest. Empty if the evidence does not point at the tuner.
std::string Remedy(const Contract& contract, Trial& trial, const Failure& failure) {
  Input input = failure.input;
  if (!input.earlier_calls.empty()) {
    input.earlier_calls.clear();
    const Outcome alone = trial.Run(input, {.pinned_configs = failure.configs});
    if (!Passes(alone) || alone.tuning.winners == failure.configs) return "";
    return "this call reuses the config chosen for the earlier one; add what differs between them "
           "to the autotuner's key";
  }

  const bool cold = input.platform.cold_tuner;
  input.platform.cold_tuner = !cold;
  const bool passes_if_flipped = Passes(trial.Run(input, {.pinned_configs = failure.configs}));
  const Rivals rivals = TryRivals(trial, input);
  if (passes_if_flipped && cold && !rivals.any_fails) {
    return "tuning runs the kernel several times; list what it adds to in reset_to_zero, and what "
           "else it updates in restore_value";
  }
  if (passes_if_flipped && !cold && rivals.passing.empty()) {
    return "only the call that tunes is right; reset_to_zero does nothing on later calls, so zero "
           "the tensor in the launcher";
  }
  for (size_t i = 0; i < std::min<size_t>(rivals.passing.size(), kMostSurveyed); ++i) {
    if (!PassesSurvey(contract, trial, rivals.passing[i])) continue;
    std::vector<std::string> configs;
    for (const auto& [kernel, config] : rivals.passing[i]) configs.push_back(config);
    return fmt::format(
        "the launch suits only some configs, such as {}; derive the grid and every "
        "size from the one that wins",
        fmt::join(configs, " with "));
  }
  return "";
}

}  // namespace

bool Fails(const Outcome& outcome) {
  return !outcome.findings.empty() && !IsWarning(outcome.findings[0]);
}

Outcome RunOnFittingConfigs(Trial& trial, const Input& input, const TrialOptions& options) {
  Outcome outcome = trial.Run(input, options);
  if (!Fails(outcome) || outcome.tuning.winners.empty()) return outcome;
  TrialOptions exacting = options;
  exacting.check_resources = true;
  Outcome again = trial.Run(input, exacting);
  return again.tuning.narrowed ? again : outcome;
}

void BlameTuner(const Contract& contract, Trial& trial, Failure& failure) {
  if (failure.configs.empty() || failure.calls > 1 || failure.input.second_backward ||
      IsWarning(failure.finding))
    return;
  if (std::string remedy = Remedy(contract, trial, failure); !remedy.empty()) {
    failure.finding.cause = Cause::kAutotune;
    failure.finding.fix = std::move(remedy);
  }
}

}  // namespace kwitness::inline trial
