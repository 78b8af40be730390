#include <algorithm>

#include "engine/check/trial/describe.h"
#include "engine/report/documents/report_data.h"
#include "engine/report/documents/reproducer.h"

namespace kwitness::inline report {
namespace {

constexpr int kRacingRuns = 201;
// Long enough for a first compile on a busy machine.
constexpr int kHangSeconds = 60;
// An error under this many limits may vanish with the GPU's own last bits.
constexpr double kClearMiss = 2;

constexpr std::string_view kAskReplay = "; `kwitness replay` can tell";

bool IsInPtx(const ReportData& data) {
  return KernelLanguageAt(data.contract.value(), data.finding()) == KernelLanguage::kPtx;
}

std::string Blindness(const ReportData& data) {
  const Finding& finding = data.finding();
  if (finding.warning) return "the optimiser hides this fault";
  switch (finding.kind) {
    case Kind::kRace:
      return "a GPU can run a race many times and give the right numbers";
    case Kind::kDeadlock:
      return "a GPU often gets past a barrier that not all threads reach";
    case Kind::kUndefinedValue:
      return "today's GPUs happen to give a harmless value here";
    case Kind::kBypass:
      return "a GPU does not say where a result came from";
    case Kind::kFalseHint:
      return "a false hint does harm only where the compiler uses it";
    case Kind::kIndexOverflow:
      return data.failure().input.huge ? "an offset that wraps may stay inside a tensor" : "";
    case Kind::kUninitialized:
      if (!IsInPtx(data) || (finding.index && finding.memory == MemoryState::kUnwrittenGlobal))
        return "";
      return "on a GPU, poison may not reach shared memory, local memory or registers, and may "
             "steer a branch unseen";
    case Kind::kOutOfBounds:
      if (finding.memory == MemoryState::kFreed) return "freed memory can stay usable on a GPU";
      // Only global memory has a tensor's name.
      if (IsInPtx(data) && finding.tensor.empty() && finding.memory != MemoryState::kNull) {
        return "a GPU seldom notices an overrun of shared or local memory";
      }
      return "";
    default:
      return "";
  }
}

// The largest error among today's results, in limits.
double WorstMiss(const ReportData& data) {
  double worst = 0;
  for (const ShownResult& result : data.results) {
    for (const int64_t flat : result.WrongElements()) {
      if (!IsFloat(result.actual.value().type)) return kInfinity;
      worst = std::max(
          worst, MissInLimits(result.allowed.elements[flat], result.actual.value().Get(flat)));
    }
  }
  return worst;
}

}  // namespace

HardwarePlan PlanFor(const ReportData& data) {
  const Failure& failure = data.failure();
  const Kind kind = failure.finding.kind;
  HardwarePlan plan = {.runs = std::max(failure.calls, 3), .blind = Blindness(data)};
  if (kind == Kind::kRace) plan.runs = kRacingRuns;
  if (kind == Kind::kHang || kind == Kind::kDeadlock) plan.seconds = kHangSeconds;
  if (kind == Kind::kOutOfBounds) {
    // A write past the end lands in a guard region. A read leaves no trace there.
    plan.fences = {"start"};
    if (!failure.finding.writes) plan.fences.emplace_back("end");
  }
  if (failure.input.huge) {
    plan.runs = 0;
    plan.fences = {"start"};
  }

  if (kind == Kind::kUninitialized) {
    plan.poison_shared = data.contract.value().host == HostLanguage::kCuda;
    if (!failure.finding.index) plan.note = "poison that only steers a branch may leave no trace";
  } else if (failure.input.platform.schedule_seed != 0 && kind != Kind::kUnwrittenOutput &&
             plan.blind.empty()) {
    plan.blind = "the bug needs the programs to run in another order, which a GPU need not choose";
  }
  if (data.fails_today && (kind == Kind::kMismatch || kind == Kind::kNonFinite)) {
    const double miss = WorstMiss(data);
    if (miss < kClearMiss) plan.note = "the error is near its limit, and a GPU's last bits differ";
    if (miss == 0) plan.blind = "limits for single elements do not capture this finding";
  }
  if (!data.no_results.empty() && plan.blind.empty()) {
    plan.blind = "the results were not compared, because " + data.no_results;
  }
  for (std::string* doubt : {&plan.blind, &plan.note}) {
    if (!doubt->empty()) *doubt += kAskReplay;
  }
  return plan;
}

}  // namespace kwitness::inline report
