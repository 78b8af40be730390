// The runtime's calls that register, describe and launch kernels.

#include <algorithm>
#include <cstring>
#include <set>

#include "engine/core/errors.h"
#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/cuda_runtime/host_overflow.h"
#include "engine/runner/cuda_runtime/last_error.h"

namespace kwitness::cuda {
namespace {

constexpr uint64_t kLaunchWork = 3000;

std::map<const void*, RegisteredKernel> kernels;  // By their host stubs.
// The address of an entry is the stub of a kernel that has no other.
std::set<std::pair<const void*, std::string>> kernel_handles;

// Counting registers may take a run of ptxas, and most launches fit with any number.
KernelLimits LimitsOf(Runtime& runtime, const RegisteredKernel& kernel,
                      bool counts_registers = true) {
  const ptx::KernelTraits& traits = runtime.ModuleOf(kernel.module).Traits(kernel.name);
  const auto measured = runtime.build.kernels.find(kernel.name);
  if (measured != runtime.build.kernels.end()) return {traits, measured->second, kernel.settings};
  if (LoadedCode* loaded = runtime.modules.Find(kernel.module);
      loaded != nullptr && counts_registers) {
    return {traits, runtime.modules.Measure(*loaded, kernel.name), kernel.settings};
  }
  return {traits, {.shared_bytes = traits.static_shared_bytes}, kernel.settings};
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
void UseDeviceAddresses(Runtime& runtime, Bytes& parameter) {
  for (size_t at = 0; at + sizeof(Address) <= parameter.size(); at += sizeof(Address)) {
    Address word = 0;
    std::memcpy(&word, &parameter[at], sizeof word);
    if (runtime.heap.SpaceOf(word) == Space::kDevice) word = runtime.device.memory().FromHost(word);
    std::memcpy(&parameter[at], &word, sizeof word);
  }
}

bool PointsToPinnedMemory(Runtime& runtime, const Bytes& parameter) {
  for (size_t at = 0; at + sizeof(Address) <= parameter.size(); at += sizeof(Address)) {
    Address word = 0;
    std::memcpy(&word, &parameter[at], sizeof word);
    const Space space = runtime.heap.SpaceOf(word);
    if (space == Space::kPinned || space == Space::kRegistered) return true;
  }
  return false;
}

// False if the case leaves its launches out.
bool RunKernel(Runtime& runtime, const KernelLaunch& launch, Handle stream) {
  const RegisteredKernel& kernel = KernelAt(runtime, launch.stub);
  ptx::Module& module = runtime.ModuleOf(kernel.module);
  std::vector<Bytes> arguments = launch.arguments;
  std::vector<const void*> pointers;
  for (Bytes& argument : arguments) {
    if (runtime.host.passes_host_addresses()) UseDeviceAddresses(runtime, argument);
    pointers.push_back(argument.data());
  }
  if (!runtime.device.run().BeginLaunch(launch.shape.grid, launch.where, kLaunchWork)) return false;
  runtime.streams->races.BeginKernel(
      stream, launch.where, {module.Traits(kernel.name).may_signal_host, launch.may_overlap});
  if (runtime.watch) runtime.watch->BeginLaunch(launch);
  try {
    module.Launch(kernel.name, launch.shape, pointers.data());
  } catch (const Fault& fault) {
    // The host stands still while a kernel runs, so it cannot set a flag that the kernel waits for.
    if (fault.finding.kind == Kind::kDeadlock && fault.finding.cause == Cause::kUnknown &&
        std::ranges::any_of(arguments, std::bind_front(PointsToPinnedMemory, std::ref(runtime)))) {
      throw Unsupported("a kernel may be waiting for the host, which kwitness does not model");
    }
    throw;
  }
  return true;
}

KernelLaunch Configure(Runtime& runtime, const LaunchRequest& request,
                       const SourceLocation& where) {
  constexpr int64_t kMostRegisters = 255;
  const int64_t asked_threads = int64_t{request.block.x} * request.block.y * request.block.z;
  const KernelLimits limits =
      LimitsOf(runtime, KernelAt(runtime, request.stub),
               request.cooperative || asked_threads > ThreadsThatFit(kMostRegisters));
  // Other compilers ask for a block by the same directive, and their launches give it.
  if (limits.traits.has_block_size && asked_threads != limits.traits.max_threads)
    throw Unsupported("a kernel has __block_size__, which kwitness does not model");
  ptx::LaunchShape shape = {request.grid.ToGrid(), request.block.ToGrid(),
                            static_cast<int64_t>(request.shared_bytes), request.cooperative};
  if (runtime.device.machine().settings().huge) RequirePositiveGrid(shape.grid, where);
  // Each factor is capped, since the block has not been checked yet.
  int64_t threads = 1;
  for (const int64_t extent : shape.block) threads *= std::min<int64_t>(extent, 2 * kMostThreads);
  const int64_t shared_bytes = std::min<size_t>(request.shared_bytes, INT32_MAX);
  shape.resident_blocks = ResidentBlocks(runtime.gpu, limits.NeedsOf(threads, shared_bytes));
  shape.cluster = request.cluster != Grid{} ? request.cluster : limits.settings.cluster;
  if (!limits.resources.ignores_setmaxnreg) shape.registers = limits.resources.registers;

  CompareWithLimit(runtime, where, "shared memory", shape.dynamic_shared_bytes,
                   limits.dynamic_shared_bytes());
  if (limits.threads() < limits.traits.max_threads.value_or(kMostThreads)) {
    CompareWithLimit(runtime, where, "registers", threads, limits.threads());
  }
  KernelLaunch launch = {request.stub, shape, where, request.may_overlap};
  for (void** argument = request.arguments; const size_t size : limits.traits.parameter_sizes) {
    const auto* first = static_cast<const std::byte*>(*argument++);
    launch.arguments.emplace_back(first, first + size);
  }
  launch.cluster = request.cluster;
  if (auto error = FindLaunchError(runtime.gpu, limits, shape, request.cluster)) {
    if (runtime.watch) runtime.watch->BeginLaunch(launch);
    throw Fault(findings::AtLaunch(*std::move(error), where));
  }
  return launch;
}

Error Launch(const LaunchRequest& request, Handle stream) {
  return Serve([&](Runtime& runtime) {
    Operation operation = LaunchOf(runtime, request);
    if (!runtime.device.run().reply().stop) Submit(runtime, stream, std::move(operation));
  });
}

}  // namespace

struct LaunchAttribute {
  enum Id : int { kCooperative = 2, kClusterDimension = 4, kProgrammaticSerialization = 6 };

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

RegisteredKernel& KernelAt(Runtime& runtime, const void* stub) {
  const auto found = kernels.find(stub);
  if (found == kernels.end()) throw Refusal(runtime, findings::BadCall::kNotAKernel);
  return found->second;
}

const void* HandleOfKernel(const void* module, const std::string& name) {
  const void* handle = &*kernel_handles.emplace(module, name).first;
  kernels.try_emplace(handle, RegisteredKernel{module, name});
  return handle;
}

void ForgetKernels(const void* module) {
  std::erase_if(kernels, [&](const auto& kernel) { return kernel.second.module == module; });
}

Operation LaunchOf(Runtime& runtime, const LaunchRequest& request) {
  // The stub's own lines are the kernel's, so the launch is placed where it was configured.
  std::optional<SourceLocation>& popped_at = runtime.ThisThread().popped_at;
  const SourceLocation where = popped_at ? *std::exchange(popped_at, {}) : runtime.host.Caller();
  Operation operation = {Operation::Type::kKernel};
  runtime.device.Interpret([&] { operation.launch = Configure(runtime, request, where); });
  if (runtime.watch) runtime.watch->EndLaunch();
  return operation;
}

void Operation::Run(Runtime& runtime, Handle stream) const {
  if (type == Type::kKernel) {
    bool has_run = false;
    runtime.device.Interpret([&] { has_run = RunKernel(runtime, launch, stream); });
    // A race with another stream is not in this launch alone.
    if (runtime.watch) runtime.watch->EndLaunch();
    if (has_run) runtime.device.Interpret([&] { runtime.streams->races.End(); });
  }
  if (step) step(runtime, stream);
}

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.

KWITNESS_EXPORT void __cudaRegisterFunction(const void* fat_binary, const void* stub,
                                            const char* /*unused*/, const char* name) {
  const auto lock = LockCalls();
  kernels[stub] = {fat_binary, name};
}

KWITNESS_EXPORT Error __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t shared_bytes,
                                                  Handle stream) {
  return Serve([&](Runtime& runtime) {
    // A stream that may not be used is reported at this line, if it is known which one 0 is.
    if (stream != 0 || runtime.build.has_per_thread_stream) runtime.StreamFor(stream);
    runtime.ThisThread().pushed.push_back(
        {grid, block, shared_bytes, stream, runtime.host.Caller()});
  });
}

KWITNESS_EXPORT Error __cudaPopCallConfiguration(Dim3* grid, Dim3* block, size_t* shared_bytes,
                                                 Handle* stream) {
  return Serve([&](Runtime& runtime) {
    std::vector<HostThread::Configuration>& pushed = runtime.ThisThread().pushed;
    if (pushed.empty()) throw Refusal(runtime, findings::BadCall::kNoLaunchShape);
    *grid = pushed.back().grid;
    *block = pushed.back().block;
    *shared_bytes = pushed.back().shared_bytes;
    *stream = pushed.back().stream;
    runtime.ThisThread().popped_at = std::move(pushed.back().where);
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
  return Launch({handle, grid, block, arguments, shared_bytes}, stream);
}
KWITNESS_ALIAS(__cudaLaunchKernel, _ptsz);

// NOLINTEND(bugprone-reserved-identifier)

KWITNESS_EXPORT Error cudaGetKernel(const void** handle, const void* stub) {
  return __cudaGetKernel(handle, stub);
}

KWITNESS_EXPORT Error cudaLaunchKernel(const void* stub, Dim3 grid, Dim3 block, void** arguments,
                                       size_t shared_bytes, Handle stream) {
  return Launch({stub, grid, block, arguments, shared_bytes}, stream);
}
KWITNESS_ALIAS(cudaLaunchKernel, _ptsz);

KWITNESS_EXPORT Error cudaLaunchCooperativeKernel(const void* stub, Dim3 grid, Dim3 block,
                                                  void** arguments, size_t shared_bytes,
                                                  Handle stream) {
  return Launch({stub, grid, block, arguments, shared_bytes, true}, stream);
}
KWITNESS_ALIAS(cudaLaunchCooperativeKernel, _ptsz);

KWITNESS_EXPORT Error cudaLaunchKernelExC(const LaunchConfig* config, const void* stub,
                                          void** arguments) {
  LaunchRequest request = {stub, config->grid, config->block, arguments, config->shared_bytes};
  for (const auto& [id, value] : std::span(config->attributes, config->attribute_count)) {
    if (id == LaunchAttribute::kCooperative) request.cooperative = value[0] != 0;
    if (id == LaunchAttribute::kProgrammaticSerialization) request.may_overlap = value[0] != 0;
    if (id == LaunchAttribute::kClusterDimension) request.cluster = {value[0], value[1], value[2]};
  }
  return Launch(request, config->stream);
}
KWITNESS_ALIAS(cudaLaunchKernelExC, _ptsz);

KWITNESS_EXPORT Error cudaFuncGetAttributes(FunctionAttributes* attributes, const void* stub) {
  return Serve([&](Runtime& runtime) {
    const RegisteredKernel& kernel = KernelAt(runtime, stub);
    const KernelLimits limits = LimitsOf(runtime, kernel);
    // CUB's host code picks its tile sizes by this, to match those in the kernel.
    const LoadedCode* loaded = runtime.modules.Find(kernel.module);
    const int ptx_version = loaded == nullptr ? runtime.gpu.capability : TargetOf(loaded->code.ptx);
    *attributes = {.shared_bytes = static_cast<size_t>(limits.resources.shared_bytes),
                   .most_threads = static_cast<int>(limits.threads()),
                   .registers = static_cast<int>(limits.resources.registers),
                   .ptx_version = ptx_version,
                   .binary_version = runtime.gpu.capability,
                   .dynamic_shared_limit = static_cast<int>(limits.dynamic_shared_bytes()),
                   .carveout = -1};
  });
}

// The other attributes are hints.
KWITNESS_EXPORT Error cudaFuncSetAttribute(const void* stub, int attribute, int value) {
  enum : int { kDynamicShared = 8, kClusterWidth = 11, kClusterDepth = 13, kLargeClusters = 14 };
  Error error = kSuccess;
  Serve([&](Runtime& runtime) {
    RegisteredKernel& kernel = KernelAt(runtime, stub);
    if (attribute >= kClusterWidth && attribute <= kClusterDepth)
      kernel.settings.cluster[attribute - kClusterWidth] = value;
    if (attribute == kLargeClusters) kernel.settings.allows_large_clusters = value != 0;
    if (attribute != kDynamicShared) return;
    const int64_t most =
        runtime.gpu.shared_bytes_per_block() -
        LimitsOf(runtime, kernel, /*counts_registers=*/false).resources.shared_bytes;
    CompareWithLimit(runtime, runtime.host.Caller(), "opt-in", value, most);
    if (value >= 0 && value <= most) {
      kernel.settings.dynamic_shared_bytes = value;
      return;
    }
    error = SetLastError(kInvalidValue, findings::OptInTooLarge(runtime.host.Caller(), value, most,
                                                                runtime.gpu.capability));
  });
  return error;
}

KWITNESS_EXPORT Error cudaFuncGetName(const char** name, const void* stub) {
  return Serve([&](Runtime& runtime) { *name = KernelAt(runtime, stub).name.c_str(); });
}

KWITNESS_EXPORT Error cudaFuncSetCacheConfig() { return kSuccess; }
KWITNESS_EXPORT Error cudaFuncSetSharedMemConfig() { return kSuccess; }

KWITNESS_EXPORT Error cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub,
                                                                    int threads,
                                                                    int64_t shared_bytes) {
  return Serve([&](Runtime& runtime) {
    const KernelLimits limits = LimitsOf(runtime, KernelAt(runtime, stub));
    const bool fits = threads <= limits.threads() && shared_bytes <= limits.dynamic_shared_bytes();
    *blocks =
        fits ? static_cast<int>(BlocksPerSm(runtime.gpu, limits.NeedsOf(threads, shared_bytes)))
             : 0;
  });
}

KWITNESS_EXPORT Error cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                             const void* stub,
                                                                             int threads,
                                                                             int64_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, stub, threads, shared_bytes);
}

// Each SM counts, though on a GPU a cluster must also fit one of its groups of SMs.
KWITNESS_EXPORT Error cudaOccupancyMaxActiveClusters(int* clusters, const void* stub,
                                                     const LaunchConfig* config) {
  return Serve([&](Runtime& runtime) {
    const KernelLimits limits = LimitsOf(runtime, KernelAt(runtime, stub));
    Grid cluster = limits.traits.cluster.value_or(limits.settings.cluster);
    for (const auto& [id, value] : std::span(config->attributes, config->attribute_count)) {
      if (id == LaunchAttribute::kClusterDimension) cluster = {value[0], value[1], value[2]};
    }
    const auto count = [](const Grid& shape) {
      int64_t product = 1;
      for (const int64_t extent : shape)
        product *= std::clamp<int64_t>(extent, 1, 2 * kMostThreads);
      return product;
    };
    const int64_t blocks = BlocksPerSm(
        runtime.gpu,
        limits.NeedsOf(count(config->block.ToGrid()), static_cast<int64_t>(config->shared_bytes)));
    // No GPU has too few SMs for one cluster.
    const int64_t sms = std::max<int64_t>(runtime.ReadSmCount(), count(cluster));
    *clusters = static_cast<int>(blocks * sms / count(cluster));
  });
}

KWITNESS_EXPORT Error cudaOccupancyMaxPotentialClusterSize(int* size, const void* stub) {
  return Serve([&](Runtime& runtime) {
    const KernelLimits limits = LimitsOf(runtime, KernelAt(runtime, stub));
    const int64_t most = limits.settings.allows_large_clusters ? 16 : 8;
    *size = static_cast<int>(std::min(most, limits.traits.max_cluster_blocks.value_or(most)));
  });
}

}  // namespace kwitness::cuda
