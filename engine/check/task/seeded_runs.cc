#include "engine/check/task/seeded_runs.h"

#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "engine/check/trial/tuners.h"

namespace kwitness::inline task {
namespace {

constexpr uint64_t kWorkForWhole = 1'500'000'000;
constexpr uint64_t kWorkForSampled = 10'000'000'000;
// Loops skip trips only after a share of the work, so the lower limit is tried first.
constexpr uint64_t kWorkForHuge[] = {400'000'000, 3'000'000'000};
// Layers that are left to torch take their time on one core.
constexpr double kSecondsForCall = 120;

nlohmann::json FactsOf(RunnerClient& runner, const Input& input, uint64_t work_limit) {
  const Reply reply = runner.Run(
      {.input = input, .work_limit = work_limit, .record_reference = false}, kSecondsForCall);
  auto facts = nlohmann::json::parse(reply.task_facts, nullptr, false);
  return facts.is_object() ? facts : nlohmann::json::object();
}

std::vector<Gap> GapsIn(const nlohmann::json& facts) {
  std::vector<Gap> gaps;
  for (const auto& gap : facts.value("gaps", nlohmann::json::array())) {
    gaps.push_back(
        {gap.at("tensor"), gap.at("writes"), gap.at("share"), gap.at("matters"), gap.at("call")});
  }
  return gaps;
}

Input HugeInput(const TaskDescription& task, SeededCall call) {
  call.platform = {.tuner_choice = call.platform.tuner_choice};
  Input input = call.ToInput(task);
  input.huge = true;
  return input;
}

}  // namespace

bool ShowsWithoutValues(Kind kind) {
  return kind == Kind::kException || kind == Kind::kLaunchError || kind == Kind::kOutOfBounds ||
         kind == Kind::kMisaligned || kind == Kind::kWrongSignature || kind == Kind::kCrash;
}

SeededRuns::SeededRuns(const SolutionFile& solution, const TaskDescription& task,
                       const CheckOptions& options, ForkServer& server)
    : task_(task),
      options_(options),
      contract_(SeededContract(solution, task)),
      backend_(MakeBackend(contract_, DeviceKind::kCpu, options.capability, {}, server)),
      trial_(contract_, *backend_),
      huge_(contract_, *backend_) {}

Sighting SeededRuns::Run(const SeededCall& call, Input input, const TrialOptions& options) {
  const Outcome outcome = RunOnFittingConfigs(input.huge ? huge_ : trial_, input, options);
  Sighting seen = {.call = call,
                   .input = std::move(input),
                   .configs = outcome.tuning.winners,
                   .reason = outcome.reason,
                   .work = outcome.feedback.work,
                   .worst_ratio = outcome.judgement.worst_ratio};
  if (Fails(outcome)) {
    const Finding& finding = outcome.findings[0];
    // The limits on a loop's trips and on launches grow with the tensors that an input holds.
    const bool is_just_long = finding.kind == Kind::kHang &&
                              (call.calls > kMostUsualCalls || call.sizes != task_.Least());
    const bool is_known = options_.is_known && options_.is_known(seen.input, finding);
    if (!is_just_long && !is_known) seen.failure = finding;
    seen.passed = is_known;
    seen.reason = finding.message;
  } else {
    seen.passed = outcome.returned && outcome.status == Outcome::Status::kJudged;
  }
  if (!seen.input.huge) {
    tally_.Count(outcome, seen.input.dims);
    return seen;
  }
  for (const Reach& reach : outcome.feedback.reach) {
    if ((reach.reached & Reach::kRan) != 0) seen.lines.insert(reach.where);
  }
  return seen;
}

Sighting SeededRuns::Whole(const SeededCall& call, bool check_resources) {
  if (task_.Elements(call.sizes) > kMostWholeElements) {
    return {.call = call, .reason = "its tensors are too large"};
  }
  return Run(call, call.ToInput(task_),
             {.work_limit = kWorkForWhole, .check_resources = check_resources});
}

Sighting SeededRuns::Sampled(const SeededCall& call) {
  Sighting whole = Whole(call);
  if (whole.is_conclusive() || task_.Elements(call.sizes) > kMostSampledElements) return whole;
  Input input = call.ToInput(task_);
  input.sampled = true;
  return Run(call, std::move(input),
             {.work_limit = kWorkForSampled, .launcher_seconds = kSecondsForCall});
}

// A runner that has left gaps ends its case unjudged, and tells of them only in its facts.
void SeededRuns::ReviewHuge(Sighting& seen, uint64_t work_limit) {
  huge_.runner().Discard();
  const nlohmann::json facts = FactsOf(huge_.runner(), seen.input, work_limit);
  if (!seen.failure) {
    seen.gaps = GapsIn(facts);
    std::erase_if(seen.gaps, [](const Gap& gap) { return !gap.matters; });
    seen.passed = !seen.gaps.empty();
  } else if (facts.value("has_guessed", false) ||
             (copies_to_host_ && facts.value("kernels_ran", false))) {
    // With no values, host code that asks for one may have gone where it never would.
    seen.failure.reset();
    seen.reason = "its host code reads values, which tensors of this size do not have";
  }
}

Sighting SeededRuns::Huge(const SeededCall& call) {
  const bool runs_all = call.programs == SeededCall::Programs::kAll;
  Sighting seen;
  for (const uint64_t work : std::span(kWorkForHuge).subspan(runs_all ? 1 : 0)) {
    huge_.runner().Discard();  // It would report each line only once.
    seen = Run(call, HugeInput(task_, call), {.work_limit = work});
    if (!seen.is_conclusive() && seen.work >= work) continue;
    if (seen.failure || (!seen.passed && !runs_all)) ReviewHuge(seen, work);
    break;
  }
  return seen;
}

std::vector<Gap> SeededRuns::GapsAt(const TaskSizes& sizes) {
  return GapsIn(FactsOf(huge_.runner(), HugeInput(task_, {.sizes = sizes}), kWorkForHuge[0]));
}

Feedback SeededRuns::HostPathAt(const TaskSizes& sizes) {
  const Input input = HugeInput(task_, {.sizes = sizes, .programs = SeededCall::Programs::kNone});
  return huge_.Run(input, {.work_limit = kWorkForHuge[0]}).feedback;
}

std::optional<Failure> SeededRuns::Confirm(Sighting failed) {
  const auto try_instead = [&](const SeededCall& call) {
    Sighting other = Whole(call);
    const bool is_same = other.failure && SameFinding(*other.failure, *failed.failure);
    if (is_same) failed = std::move(other);
    return is_same;
  };
  for (const double elements : {1 << 8, 1 << 12, 1 << 16, 1 << 20}) {
    SeededCall smaller = failed.call;
    smaller.sizes = task_.Within(elements, smaller.sizes);
    smaller.programs = SeededCall::Programs::kSome;
    if (smaller.sizes == failed.call.sizes || try_instead(smaller)) break;
  }
  SeededCall once = failed.call;
  once.calls = 1;
  if (failed.call.calls > 1) try_instead(once);
  return trial_.Confirm(failed.input, *failed.failure, failed.configs);
}

void SeededRuns::Observe(const SeededCall& call) {
  const nlohmann::json facts = FactsOf(trial_.runner(), call.ToInput(task_), kWorkForWhole);
  torch_ops_ = facts.value("torch_ops", torch_ops_);
  copies_to_host_ |= facts.value("copies_to_host", false);
}

}  // namespace kwitness::inline task
