#include "engine/runner/cuda_host/reference.h"

#include <algorithm>
#include <deque>
#include <exception>

#include "engine/core/errors.h"
#include "engine/runner/cuda_host/plain_math.h"
#include "engine/runner/cuda_host/tracer.h"

namespace kwitness::cuda {
namespace {

using ReferenceEntry = void(uint32_t variant, const uint64_t* slots);

// A second or two. Only a reference that works on integers gets so far.
constexpr uint64_t kMostBlocks = uint64_t{1} << 28;
constexpr uint64_t kWorkPerBlock = 4;
constexpr int64_t kMostElements = int64_t{1} << 22;

// A tensor as the reference has it: Reals, or integers until it asks for Reals.
struct HostTensor {
  Tensor integers;  // Its type and shape hold for both.
  std::optional<std::vector<Real>> reals;

  // Never null, which stands for an optional input that is absent.
  void* Address() {
    reals ? reals->reserve(1) : integers.bytes.reserve(1);
    return reals ? static_cast<void*>(reals->data()) : integers.bytes.data();
  }
};

struct ReferenceRun {
  Tracer tracer;
  std::deque<std::optional<HostTensor>> tensors;  // By slot.
  uint64_t blocks = 0;

  void AddArgument(const Argument& argument) {
    const auto number = static_cast<uint32_t>(tensors.size());
    const TensorArgument* given = argument.tensor();
    if (given == nullptr) return static_cast<void>(tensors.emplace_back());
    const Tensor& values = given->values;
    if (!IsFloat(values.type)) return tensors.push_back(HostTensor{values});
    std::vector<Real> reals;
    reals.reserve(values.size());
    for (const double value : values.ToDoubles())
      reals.push_back(tracer.Element(number, reals.size(), value));
    tensors.emplace_back(HostTensor{{values.type, values.shape}, std::move(reals)});
  }

  void AddOutput(const CudaOutput& output) {
    const int64_t size = ElementCount(output.shape);
    if (size > kMostElements) throw TooCostly("an output of the reference has too many elements");
    tensors.emplace_back(IsFloat(output.type)
                             ? HostTensor{{output.type, output.shape}, std::vector<Real>(size)}
                             : HostTensor{Tensor::Zeros(output.type, output.shape)});
  }

  std::optional<trace::Result> ResultOf(std::optional<HostTensor>& tensor) {
    if (!tensor) return std::nullopt;
    trace::Result result{.shape = tensor->integers.shape};
    if (!tensor->reals) {
      result.integers = std::move(tensor->integers);
      return result;
    }
    result.steps.reserve(tensor->reals->size());
    for (const Real& value : *tensor->reals) result.steps.push_back(tracer.IdOf(value));
    return result;
  }
};

ReferenceRun* running = nullptr;

// What the tracer throws must end the case, even if the reference catches it.
auto Guarded(const auto& step) {
  try {
    if (running == nullptr) throw UserError("the launcher computes with the reference's numbers");
    return step(running->tracer);
  } catch (const UserError& error) {
    ServeShim([&](Runtime& runtime) {
      runtime.device.run().End(
          {Stop::Cause::kUserError, {.message = error.what(), .marks = {{runtime.host.Caller()}}}});
    });
  } catch (const TooCostly& error) {
    ServeShim([&](Runtime& /*runtime*/) { throw error; });
  }
  return decltype(step(running->tracer)){};
}

// What goes wrong in the reference is no finding about the kernel.
void BlameReference(std::optional<Stop>& stop) {
  if (!stop || stop->cause != Stop::Cause::kFinding) return;
  const bool refuses = stop->finding.kind == Kind::kException;
  stop->cause = refuses ? Stop::Cause::kRefused : Stop::Cause::kUserError;
}

// Leaves the reference's results in its trace.
void RunReference(CudaHost& host, ReferenceEntry* entry, const CudaCall& call,
                  std::span<const uint64_t> slots, PlainMath::Skew skew, ReferenceRun& reference) {
  CaseRun& run = host.device.run();
  const Request& request = run.request();
  std::vector<uint64_t> host_slots(slots.begin(), slots.end());
  run.Attempt([&] {
    for (const Argument& argument : request.input.arguments) reference.AddArgument(argument);
    for (const CudaOutput& output : call.outputs) reference.AddOutput(output);
    for (size_t slot = 0; slot < reference.tensors.size(); ++slot) {
      std::optional<HostTensor>& tensor = reference.tensors[slot];
      if (tensor) host_slots[slot] = reinterpret_cast<uintptr_t>(tensor->Address());
    }
  });
  running = &reference;
  ThePlainMath() = {skew};
  host.Enter(Phase::kReference, [&] { entry(call.variant, host_slots.data()); });
  ThePlainMath().skew = PlainMath::Skew::kNone;
  running = nullptr;
  BlameReference(run.reply().stop);
  host.device.machine().Spend(kWorkPerBlock * reference.blocks);

  run.Attempt([&] {
    trace::Trace& trace = reference.tracer.trace();
    for (size_t slot = request.input.arguments.size(); slot < reference.tensors.size(); ++slot) {
      trace.returned.push_back(reference.ResultOf(reference.tensors[slot]));
    }
    for (const uint32_t slot : request.inout)
      trace.updated.push_back(reference.ResultOf(reference.tensors[slot]));
  });
}

}  // namespace

void TraceReference(CudaHost& host, const CudaCall& call, std::span<const uint64_t> slots) {
  static auto* const entry =
      reinterpret_cast<ReferenceEntry*>(host.code.Symbol("kwitness_reference"));
  CaseRun& run = host.device.run();
  if (entry == nullptr || !run.request().record_reference || run.reply().stop) return;

  using enum PlainMath::Skew;
  ReferenceRun reference;
  RunReference(host, entry, call, slots, kNone, reference);
  for (const PlainMath::Skew skew : {kUp, kUpAndDown}) {
    if (ThePlainMath().calls == 0 || run.reply().stop) break;
    ReferenceRun skewed;
    RunReference(host, entry, call, slots, skew, skewed);
    run.Attempt([&] { reference.tracer.Span(skewed.tracer); });
  }
  run.Attempt([&] { run.reply().recording = ToBytes(reference.tracer.trace()); });
}

void CountReferenceBlock() {
  if (running == nullptr || ++running->blocks < kMostBlocks) return;
  TheHost().Abandon({Stop::Cause::kTooCostly, {.message = "the reference takes too many steps"}});
}

KWITNESS_EXPORT Real kwitness_real_step(int verb, Real a, Real b) {
  return Guarded([&](Tracer& tracer) { return tracer.Step(static_cast<trace::Verb>(verb), a, b); });
}

KWITNESS_EXPORT bool kwitness_real_test(int verb, Real a, Real b) {
  return Guarded([&](Tracer& tracer) { return tracer.Test(static_cast<trace::Verb>(verb), a, b); });
}

KWITNESS_EXPORT int64_t kwitness_real_integer(Real whole, double least, double most) {
  return Guarded([&](Tracer& tracer) { return tracer.Integer(whole, least, most); });
}

KWITNESS_EXPORT Real* kwitness_real_tensor(const void* integers) {
  for (std::optional<HostTensor>& tensor : running->tensors) {
    if (!tensor || integers == nullptr || tensor->integers.bytes.data() != integers) continue;
    if (!tensor->reals) {
      tensor->reals.emplace();
      for (const double value : tensor->integers.ToDoubles()) tensor->reals->push_back({value, 0});
    }
    return static_cast<Real*>(tensor->Address());
  }
  return nullptr;
}

}  // namespace kwitness::cuda
