#include "engine/trial/trial.h"

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/gpu/sanitized.h"
#include "engine/trial/backward.h"
#include "engine/trial/huge_run.h"
#include "engine/trial/poison.h"
#include "engine/trial/reconfirm.h"
#include "engine/trial/repeats.h"
#include "engine/trial/tuners.h"
#include "engine/trial/writable.h"

namespace kwitness {
namespace {

// Time for a launcher that makes a few torch calls for each element.
constexpr double kLauncherSecondsPerElement = 1e-4;

bool StopsOnPoison(const Reply& reply) {
  return reply.stop && reply.stop->cause == Stop::Cause::kFinding &&
         reply.stop->finding.kind == Kind::kUninitialized;
}

// A kernel has used poison as an address or a condition. But the host may have written a value that
// only looks like this fill, and then another fill lets the same run go on.
void SecondGuessPoison(Reply& reply, std::byte& fill, const Refill& refill) {
  const std::byte first_fill = fill;
  bool same_everywhere = true;
  for (const std::byte other_fill : kFills) {
    if (other_fill == first_fill) continue;
    Reply other = refill(other_fill);
    if (!StopsOnPoison(other)) {
      reply = std::move(other);
      fill = other_fill;
      return;
    }
    same_everywhere &= other.stop->finding.message == reply.stop->finding.message;
  }
  if (!same_everywhere) throw TooCostly("its data cannot be told from uninitialised memory");
}

void Append(auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); }

int RepeatCount(const Input& input, const TrialOptions& options) {
  if (gpu::IsSanitized()) return 0;
  if (options.thorough) return kThoroughRepeats;
  // A new input shows an unstable kernel nearly as well, so most cases run once.
  return std::max(options.repeats, input.platform.schedule_seed % 4 == 1 ? 2 : 0);
}

// An ignored result may hold anything, poison included.
void DropIgnored(const Contract& contract, Reply& reply) {
  for (size_t result = 0; result < reply.results.returned.size(); ++result) {
    if (IsIgnored(contract, result)) reply.results.returned[result].reset();
  }
  std::erase_if(reply.suspicions, [&](const Suspicion& suspicion) {
    return IsIgnored(contract, suspicion.at.result);
  });
}

}  // namespace

bool SameBug(const Finding& a, const Finding& b) {
  if (a.kind != b.kind || a.warning != b.warning) return false;
  // Which store wrote a wrong element is looked up only at the end, so its site is the tensor.
  if (a.index || b.index) return a.tensor == b.tensor;
  if (a.marks.empty() || b.marks.empty()) return true;
  return a.marks[0].where == b.marks[0].where;
}

const Finding* FindSameBug(const Outcome& outcome, const Finding& finding) {
  const auto found = std::ranges::find_if(
      outcome.findings, [&](const Finding& other) { return SameBug(finding, other); });
  return found == outcome.findings.end() ? nullptr : &*found;
}

Trial::Trial(const Contract& contract, const Backend& backend)
    : contract_(contract), target_(contract, backend) {}

Outcome Trial::Run(const Input& input, const TrialOptions& options) {
  Outcome outcome;
  try {
    for (Input earlier : input.earlier_calls) {
      earlier.platform = input.platform;
      // The tuners of the backward pass remember too. Its values do not matter, so they are ones.
      const Case ones;
      TrialOptions with_ones = options;
      with_ones.upstream = &ones;
      with_ones.trace.reset();
      const Outcome before = Run(earlier, with_ones);
      outcome.feedback.work += before.feedback.work;
      if (!before.returned) throw Unsupported("the earlier call does not get to its end");
    }
    const std::optional<Reply> forward = Examine(input, options, outcome);
    if (forward && options.upstream != nullptr && !forward->differentiable.empty()) {
      outcome.upstream_contract = UpstreamContractOf(contract_, input, *forward);
      Input both = input;
      both.upstream = outcome.upstream =
          MakeUpstream(*outcome.upstream_contract, *options.upstream);
      Examine(both, options, outcome);
    }
  } catch (const TooCostly& error) {
    outcome.status = Outcome::Status::kTooCostly;
    outcome.reason = error.what();
  } catch (const Unsupported& error) {
    outcome.status = Outcome::Status::kUnsupported;
    outcome.reason = error.what();
  }
  for (Finding& finding : outcome.findings) {
    if (finding.marks.empty()) finding.marks.push_back({target_.launcher()});
  }
  return outcome;
}

