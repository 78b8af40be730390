#include "engine/check/driver/conform.h"

#include <algorithm>
#include <cmath>

#include "engine/check/search/size_schedule.h"
#include "engine/check/trial/describe.h"
#include "engine/check/trial/tuners.h"

namespace kwitness::inline driver {
namespace {

using Status = Outcome::Status;

constexpr size_t kMostListed = 5;
constexpr uint64_t kWorkPerComparedCase = 200'000'000;

const Finding* FaultOf(const Outcome& outcome) {
  return Fails(outcome) ? outcome.findings.data() : nullptr;
}

// Whether hardware has to do what the interpreter did.
bool IsDefined(const Outcome& interpreted) {
  if (interpreted.status == Status::kTooCostly || interpreted.status == Status::kUnsupported) {
    return false;
  }
  return std::ranges::all_of(interpreted.findings, [](const Finding& finding) {
    const Kind kind = finding.kind;
    return IsWrongNumber(kind) || kind == Kind::kUnwrittenOutput || kind == Kind::kException ||
           kind == Kind::kLaunchError || kind == Kind::kWrongSignature;
  });
}

bool HaveSameBits(const Tensor& a, const Tensor& b) {
  if (a.type != b.type || a.shape != b.shape) return false;
  if (a.bytes == b.bytes) return true;
  const int size = SizeOf(a.type);
  for (int64_t i = 0; i < a.size(); ++i) {
    if (std::memcmp(&a.bytes[i * size], &b.bytes[i * size], size) == 0) continue;
    if (!std::isnan(AsDouble(a.Get(i))) || !std::isnan(AsDouble(b.Get(i)))) return false;
  }
  return true;
}

bool HaveSameBits(const Results& a, const Results& b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i) {
    const std::optional<Tensor>& x = a.At(i);
    const std::optional<Tensor>& y = b.At(i);
    if (x && y ? !HaveSameBits(*x, *y) : x.has_value() != y.has_value()) return false;
  }
  return true;
}

std::string VerdictText(const Outcome& outcome) {
  const Finding* fault = FaultOf(outcome);
  return fault != nullptr ? fault->message : "nothing is wrong";
}

}  // namespace

Likeness CompareOutcomes(const Outcome& interpreted, const Outcome& real) {
  const bool ran = real.status != Status::kTooCostly && real.status != Status::kUnsupported;
  if (!IsDefined(interpreted) || !ran) return Likeness::kNotCompared;
  const Finding* ours = FaultOf(interpreted);
  const Finding* theirs = FaultOf(real);
  if (interpreted.returned && real.returned && HaveSameBits(interpreted.results, real.results)) {
    return Likeness::kIdentical;
  }
  if (ours == nullptr && theirs == nullptr) {
    const bool judged = interpreted.status == Status::kJudged && real.status == Status::kJudged;
    return judged ? Likeness::kClose : Likeness::kNotCompared;
  }
  if (ours == nullptr || theirs == nullptr) return Likeness::kDifferent;
  const bool alike =
      ours->kind == theirs->kind || (IsWrongNumber(ours->kind) && IsWrongNumber(theirs->kind));
  return alike && ours->tensor == theirs->tensor ? Likeness::kSameFault : Likeness::kDifferent;
}

Conformance Conform(const Contract& contract, const CheckOptions& options, ForkServer& server) {
  const auto gpu = MakeBackend(contract, DeviceKind::kCuda, 0, options.nvcc, server);
  const auto cpu = MakeBackend(contract, DeviceKind::kCpu, gpu->capability(), options.nvcc, server);
  Trial on_gpu(contract, *gpu);
  Trial on_cpu(contract, *cpu);
  on_gpu.runner().Start();
  on_cpu.runner().Start();

  const CaseSpace space(contract);
  SizeSchedule sizes(space.Elements(space.Smallest()), contract.dims.size());
  Random random(options.seed);
  Conformance all;
  for (int64_t i = 0; i < options.cases.value(); ++i) {
    const size_t size_class = sizes.Due();
    const Case drawn = space.Draw(random, sizes.DrawLimit(size_class, random));
    Input input = space.Materialize(drawn);
    input.platform.second_gpu = false;  // The real run has one.
    TrialOptions run = {
        .work_limit = kWorkPerComparedCase, .keep_results = true, .upstream = &drawn};
    const Outcome interpreted = RunOnFittingConfigs(on_cpu, input, run);
    sizes.Charge(size_class, interpreted.feedback.work);
    if (interpreted.status == Status::kTooCostly) sizes.NoteTooCostly(drawn.dims);

    run.pinned_configs = interpreted.tuning.winners;
    const Outcome real = IsDefined(interpreted) ? on_gpu.Run(input, run) : interpreted;
    const Likeness likeness = CompareOutcomes(interpreted, real);
    ++all.counts.at(static_cast<size_t>(likeness));
    if (likeness == Likeness::kNotCompared) {
      all.last_skip = real.findings.empty() ? real.reason : real.findings[0].message;
    }
    if (likeness == Likeness::kDifferent && all.disagreements.size() < kMostListed) {
      all.disagreements.push_back({Describe(input), VerdictText(interpreted), VerdictText(real)});
    }
  }
  return all;
}

}  // namespace kwitness::inline driver
