// One input, run and judged.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/check/runner_client/runner_client.h"
#include "engine/check/trial/transcripts.h"
#include "engine/check/trial/wide_runs.h"
#include "engine/core/case.h"
#include "oracles/judge/judge.h"

namespace kwitness::inline trial {

struct TrialOptions {
  uint64_t work_limit = 20'000'000'000;
  double launcher_seconds = 10;  // A launcher that takes longer, scaled to the input, hangs.
  Configs pinned_configs;
  // Judge in multiprecision, and find the store that wrote a wrong element.
  bool thorough = false;
  int repeats = 0;               // On a GPU, at least this many more runs follow one that is right.
  bool ignore_races = false;     // As in Request.
  bool check_resources = false;  // As in Request.
  bool keep_results = false;
  bool by_transcript = false;  // A pass may rest on the reference's transcript.
  // For an input with no upstream gradients: if its forward pass is right, a backward pass follows,
  // with the gradients that this case describes.
  const Case* upstream = nullptr;
  std::optional<TraceRequest> trace;  // Asks for Outcome::execution.
  Arithmetic arithmetic;
  bool runs_wide = true;
  // The score at which a failed accuracy test becomes a finding (resampling.h). 0 skips resampling.
  int lead = 16;
};

struct Outcome {
  enum class Status : uint8_t {
    kJudged,    // The input passed, or there is a finding that is not a warning.
    kUnjudged,  // The input ran, but nothing can be said of its results.
    kTooCostly,
    kUnsupported,
  };

  Status status = Status::kJudged;
  std::string reason;             // Why the input was not judged, if it was not.
  std::vector<Finding> findings;  // At most one that is not a warning, and that one first.
  std::optional<Mark> refusal;    // Where and how the reference raised. It is then not judged.

  bool returned = false;       // Whether the launcher got to its end.
  bool values_checked = true;  // As ChecksValues.
  Results results;             // Only with TrialOptions::keep_results.
  Judgement judgement;
  Feedback feedback;
  std::vector<uint32_t> earlier_features;  // Feedback::features of the last earlier call.
  Tuning tuning;
  Builds builds;
  int64_t launches = 0;
  Bytes execution;  // For UnpackExecution. It ends at the op that faulted, if one did.
  bool failed_on_repeat = false;
  std::vector<SourceLocation> narrowing_lines;  // As in Reply.

  // If TrialOptions::upstream led to a backward pass: the contract that its gradients were drawn
  // from, and the gradients. They belong to the input of any finding.
  std::optional<Contract> upstream_contract;
  std::vector<Argument> upstream;
};

constexpr bool IsWrongNumber(Kind kind) {
  return kind == Kind::kMismatch || kind == Kind::kNonFinite;
}

inline bool IsInaccuracy(const Finding& finding) {
  return finding.criterion == Criterion::kAccuracy;
}

// Whether two runs show the same kind of finding at the same site, as a run that shrinks or
// confirms a failure must. Whether two failures are one bug is for SameBug, in symptom.h, to say.
bool SameFinding(const Finding& a, const Finding& b);
const Finding* FindSameFinding(const Outcome& outcome, const Finding& finding);

class Trial {
 public:
  // The contract and the backend must outlive it.
  Trial(const Contract& contract, const Backend& backend);

  // Throws UserError if the code does not load or the reference has a mistake in it.
  Outcome Run(const Input& input, const TrialOptions& options = {});

  // Makes a call as if it were one of Input::earlier_calls. Returns whether it got to its end.
  bool CallUnjudged(const Input& input, const TrialOptions& options);

  // Announces the inputs that will run next, in order, so that a runner can take them as a batch.
  void Expect(std::span<const Input> inputs, const TrialOptions& options);

  // Runs the input thoroughly in a fresh runner, twice if need be. Empty unless it shows this bug.
  std::optional<Failure> Confirm(const Input& input, const Finding& finding,
                                 const Configs& pinned_configs = {});

  RunnerClient& runner() { return runner_; }
  // For a trial on a GPU: the interpreter that does its wide runs. It must outlive the trial.
  void RunWideOn(RunnerClient& interpreter) { wide_runs_ = WideRuns(interpreter); }

 private:
  Outcome Look(const Input& input, const TrialOptions& options);
  void DoubtInaccuracy(Input input, const TrialOptions& options, Outcome& outcome);
  // As Examination::Conduct.
  std::optional<Reply> Examine(const Input& input, const TrialOptions& options, Outcome& outcome);
  Request RequestFor(const Input& input, const TrialOptions& options) const;

  const Contract& contract_;
  RunnerClient runner_;
  Transcripts transcripts_;
  WideRuns wide_runs_{runner_};
};

// Trial::Confirm without the change of runner: for a finding that a fresh runner's first call has
// already shown.
std::optional<Failure> ConfirmInSameRunner(const Contract& contract, Trial& trial,
                                           const Input& input, const Finding& finding,
                                           const Configs& pinned_configs);

}  // namespace kwitness::inline trial