std::optional<Reply> Trial::Examine(const Input& input, const TrialOptions& options,
                                    Outcome& outcome) {
  Request request = {
      .input = input, .work_limit = options.work_limit, .pinned_configs = options.pinned_configs};
  request.check_resources = options.check_resources || options.thorough;
  request.ignore_races = options.ignore_races;
  request.trace = options.trace;
  NameWritable(contract_, request);
  outcome.returned = false;
  if (input.huge) {
    if (target_.on_gpu()) throw Unsupported("huge inputs are tried only with --device cpu");
    ExamineHuge(contract_, target_, std::move(request), outcome);
    return std::nullopt;
  }
  const auto run = [&](std::byte fill) {
    request.fill = fill;
    Reply reply = target_.Run(
        request, options.launcher_seconds + kLauncherSecondsPerElement * ElementCount(input));
    Append(outcome.feedback.reach, reply.feedback.reach);
    outcome.feedback.work += target_.backend().case_work() + reply.feedback.work;
    DropIgnored(contract_, reply);
    return reply;
  };

  // Host code can hide any one fill, as min() hides a large number, so the cases vary it.
  std::byte fill = kFills[input.platform.schedule_seed % kFills.size()];
  Reply reply = run(fill);
  if (StopsOnPoison(reply)) SecondGuessPoison(reply, fill, run);
  outcome.execution = std::move(reply.execution);
  request.trace.reset();
  Append(outcome.feedback.features, reply.feedback.features);
  outcome.feedback.comparisons = std::move(reply.feedback.comparisons);
  outcome.tuning = reply.tuning;
  outcome.launches = reply.launches;
  outcome.findings = reply.warnings;

  if (reply.stop && reply.stop->cause == Stop::Cause::kUnjudged) {
    outcome.status = Outcome::Status::kUnjudged;
    outcome.reason = reply.stop->finding.message;
    return std::nullopt;
  }
  if (reply.stop) {
    if (reply.stop->cause != Stop::Cause::kFinding) Throw(*reply.stop);
    outcome.findings.insert(outcome.findings.begin(), reply.stop->finding);
    if (IsWarning(reply.stop->finding)) {
      outcome.status = Outcome::Status::kUnjudged;
      outcome.reason = reply.stop->finding.message;
    }
    return std::nullopt;
  }
  outcome.returned = true;

  Judgement& judgement = outcome.judgement;
  const auto judge = [&](const Results& results) {
    return Judge(contract_, input, reply.recording, results,
                 options.thorough ? Precision::kMultiprecision : Precision::kFloat64,
                 {reply.ran_dot, reply.narrow_adds});
  };
  judgement = judge(reply.results);
  Append(outcome.feedback.features, judgement.features);
  outcome.feedback.work += judgement.work;

  request.record_reference = false;
  const Repeats repeats = {target_.on_gpu() ? RepeatCount(input, options) : 0,
                           [&] { return run(fill); }, judge};
  if (!judgement.finding) {
    // Nothing on a GPU says that poison was read, and zero times a finite fill hides it.
    Repeats refilled = repeats;
    refilled.run = [&] { return run(fill = FillAfter(fill)); };
    outcome.failed_on_repeat = RepeatUntilWrong(refilled, reply.results, judgement);
  }
  if (options.keep_results) outcome.results = reply.results;
  std::optional<Finding> finding = judgement.finding;
  if (!finding || IsWrongNumber(finding->kind)) {
    if (auto poisoned = FindPoisonedResult(contract_, reply, fill, finding.has_value(), run,
                                           target_.on_gpu())) {
      finding = std::move(poisoned);
    }
  }
  if (finding && IsWrongNumber(finding->kind) && options.thorough) {
    const Shape& shape = reply.results.At(judgement.result)->shape;
    request.locate = {judgement.result, Flatten(finding->index.value(), shape)};
    if (const std::optional<Mark> writer = run(fill).writer) finding->marks.push_back(*writer);
    BlameTiming(repeats, reply.results, *finding);
  }

  if (finding) {
    outcome.findings.insert(outcome.findings.begin(), std::move(*finding));
    return std::nullopt;
  }
  if (auto undefined = FindUndefinedResult(contract_, reply)) {
    outcome.findings.push_back(std::move(*undefined));
  }
  if (judgement.judged == 0 && judgement.unjudged > 0) {
    outcome.status = Outcome::Status::kUnjudged;
    outcome.reason = "rounding could explain any result for this input";
    return std::nullopt;
  }
  const auto judged = [](const auto& gradient) { return gradient.second; };
  if (!judgement.gradients.empty() && std::ranges::none_of(judgement.gradients, judged)) {
    outcome.status = Outcome::Status::kUnjudged;
    outcome.reason = "rounding could explain most of each gradient for this input";
  }
  return reply;
}

std::optional<Failure> Trial::Confirm(const Input& input, const Finding& finding,
                                      const Configs& pinned_configs) {
  target_.Discard();
  return ConfirmInSameRunner(contract_, *this, input, finding, pinned_configs);
}

std::optional<Failure> ConfirmInSameRunner(const Contract& contract, Trial& trial,
                                           const Input& input, const Finding& finding,
                                           const Configs& pinned_configs) {
  // State that one call leaves behind, such as a counter that is not reset, hurts only the next.
  for (int calls = 1; calls <= 2; ++calls) {
    const Outcome outcome = trial.Run(input, {.pinned_configs = pinned_configs, .thorough = true});
    const Finding* same = FindSameBug(outcome, finding);
    if (same == nullptr && !outcome.returned) break;
    if (same == nullptr) continue;
    Failure failure = {input, *same, outcome.tuning.winners,
                       outcome.failed_on_repeat && IsWrongNumber(same->kind) ? 2 : calls};
    if (IsWrongNumber(same->kind)) {
      const std::string& why = outcome.judgement.float64_reason;
      failure.confirmed_in = why.empty() ? "multiprecision" : "float64 (" + why + ")";
    }
    BlameTuner(contract, trial, failure);
    return failure;
  }
  return std::nullopt;
}

}  // namespace kwitness
