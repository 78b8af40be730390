// `kwitness bench` for one contract that has passed its check.
#include "engine/tools/bench/bench.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <span>

#include "engine/core/errors.h"
#include "engine/tools/bench/timers.h"
#include "generators/materialize.h"

namespace kwitness::inline bench {
namespace {

// Python counts the results itself, since a contract need not declare them there.
int64_t BytesMoved(const Contract& contract, const Input& input) {
  int64_t bytes = 0;
  for (size_t i = 0; i < input.arguments.size(); ++i) {
    const TensorArgument* tensor = input.arguments[i].tensor();
    if (tensor == nullptr) continue;
    const int passes = contract.parameters[i].inout ? 2 : 1;
    bytes += passes * BytesOf(tensor->values.type, tensor->values.shape);
  }
  if (contract.host == HostLanguage::kPython) return bytes;
  for (const Output& output : contract.outputs) {
    if (output.ignored) continue;
    bytes += BytesOf(ResolveType(output.type, input.types), ResolveShape(output.type, input.dims));
  }
  return bytes;
}

void AddCudaBaselines(const Contract& contract, const Staging& staging,
                      std::span<const StagedInput> inputs, const std::filesystem::path& python,
                      Benchmark& benchmark) {
  if (contract.reference || !ChecksValues(contract)) {
    benchmark.no_baselines = contract.reference ? "the reference is C++, which PyTorch cannot run"
                                                : "the contract has no reference";
    return;
  }
  try {
    TimeInPython(contract, staging, inputs, python, benchmark);
  } catch (const Unsupported& error) {
    benchmark.no_baselines = error.what();
  }
}

}  // namespace

int64_t BytesOf(DType type, const Shape& shape) { return SizeOf(type) * ElementCount(shape); }

Staging::Staging() : file_(Checked(memfd_create("kwitness-bench", 0), "memfd_create")) {}

StagedInput Staging::Add(const Rules& rules, const Case& source) {
  StagedInput staged{MakeInput(rules, source)};
  for (Argument& argument : staged.input.arguments) {
    staged.offsets.push_back(size_);
    auto* tensor = std::get_if<TensorArgument>(&argument.value);
    if (tensor == nullptr) continue;
    const std::vector<std::byte> bytes = std::exchange(tensor->values.bytes, {});
    for (std::span left(bytes); !left.empty();) {
      const ssize_t written = Checked(write(file_.get(), left.data(), left.size()), "write");
      left = left.subspan(written);
      size_ += written;
    }
  }
  return staged;
}

void Bench(const Rules& rules, const BenchPlan& plan, const NvccFlags& flags,
           const std::filesystem::path& python, Benchmark& benchmark) {
  const Contract& contract = rules.contract();
  const gpu::Description& device = RequireGpu();
  benchmark.device = device.name;

  Staging staging;
  std::vector<StagedInput> inputs;
  for (const Case& timed : plan.timed) {
    const Input& input = inputs.emplace_back(staging.Add(rules, timed)).input;
    benchmark.sizes.push_back({input, BytesMoved(contract, input)});
  }
  for (const Case& probe : plan.probes) inputs.push_back(staging.Add(rules, probe));

  if (contract.host == HostLanguage::kPython) {
    TimeInPython(contract, staging, inputs, python, benchmark);
  } else {
    const CudaTimer timer(contract, device.capability, flags);
    for (size_t i = 0; i < benchmark.sizes.size(); ++i) {
      benchmark.sizes[i].kernel = timer.Time(staging, inputs[i]);
    }
    AddCudaBaselines(contract, staging, inputs, python, benchmark);
  }
  for (const SizeTimes& size : benchmark.sizes) {
    if (size.kernel.runs > 0) continue;
    throw Unsupported(
        fmt::format("the launcher fails at {}: {}", SizeText(size.input), size.kernel.failure));
  }
}

}  // namespace kwitness::inline bench
