#include "engine/check/trial/examination.h"

#include <algorithm>

#include "engine/check/trial/no_reference.h"
#include "engine/check/trial/partial_run.h"
#include "engine/check/trial/poison.h"
#include "engine/check/trial/repeats.h"
#include "engine/core/append.h"
#include "engine/core/errors.h"
#include "engine/gpu/sanitized.h"

namespace kwitness::inline trial {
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
    const Finding& first = reply.stop->finding;
    const Finding& now = other.stop->finding;
    same_everywhere &= now.actor == first.actor && now.marks == first.marks;
  }
  if (!same_everywhere) throw TooCostly("its data cannot be told from uninitialised memory");
}

bool JudgesNothing(const Judgement& judgement) {
  return judgement.unjudged > 0 &&
         std::ranges::none_of(judgement.results, &ResultCoverage::judged_share);
}

int RepeatCount(const Input& input, const TrialOptions& options) {
  if (gpu::IsSanitized()) return 0;
  if (options.thorough) return kThoroughRepeats;
  // A new input shows an unstable kernel nearly as well, so most cases run once.
  return std::max(options.repeats, input.platform.schedule_seed % 4 == 1 ? 2 : 0);
}

// A launcher may fail on an input that the reference refuses too.
void RequireReferenceToRun(RunnerClient& target, Request request, double seconds,
                           Feedback& feedback) {
  request.run_launcher = false;
  request.record_reference = true;
  const Reply reply = target.Run(request, seconds);
  Append(feedback.reach, reply.feedback.reach);
  if (reply.stop && reply.stop->cause == Stop::Cause::kRefused) Throw(*reply.stop);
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

double LauncherSecondsFor(const Input& input, double seconds) {
  for (const Input& other : input.earlier_calls) {
    if (input.interleaved) seconds = LauncherSecondsFor(other, seconds);
  }
  return seconds + kLauncherSecondsPerElement * ElementCount(input);
}

Examination::Examination(const Contract& contract, RunnerClient& target, Transcripts& transcripts,
                         WideRuns& wide_runs, Request request, const TrialOptions& options,
                         Outcome& outcome)
    : contract_(contract),
      runner_(target),
      transcripts_(transcripts),
      wide_runs_(wide_runs),
      request_(std::move(request)),
      options_(options),
      outcome_(outcome),
      launcher_seconds_(LauncherSecondsFor(request_.input, options.launcher_seconds)),
      by_transcript_(!request_.record_reference),
      fill_(request_.fill) {}

std::optional<Reply> Examination::Conduct() && {
  RunFirst();
  if (reply_.stop) {
    NoteStop(*reply_.stop);
    return std::nullopt;
  }
  outcome_.returned = true;
  if (std::optional<Finding> finding = FindWrongResult()) {
    outcome_.findings.insert(outcome_.findings.begin(), *std::move(finding));
    return std::nullopt;
  }
  if (auto undefined = FindUndefinedResult(contract_, reply_)) {
    outcome_.findings.push_back(*std::move(undefined));
  }
  DoubtIfLittleWasJudged();
  if (JudgesNothing(outcome_.judgement)) return std::nullopt;
  return std::move(reply_);
}

Reply Examination::Run(std::byte fill) {
  request_.fill = fill;
  Reply reply = runner_.Run(request_, launcher_seconds_);
  Append(outcome_.feedback.reach, reply.feedback.reach);
  outcome_.feedback.work += runner_.backend().case_work() + reply.feedback.work;
  DropIgnored(contract_, reply);
  return reply;
}

void Examination::RunFirst() {
  reply_ = Run(fill_);
  if (reply_.partial) {
    if (reply_.stop && reply_.stop->cause == Stop::Cause::kFinding)
      throw TooCostly("it goes on from what a sample of the programs has left");
    reply_.suspicions.clear();
    reply_.warnings.clear();
    BlankNans(reply_);
  } else if (StopsOnPoison(reply_)) {
    SecondGuessPoison(reply_, fill_, [this](std::byte fill) { return Run(fill); });
  }
  if (request_.transcribe && !reply_.stop) transcripts_.Learn(request_.input, reply_.transcript);
  request_.trace.reset();
  request_.record_reference = request_.transcribe = false;

  outcome_.execution = std::move(reply_.execution);
  Append(outcome_.feedback.features, reply_.feedback.features);
  outcome_.feedback.comparisons = std::move(reply_.feedback.comparisons);
  outcome_.tuning = reply_.tuning;
  reply_.builds.work += outcome_.builds.work;  // The forward pass may have run already.
  outcome_.builds = std::move(reply_.builds);
  outcome_.launches = reply_.launches;
  outcome_.narrowing_lines = reply_.narrowing_lines;
  outcome_.findings = reply_.warnings;
}

void Examination::NoteStop(const Stop& stop) {
  const bool found = stop.cause == Stop::Cause::kFinding;
  if (!found && stop.cause != Stop::Cause::kUnjudged) Throw(stop);
  if (found && contract_.reference) {
    RequireReferenceToRun(runner_, request_, launcher_seconds_, outcome_.feedback);
  }
  if (found) outcome_.findings.insert(outcome_.findings.begin(), stop.finding);
  if (found && !IsWarning(stop.finding)) return;
  outcome_.status = Outcome::Status::kUnjudged;
  outcome_.reason = stop.finding.message;
}

// Records the reference on demand, without rerunning the launcher, which might not fail again.
const Bytes& Examination::Recording() {
  if (!reply_.recording.empty()) return reply_.recording;
  Request alone = request_;
  alone.run_launcher = false;
  alone.record_reference = true;
  Reply recorded = runner_.Run(alone, launcher_seconds_);
  Append(outcome_.feedback.reach, recorded.feedback.reach);
  if (recorded.stop) Throw(*recorded.stop);
  return reply_.recording = std::move(recorded.recording);
}

const Results* Examination::WideResults() {
  if (!std::exchange(ran_wide_, true)) {
    Request same = request_;
    same.pinned_configs = reply_.tuning.winners;
    wide_results_ = wide_runs_.Run(std::move(same), launcher_seconds_, outcome_.feedback);
  }
  return wide_results_ ? &*wide_results_ : nullptr;
}

Judgement Examination::JudgeResults(const Results& results) {
  if (!outcome_.values_checked) return JudgeSignatures(contract_, request_.input, results);
  Evidence evidence = {.observed = reply_.observed, .partial = reply_.partial};
  if (options_.runs_wide && wide_runs_.are_possible())
    evidence.wide_results = [this] { return WideResults(); };
  if (by_transcript_) {
    return transcripts_.Judge(request_.input, results, evidence,
                              [this]() -> const Bytes& { return Recording(); });
  }
  return Judge(contract_, request_.input, reply_.recording, results,
               options_.thorough ? Precision::kMultiprecision : Precision::kFloat64, evidence);
}

// Leaves the judgement with a wrong number only if that does not rest on a made-up value.
void Examination::DoubtPartialResult() {
  Judgement& judgement = outcome_.judgement;
  const Rerun rerun = [this](const Request& request) {
    Reply reply = runner_.Run(request, launcher_seconds_);
    outcome_.feedback.work += reply.feedback.work;
    return reply;
  };
  if (reply_.partial && BlankUnsure(reply_.results, request_, rerun))
    judgement = JudgeResults(reply_.results);
  if (!judgement.finding) return;

  Request wide = WideRuns::Widened(request_);
  wide.pinned_configs = reply_.tuning.winners;
  const bool rests_on_wide = judgement.finding->criterion == Criterion::kWideRun;
  if (rests_on_wide && wide_runs_.was_partial() && BlankUnsure(*wide_results_, wide, rerun))
    judgement = JudgeResults(reply_.results);

  if (!judgement.finding || !reply_.partial || !options_.thorough) return;
  const std::optional<Tensor>& result = reply_.results.At(judgement.result);
  const ResultElement at = {judgement.result,
                            result ? Flatten(*judgement.finding->index, result->shape) : 0};
  if (!HoldsInWholeRun(reply_.results, at, request_, rerun))
    throw TooCostly("a sample of its programs does not give what all of them do");
}

std::optional<Finding> Examination::FindWrongResult() {
  Judgement& judgement = outcome_.judgement;
  judgement = JudgeResults(reply_.results);
  Append(outcome_.feedback.features, judgement.features);
  outcome_.feedback.work += judgement.work;
  if (request_.input.sampled && judgement.finding && IsWrongNumber(judgement.finding->kind))
    DoubtPartialResult();

  const Repeats repeats = {runner_.on_gpu() ? RepeatCount(request_.input, options_) : 0,
                           [this] { return Run(fill_); },
                           [this](const Results& results) { return JudgeResults(results); }};
  if (!judgement.finding) {
    // Nothing on a GPU says that poison was read, and zero times a finite fill hides it.
    Repeats refilled = repeats;
    refilled.run = [this] { return Run(fill_ = FillAfter(fill_)); };
    outcome_.failed_on_repeat = RepeatUntilWrong(refilled, reply_.results, judgement);
  }
  if (options_.keep_results) outcome_.results = reply_.results;

  std::optional<Finding> finding = judgement.finding;
  if (!reply_.partial && (!finding || IsWrongNumber(finding->kind))) {
    const auto refill = [this](std::byte fill) { return Run(fill); };
    const bool wrong = finding && !IsInaccuracy(*finding) && !request_.input.sampled;
    if (auto poisoned =
            FindPoisonedResult(contract_, reply_, fill_, wrong, refill, runner_.on_gpu())) {
      finding = std::move(poisoned);
    }
  }
  if (finding && IsWrongNumber(finding->kind) && options_.thorough) {
    const Shape& shape = reply_.results.At(judgement.result)->shape;
    request_.locate = {judgement.result, Flatten(finding->index.value(), shape)};
    if (const std::optional<Mark> writer = Run(fill_).writer) finding->marks.push_back(*writer);
    // The other tests leave so little room that the order of atomics can tip them.
    if (finding->criterion == Criterion::kInterval) BlameTiming(repeats, reply_.results, *finding);
  }
  return finding;
}

void Examination::DoubtIfLittleWasJudged() {
  const Judgement& judgement = outcome_.judgement;
  const auto is_judged_gradient = [](const ResultCoverage& result) {
    return result.is_gradient && result.judged_share >= 0.5;
  };
  if (judgement.sampled && judgement.judged + judgement.unjudged == 0) {
    throw TooCostly("no element of its results can be computed and bounded by itself");
  }
  if (JudgesNothing(judgement)) {
    outcome_.reason = "rounding could explain any result for this input";
  } else if (std::ranges::any_of(judgement.results, &ResultCoverage::is_gradient) &&
             std::ranges::none_of(judgement.results, is_judged_gradient)) {
    outcome_.reason = "rounding could explain most of each gradient for this input";
  } else {
    return;
  }
  outcome_.status = Outcome::Status::kUnjudged;
}

}  // namespace kwitness::inline trial
