#include "engine/check/trial/trial.h"

#include <algorithm>

#include "engine/check/trial/backward.h"
#include "engine/check/trial/earlier_calls.h"
#include "engine/check/trial/examination.h"
#include "engine/check/trial/huge_run.h"
#include "engine/check/trial/poison.h"
#include "engine/check/trial/resampling.h"
#include "engine/check/trial/tuners.h"
#include "engine/check/trial/writable.h"
#include "engine/contract/admit/strides.h"
#include "engine/core/append.h"
#include "engine/core/errors.h"
#include "engine/core/findings/tasks.h"
#include "generators/huge.h"
#include "oracles/judge/sample.h"

namespace kwitness::inline trial {
namespace {

// The generators meet constraints on strides as well as they can, and other code ignores them.
std::optional<std::string> WhyNoLayoutFits(const Contract& contract, const Input& input) {
  if (const Expression* broken = BrokenLayoutConstraint(contract, input)) {
    return "no layout was found in which " + ToText(*broken);
  }
  for (const Input& earlier : input.earlier_calls) {
    if (std::optional<std::string> reason = WhyNoLayoutFits(contract, earlier)) return reason;
  }
  return std::nullopt;
}

}  // namespace

bool SameFinding(const Finding& a, const Finding& b) {
  if (a.kind != b.kind || a.warning != b.warning) return false;
  // Which store wrote a wrong element is looked up only at the end, so its site is the tensor.
  if (a.index || b.index) return a.tensor == b.tensor;
  if (a.marks.empty() || b.marks.empty()) return true;
  return a.marks[0].where == b.marks[0].where;
}

const Finding* FindSameFinding(const Outcome& outcome, const Finding& finding) {
  const auto found = std::ranges::find_if(
      outcome.findings, [&](const Finding& other) { return SameFinding(finding, other); });
  return found == outcome.findings.end() ? nullptr : &*found;
}

Trial::Trial(const Contract& contract, const Backend& backend)
    : contract_(contract), runner_(contract, backend), transcripts_(contract) {}

Outcome Trial::Run(const Input& input, const TrialOptions& options) {
  Outcome outcome = Look(input, options);
  if (!outcome.findings.empty() && IsInaccuracy(outcome.findings[0]))
    DoubtInaccuracy(input, options, outcome);
  return outcome;
}

void Trial::DoubtInaccuracy(Input input, const TrialOptions& options, Outcome& outcome) {
  if (input.upstream.empty()) input.upstream = outcome.upstream;
  const TrialOptions once = {.work_limit = options.work_limit,
                             .launcher_seconds = options.launcher_seconds,
                             .pinned_configs = outcome.tuning.winners,
                             .arithmetic = options.arithmetic,
                             .runs_wide = false};
  const auto look_again = [&](uint64_t look) {
    Outcome again = Look(Resampled(contract_, input, look), once);
    outcome.feedback.work += again.feedback.work;
    Append(outcome.feedback.reach, again.feedback.reach);
    return std::move(again.judgement);
  };
  if (IsReliablyInaccurate(outcome.judgement, options.lead, look_again)) return;
  outcome.findings.erase(outcome.findings.begin());
  outcome.judgement.finding.reset();
  outcome.judgement.worst_ratio = 0;
}

Outcome Trial::Look(const Input& input, const TrialOptions& options) {
  Outcome outcome = {.values_checked = ChecksValues(contract_)};
  if (std::optional<std::string> reason = WhyNoLayoutFits(contract_, input)) {
    outcome.status = Outcome::Status::kUnjudged;
    outcome.reason = *std::move(reason);
    return outcome;
  }
  try {
    if (!input.earlier_calls.empty()) {
      MakeEarlierCalls(runner_, RequestFor(input, options), options.launcher_seconds, outcome);
    }
    const std::optional<Reply> forward = Examine(input, options, outcome);
    if (forward && options.upstream != nullptr && !forward->differentiable.empty()) {
      outcome.upstream_contract = UpstreamContractOf(contract_, input, *forward);
      Input both = input;
      both.upstream = outcome.upstream =
          MakeUpstream(*outcome.upstream_contract, *options.upstream);
      Examine(both, options, outcome);
    }
  } catch (const Refused& error) {
    outcome.status = Outcome::Status::kUnjudged;
    outcome.reason = error.what();
    outcome.refusal = {error.where(), error.what()};
    outcome.findings.clear();
  } catch (const TooCostly& error) {
    outcome.status = Outcome::Status::kTooCostly;
    outcome.reason = error.what();
  } catch (const Unsupported& error) {
    outcome.status = Outcome::Status::kUnsupported;
    outcome.reason = error.what();
  }
  for (Finding& finding : outcome.findings) {
    if (finding.marks.empty()) finding.marks.push_back({runner_.launcher()});
    if (finding.kind != Kind::kIndexOverflow || !IsWithinWrittenBounds(contract_, input)) continue;
    finding.error = true;
    outcome.status = Outcome::Status::kJudged;
  }
  if (contract_.task && contract_.task->other_shapes && Fails(outcome) &&
      outcome.findings[0].kind != Kind::kBypass) {
    outcome.findings[0] = findings::ShapeSpecific(std::move(outcome.findings[0]));
  }
  return outcome;
}

bool Trial::CallUnjudged(const Input& input, const TrialOptions& options) {
  Request request = RequestFor(input, options);
  request.record_reference = request.transcribe = false;
  request.earlier_call = 0;
  return !runner_.Run(request, LauncherSecondsFor(input, options.launcher_seconds)).stop;
}

Request Trial::RequestFor(const Input& input, const TrialOptions& options) const {
  // Host code can hide any one fill, as min() hides a large number, so the cases vary it.
  Request request = {.input = input,
                     .fill = kFills[input.platform.schedule_seed % kFills.size()],
                     .work_limit = options.work_limit,
                     .ignore_races = options.ignore_races,
                     .pinned_configs = options.pinned_configs,
                     .check_resources = options.check_resources || options.thorough,
                     .trace = options.trace,
                     .arithmetic = options.arithmetic};
  NameWritable(contract_, request);
  if (input.sampled) request.fill = kBlank;
  if (options.by_transcript && !contract_.task && !input.huge && !input.ordinary && !input.sampled)
    transcripts_.Shorten(request);
  return request;
}

void Trial::Expect(std::span<const Input> inputs, const TrialOptions& options) {
  std::vector<Request> requests;
  requests.reserve(inputs.size());
  for (const Input& input : inputs) requests.push_back(RequestFor(input, options));
  runner_.Expect(requests);
}

std::optional<Reply> Trial::Examine(const Input& input, const TrialOptions& options,
                                    Outcome& outcome) {
  Request request = RequestFor(input, options);
  outcome.returned = false;
  if (!input.huge) {
    return Examination(contract_, runner_, transcripts_, wide_runs_, std::move(request), options,
                       outcome)
        .Conduct();
  }
  if (runner_.on_gpu()) throw Unsupported("huge inputs are tried only with --device cpu");
  request.fill = {};
  ExamineHuge(contract_, runner_, std::move(request), options.thorough, outcome);
  return std::nullopt;
}

std::optional<Failure> Trial::Confirm(const Input& input, const Finding& finding,
                                      const Configs& pinned_configs) {
  runner_.Discard();
  return ConfirmInSameRunner(contract_, *this, input, finding, pinned_configs);
}

std::optional<Failure> ConfirmInSameRunner(const Contract& contract, Trial& trial,
                                           const Input& input, const Finding& finding,
                                           const Configs& pinned_configs) {
  // State that one call leaves behind, such as a counter that is not reset, hurts only the next.
  for (int calls = 1; calls <= 2; ++calls) {
    const Outcome outcome = trial.Run(input, {.pinned_configs = pinned_configs, .thorough = true});
    const Finding* same = FindSameFinding(outcome, finding);
    // Only this run asks Triton's real compiler, and a kernel that it refuses never gets to the
    // bug.
    if (!outcome.findings.empty() && !outcome.findings[0].triton_error.empty()) {
      same = outcome.findings.data();
    }
    if (same == nullptr && !outcome.returned) break;
    if (same == nullptr) continue;
    Failure failure = {input, *same, outcome.tuning.winners,
                       outcome.failed_on_repeat && IsWrongNumber(same->kind) ? 2 : calls};
    if (IsWrongNumber(same->kind)) {
      const std::string why =
          IsInaccuracy(*same) ? "a whole result is compared" : outcome.judgement.float64_reason;
      failure.confirmed_in = why.empty() ? "multiprecision" : "float64 (" + why + ")";
    }
    BlameTuner(contract, trial, failure);
    return failure;
  }
  return std::nullopt;
}

}  // namespace kwitness::inline trial
