#include "engine/check/trial/huge_run.h"

#include <algorithm>

#include "engine/core/errors.h"
#include "generators/case_space.h"
#include "generators/huge.h"

namespace kwitness::inline trial {
namespace {

// About a tenth of a second. A loop over a huge dim would take up any amount.
constexpr uint64_t kMostWork = 100'000'000;
// Loops skip trips only after a share of the work. So before a wrap rejects, all but the longest
// loops have run as they are.
constexpr uint64_t kMostWorkToReject = 1'000'000'000;
constexpr double kLauncherSeconds = 5;

constexpr int kControls = 6;
constexpr int64_t kControlElements = 1 << 13;

// A hash wraps on purpose, and shows that by wrapping on small inputs too.
std::vector<Finding> WithoutDeliberate(std::vector<Finding> wraps, const Contract& contract,
                                       RunnerClient& target, Request control) {
  const CaseSpace space(contract);
  Random random(0);
  control.work_limit = std::min(control.work_limit, kMostWork);
  for (int i = 0; i < kControls && !wraps.empty(); ++i) {
    control.input = space.Materialize(space.Draw(random, {kControlElements}));
    control.input.platform = {};
    control.input.huge = true;
    for (const Finding& small : target.Run(control, kLauncherSeconds).warnings) {
      std::erase_if(wraps, [&](const Finding& wrap) { return SameFinding(wrap, small); });
    }
  }
  return wraps;
}

// A task promises its own shape, so there every fault counts that needs no values.
void ExamineOwnShape(RunnerClient& target, Request request, Outcome& outcome) {
  constexpr uint64_t kMostWorkForTask = 3'000'000'000;
  constexpr double kSecondsForTask = 60;
  request.work_limit = std::min(request.work_limit, kMostWorkForTask);
  request.record_reference = request.check_resources = false;
  Reply reply = target.Run(request, kSecondsForTask);
  outcome.feedback = std::move(reply.feedback);
  outcome.execution = std::move(reply.execution);
  outcome.tuning = reply.tuning;
  outcome.launches = reply.launches;
  outcome.returned = !reply.stop;
  const auto wrap = std::ranges::find(reply.warnings, Kind::kIndexOverflow, &Finding::kind);
  if (wrap != reply.warnings.end()) outcome.findings = {*wrap};
  if (!reply.stop || !outcome.findings.empty()) return;
  const auto& [cause, finding] = *reply.stop;
  // The programs that did not run might have written, released or ended anything.
  constexpr Kind kUnsure[] = {Kind::kUninitialized, Kind::kRace, Kind::kDeadlock, Kind::kHang};
  if (cause == Stop::Cause::kFinding && std::ranges::count(kUnsure, finding.kind) == 0) {
    outcome.findings = {finding};
    return;
  }
  outcome.reason = finding.message;
  outcome.status = Outcome::Status::kUnjudged;
}

}  // namespace

void ExamineHuge(const Contract& contract, RunnerClient& target, Request request, bool thorough,
                 Outcome& outcome) {
  if (contract.task) return ExamineOwnShape(target, std::move(request), outcome);
  const bool may_reject = thorough && IsWithinWrittenBounds(contract, request.input);
  request.work_limit = std::min(request.work_limit, may_reject ? kMostWorkToReject : kMostWork);
  request.record_reference = false;
  request.check_resources = false;
  Reply reply = target.Run(request, kLauncherSeconds);
  outcome.feedback.work = reply.feedback.work;
  outcome.execution = std::move(reply.execution);
  request.trace.reset();
  outcome.tuning = reply.tuning;
  outcome.launches = reply.launches;
  outcome.returned = !reply.stop;

  std::erase_if(reply.warnings,
                [](const Finding& any) { return any.kind != Kind::kIndexOverflow; });
  if (!reply.warnings.empty()) {
    outcome.findings = WithoutDeliberate(reply.warnings, contract, target, std::move(request));
  }
  if (!outcome.findings.empty()) return outcome.findings.resize(1);
  if (!reply.stop) {
    if (reply.launches == 0) throw Unsupported("no kernel was launched");
    return;
  }
  const auto& [cause, finding] = *reply.stop;
  if (cause == Stop::Cause::kFinding && finding.kind == Kind::kIndexOverflow) {
    outcome.findings = {finding};
    return;
  }
  outcome.reason = finding.message;
  // Kernels that ran until the budget or the host ended the case have had their addresses checked.
  if (cause != Stop::Cause::kTooCostly || reply.launches == 0) {
    outcome.status = Outcome::Status::kUnjudged;
  }
}

}  // namespace kwitness::inline trial
