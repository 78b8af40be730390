// The runtime's calls that register, describe and launch kernels.

#include <algorithm>
#include <cstring>

#include "engine/core/errors.h"
#include "engine/runner/cuda_runtime/host_overflow.h"
#include "engine/runner/cuda_runtime/last_error.h"
#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {
namespace {

constexpr uint64_t kLaunchWork = 3000;

struct RegisteredKernel {
  const void* fat_binary = nullptr;
  std::string name;
  std::optional<int64_t> dynamic_shared_limit;
};

// What <<<...>>> holds. These form a stack, since computing a launch's arguments may launch too.
struct Configuration {
  Dim3 grid;
  Dim3 block;
  size_t shared_bytes;
  Handle stream;
  SourceLocation where;
};

std::map<const void*, RegisteredKernel> kernels;  // By their host stubs.
std::vector<Configuration> pushed;
std::optional<SourceLocation> popped_at;

RegisteredKernel& KernelAt(Runtime& runtime, const void* stub) {
  const auto found = kernels.find(stub);
  if (found == kernels.end()) throw Refusal(runtime, findings::BadCall::kNotAKernel);
  return found->second;
}

KernelLimits LimitsOf(Runtime& runtime, const RegisteredKernel& kernel) {
  const ptx::KernelTraits& traits = runtime.host.ModuleOf(kernel.fat_binary).Traits(kernel.name);
  return {traits,
          kernel.dynamic_shared_limit.value_or(kDefaultSharedBytes - traits.static_shared_bytes)};
}

// Tells the search of a limit, so that it solves for the size that passes it.
void CompareWithLimit(Runtime& runtime, const SourceLocation& where, std::string_view what,
                      int64_t asked, int64_t limit) {
  Coverage& coverage = runtime.device.machine().coverage();
  Site& site = coverage.SiteAt(where, what);
  coverage.Ran(site);
  if (asked > 0 && Coverage::WantsComparison(site)) {
    coverage.Compare(site, Comparison::Op::kOrder, asked, limit);
  }
}

// A host address that strays past its tensor may land in another one, and go unnoticed. So each
// word of a parameter that points into a tensor becomes a made-up address, which cannot.
Bytes WithDeviceAddresses(Runtime& runtime, const void* parameter, size_t size) {
  const auto* first = static_cast<const std::byte*>(parameter);
  Bytes bytes(first, first + size);
  for (size_t at = 0; at + sizeof(Address) <= size; at += sizeof(Address)) {
    Address word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    if (runtime.heap.SpaceOf(word) == Space::kDevice) word = runtime.device.memory().FromHost(word);
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  return bytes;
}

void RunKernel(Runtime& runtime, const RegisteredKernel& kernel, const ptx::LaunchShape& shape,
               const void* const* arguments) {
  ptx::Module& module = runtime.host.ModuleOf(kernel.fat_binary);
  if (!runtime.host.passes_host_addresses()) return module.Launch(kernel.name, shape, arguments);
  std::deque<Bytes> copies;
  std::vector<const void*> pointers;
  for (const size_t size : module.Traits(kernel.name).parameter_sizes) {
    pointers.push_back(
        copies.emplace_back(WithDeviceAddresses(runtime, *arguments++, size)).data());
  }
  module.Launch(kernel.name, shape, pointers.data());
}

Error Launch(const void* stub, Dim3 grid, Dim3 block, void** arguments, size_t shared_bytes,
             Handle stream, bool cooperative) {
  return Serve([&](Runtime& runtime) {
    // The stub's own lines are the kernel's, so the launch is placed where it was configured.
    const SourceLocation where = popped_at ? *std::exchange(popped_at, {}) : runtime.host.Caller();
    const RegisteredKernel& kernel = KernelAt(runtime, stub);
    const ptx::LaunchShape shape = {grid.ToGrid(), block.ToGrid(),
                                    static_cast<int64_t>(shared_bytes), cooperative};
    runtime.device.Interpret([&] {
      if (runtime.device.machine().settings().huge) RequirePositiveGrid(shape.grid, where);
      const KernelLimits limits = LimitsOf(runtime, kernel);
      CompareWithLimit(runtime, where, "shared memory", shape.dynamic_shared_bytes,
                       limits.dynamic_shared_bytes);
      if (auto error = FindLaunchError(runtime.gpu, limits, shape)) {
        throw Fault(findings::AtLaunch(*std::move(error), where));
      }
      runtime.device.run().BeginLaunch(shape.grid, where, kLaunchWork);
      runtime.streams->races.BeginKernel(stream, where);
      RunKernel(runtime, kernel, shape, arguments);
      runtime.streams->races.End();
    });
  });
}

struct LaunchAttribute {
  enum Id : int { kCooperative = 2, kClusterDimension = 4 };

  Id id;
  alignas(8) std::array<uint32_t, 16> value;
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  size_t shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  uint32_t attribute_count;
};

// The part of cudaFuncAttributes that every release has.
struct FunctionAttributes {
  size_t shared_bytes, constant_bytes, local_bytes;
  int most_threads, registers, ptx_version, binary_version, cache_mode, dynamic_shared_limit,
      carveout;
  std::array<int, 6> cluster;
};

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.

KWITNESS_EXPORT void __cudaRegisterFunction(const void* fat_binary, const void* stub,
                                            const char* /*unused*/, const char* name) {
  kernels[stub] = {fat_binary, name};
}

KWITNESS_EXPORT Error __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared_bytes,
                                                  Handle stream) {
  return Serve([&](Runtime& runtime) {
    pushed.push_back({grid, block, shared_bytes, stream, runtime.host.Caller()});
  });
}

KWITNESS_EXPORT Error __cudaPopCallConfiguration(Dim3* grid, Dim3* block, size_t* shared_bytes,
                                                 Handle* stream) {
  return Serve([&](Runtime& runtime) {
    if (pushed.empty()) throw Refusal(runtime, findings::BadCall::kNoLaunchShape);
    *grid = pushed.back().grid;
    *block = pushed.back().block;
    *shared_bytes = pushed.back().shared_bytes;
    *stream = pushed.back().stream;
    popped_at = std::move(pushed.back().where);
    pushed.pop_back();
  });
}

// CUDA 13 launches by handle. Here a kernel's handle is its stub.
KWITNESS_EXPORT Error __cudaGetKernel(const void** handle, const void* stub) {
  *handle = stub;
  return kSuccess;
}

KWITNESS_EXPORT Error __cudaLaunchKernel(const void* handle, Dim3 grid, Dim3 block,
                                         void** arguments, size_t shared_bytes, Handle stream) {
  return Launch(handle, grid, block, arguments, shared_bytes, stream, false);
}
KWITNESS_ALIAS(__cudaLaunchKernel, _ptsz);

// NOLINTEND(bugprone-reserved-identifier)

KWITNESS_EXPORT Error cudaGetKernel(const void** handle, const void* stub) {
  return __cudaGetKernel(handle, stub);
}

KWITNESS_EXPORT Error cudaLaunchKernel(const void* stub, Dim3 grid, Dim3 block, void** arguments,
                                       size_t shared_bytes, Handle stream) {
  return Launch(stub, grid, block, arguments, shared_bytes, stream, false);
}
KWITNESS_ALIAS(cudaLaunchKernel, _ptsz);

KWITNESS_EXPORT Error cudaLaunchCooperativeKernel(const void* stub, Dim3 grid, Dim3 block,
                                                  void** arguments, size_t shared_bytes,
                                                  Handle stream) {
  return Launch(stub, grid, block, arguments, shared_bytes, stream, true);
}
KWITNESS_ALIAS(cudaLaunchCooperativeKernel, _ptsz);

KWITNESS_EXPORT Error cudaLaunchKernelExC(const LaunchConfig* config, const void* stub,
                                          void** arguments) {
  bool cooperative = false;
  for (const auto& [id, value] : std::span(config->attributes, config->attribute_count)) {
    if (id == LaunchAttribute::kCooperative) cooperative = value[0] != 0;
    if (id == LaunchAttribute::kClusterDimension && value[0] * value[1] * value[2] > 1) {
      return Serve([](Runtime&) {
        throw Unsupported("it launches clusters of blocks, which kwitness does not model");
      });
    }
  }
  return Launch(stub, config->grid, config->block, arguments, config->shared_bytes, config->stream,
                cooperative);
}
KWITNESS_ALIAS(cudaLaunchKernelExC, _ptsz);

KWITNESS_EXPORT Error cudaFuncGetAttributes(FunctionAttributes* attributes, const void* stub) {
  return Serve([&](Runtime& runtime) {
    const KernelLimits limits = LimitsOf(runtime, KernelAt(runtime, stub));
    *attributes = {.shared_bytes = static_cast<size_t>(limits.traits.static_shared_bytes),
                   .most_threads = static_cast<int>(limits.threads()),
                   .registers = 32,
                   .ptx_version = runtime.gpu.capability,
                   .binary_version = runtime.gpu.capability,
                   .dynamic_shared_limit = static_cast<int>(limits.dynamic_shared_bytes),
                   .carveout = -1};
  });
}

// Every attribute but one is a hint.
KWITNESS_EXPORT Error cudaFuncSetAttribute(const void* stub, int attribute, int value) {
  constexpr int kMaxDynamicSharedMemorySize = 8;
  Error error = kSuccess;
  Serve([&](Runtime& runtime) {
    RegisteredKernel& kernel = KernelAt(runtime, stub);
    if (attribute != kMaxDynamicSharedMemorySize) return;
    const int64_t most =
        runtime.gpu.shared_bytes_per_block() - LimitsOf(runtime, kernel).traits.static_shared_bytes;
    CompareWithLimit(runtime, runtime.host.Caller(), "opt-in", value, most);
    if (value >= 0 && value <= most) {
      kernel.dynamic_shared_limit = value;
      return;
    }
    error = SetLastError(
        findings::OptInTooLarge(runtime.host.Caller(), value, most, runtime.gpu.capability));
  });
  return error;
}

KWITNESS_EXPORT Error cudaFuncSetCacheConfig() { return kSuccess; }
KWITNESS_EXPORT Error cudaFuncSetSharedMemConfig() { return kSuccess; }

KWITNESS_EXPORT Error cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub,
                                                                    int threads,
                                                                    int64_t shared_bytes) {
  return Serve([&](Runtime& runtime) {
    const KernelLimits limits = LimitsOf(runtime, KernelAt(runtime, stub));
    const bool fits = threads <= limits.threads() && shared_bytes <= limits.dynamic_shared_bytes;
    *blocks =
        fits ? static_cast<int>(BlocksPerSm(
                   runtime.gpu, {threads, 0, limits.traits.static_shared_bytes + shared_bytes}))
             : 0;
  });
}

KWITNESS_EXPORT Error cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                             const void* stub,
                                                                             int threads,
                                                                             int64_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, stub, threads, shared_bytes);
}

}  // namespace kwitness::cuda
