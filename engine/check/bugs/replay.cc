#include "engine/check/bugs/replay.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "engine/check/bugs/discovery.h"
#include "engine/check/bugs/gpu_replay.h"
#include "engine/check/bugs/reopen.h"
#include "engine/check/trial/repeats.h"
#include "engine/check/trial/trial.h"
#include "engine/check/trial/tuners.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/gpu/sanitized.h"
#include "engine/os/clock.h"
#include "generators/case_space.h"

namespace kwitness::inline bugs {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kStartUpElements = 512;
// A harmless edit can move a wrong number's last bits, but not a hundredth of its error.
constexpr double kSameErrorShare = 0.01;

bool SameWrongNumber(const Finding& saved, const Finding& today) {
  if (!saved.actual || !saved.expected || !today.actual) return !saved.actual == !today.actual;
  const double before = AsDouble(*saved.actual);
  const double now = AsDouble(*today.actual);
  if (!std::isfinite(before) || !std::isfinite(now)) {
    return before == now || (std::isnan(before) && std::isnan(now));
  }
  const double error = std::abs(before - AsDouble(*saved.expected));
  return !std::isfinite(error) || std::abs(now - before) <= kSameErrorShare * error;
}

// The runs of one witness. They add up in `result`, which starts as an accept.
class Rerun {
 public:
  Rerun(const Contract& contract, Trial& trial, const Failure& saved, bool strict, Result& result)
      : contract_(contract), trial_(trial), saved_(saved), strict_(strict), result_(result) {}

  void Run() {
    result_.verdict = Verdict::kAccept;
    if (saved_.finding.kind == Kind::kHang && !trial_.runner().on_gpu() && !contract_.launch) {
      TimeStartUp();
    }
    const Tuning tuning = Call(saved_.input);
    if (tuning.winners == saved_.configs) return;
    // The saved config is gone, so any of today's might win in its place.
    Input input = saved_.input;
    uint32_t& choice = input.platform.tuner_choice;
    for (choice = 1; choice < tuning.most_configs && !Rejected(); ++choice) Call(input);
  }

 private:
  bool Rejected() const { return result_.verdict == Verdict::kReject; }

  // A launcher that does not return is known to hang only once another call of it has ended.
  void TimeStartUp() {
    const CaseSpace space(contract_);
    Random random(0);
    for (const Case& source : {space.Smallest(), space.Draw(random, {kStartUpElements})}) {
      const Input input = space.Materialize(source);
      if (input.arguments != saved_.input.arguments && trial_.Run(input).returned) break;
    }
    trial_.runner().Discard();
  }

  void Doubt(const std::string& reason) {
    if (result_.verdict != Verdict::kAccept) return;
    result_.verdict = Verdict::kUnknown;
    result_.reason = reason;
  }

  // Findings are confirmed last: that replaces the runner, whose state a later call may need.
  Tuning Call(const Input& input) {
    Tuning tuning;
    std::vector<Finding> findings;
    for (int call = 0; call < saved_.calls; ++call) {
      const Outcome outcome =
          RunOnFittingConfigs(trial_, input,
                              {.pinned_configs = saved_.configs,
                               .repeats = kThoroughRepeats,
                               .check_resources = saved_.finding.kind == Kind::kLaunchError});
      result_.tally.Count(outcome, input.dims);
      if (outcome.status != Outcome::Status::kJudged) Doubt(outcome.reason);
      if (outcome.tuning.most_configs >= tuning.most_configs) tuning = outcome.tuning;
      findings.insert(findings.end(), outcome.findings.begin(), outcome.findings.end());
      if (!outcome.findings.empty() && !IsWarning(outcome.findings[0])) break;
    }
    for (const Finding& finding : findings) Confirm(input, finding);
    return tuning;
  }

  void Confirm(const Input& input, const Finding& finding) {
    if (gpu::IsSanitized()) return Doubt(finding.message);
    const bool rejects = strict_ || !IsWarning(finding);
    std::vector<SavedFailure>& known = rejects ? result_.findings : result_.warnings;
    const auto same = [&](const SavedFailure& s) {
      return SameFinding(s.failure.finding, finding);
    };
    if (std::ranges::any_of(known, same)) return;

    // What a fresh runner's first call has shown needs only the thorough look, not another runner.
    std::optional<Failure> failure;
    if (result_.tally.cases == 1 && result_.findings.empty() && input.earlier_calls.empty() &&
        !trial_.runner().on_gpu()) {
      failure = ConfirmInSameRunner(contract_, trial_, input, finding, saved_.configs);
    }
    if (!failure || failure->calls > 1) failure = trial_.Confirm(input, finding, saved_.configs);
    if (!failure) {
      if (rejects) Doubt("a fresh runner did not confirm that " + finding.message);
      return;
    }
    known.push_back({*std::move(failure), result_.replayed});
    if (rejects) {
      result_.verdict = Verdict::kReject;
      result_.reason.clear();
    }
  }

  const Contract& contract_;
  Trial& trial_;
  const Failure& saved_;
  bool strict_;
  Result& result_;
};

}  // namespace

// An edit elsewhere in the file moves the line, and a release may reword the message, so either
// one is enough. The message serves only as a fingerprint: a witness records nothing else that
// tells one exception from another.
bool FailsAsSaved(const Finding& saved, const Finding& today) {
  if (saved.kind != today.kind) return false;
  if (saved.index || today.index) {
    return saved.tensor == today.tensor && saved.index == today.index &&
           SameWrongNumber(saved, today);
  }
  return saved.message == today.message || (!saved.marks.empty() && !today.marks.empty() &&
                                            saved.marks[0].where.line == today.marks[0].where.line);
}

std::vector<SavedFailure> FailuresToday(const Contract& contract, Trial& trial,
                                        const Failure& saved) {
  Result result;
  trial.runner().Discard();
  Rerun(contract, trial, saved, true, result).Run();
  return std::move(result.findings);
}

Result Replay(const fs::path& file, const ReplayOptions& options, ForkServer& server,
              const ReplayInspector& inspect) {
  Result result = {.target = DisplayPath(file), .replayed = file};
  CatchInto(result, [&] {
    Witness witness = ReadWitness(file);
    if (!options.source.empty()) witness.contract_file = options.source;
    result.target = TargetName(witness.contract_file, witness.entry);
    const Contract contract = TodaysContract(witness, file);
    const std::unique_ptr<Backend> backend = BackendFor(contract, witness, options, server);
    Trial trial(contract, *backend);
    trial.runner().Start();
    // Only an interpreter can say that the GPU's wrong value is no rounding.
    std::unique_ptr<Backend> interpreted;
    std::optional<RunnerClient> interpreter;
    if (options.device == DeviceKind::kCuda &&
        witness.failure.finding.criterion == Criterion::kWideRun) {
      interpreted =
          MakeBackend(contract, DeviceKind::kCpu, backend->capability(), backend->flags(), server);
      trial.RunWideOn(interpreter.emplace(contract, *interpreted));
    }

    const auto start = std::chrono::steady_clock::now();
    Rerun(contract, trial, witness.failure, options.strict, result).Run();
    if (options.device == DeviceKind::kCuda && !gpu::IsSanitized()) {
      FinishGpuReplay(witness, contract, backend->flags(), server.python(), result);
    }
    result.seconds = SecondsSince(start);
    for (std::vector<SavedFailure>* list : {&result.findings, &result.warnings}) {
      for (SavedFailure& saved : *list) {
        if (FailsAsSaved(witness.failure.finding, saved.failure.finding)) {
          saved.failure.on_task_inputs = witness.failure.on_task_inputs;
        }
        if (!options.diagnose) continue;
        const Finding& today = saved.failure.finding;
        const Finding& recorded = witness.failure.finding;
        std::optional<Diagnosis> known;
        if (options.trusts_record && FailsAsSaved(recorded, today)) {
          known = {.cause = recorded.cause,
                   .where = today.marks,
                   .what = today.message,
                   .fix = recorded.fix};
        }
        Explain(saved, contract, *backend, std::move(known));
      }
    }
    if (inspect) inspect(contract, *backend, witness.failure, result);
  });
  return result;
}

}  // namespace kwitness::inline bugs
