// The launches that the GPU of --arch refuses.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "engine/core/gpu_model.h"
#include "engine/machine/ptx/module.h"

namespace kwitness::cuda {

inline constexpr Grid kLargestBlock = {1024, 1024, 64};

// What only ptxas can tell of a kernel.
struct KernelResources {
  int64_t registers = 0;
  int64_t barriers = 0;
  int64_t shared_bytes = 0;
  int64_t constant_bytes = 0;  // Of the whole file. ptxas may say so only if they are too many.
  bool ignores_setmaxnreg = false;  // ptxas has dropped it from some kernel of the file.
};

// By kernel, from what `ptxas -v` prints.
std::map<std::string, KernelResources> ParsePtxasReport(const std::string& report);

// What the host has asked for a kernel with cudaFuncSetAttribute.
struct KernelSettings {
  std::optional<int64_t> dynamic_shared_bytes;
  Grid cluster{};
  bool allows_large_clusters = false;
};

struct KernelLimits {
  const ptx::KernelTraits& traits;
  KernelResources resources;
  KernelSettings settings;

  int64_t threads() const {
    return std::min<int64_t>({traits.max_threads.value_or(kMostThreads), kMostThreads,
                              ThreadsThatFit(resources.registers)});
  }
  int64_t dynamic_shared_bytes() const {
    return settings.dynamic_shared_bytes.value_or(kDefaultSharedBytes - resources.shared_bytes);
  }
  BlockNeeds NeedsOf(int64_t block_threads, int64_t dynamic_shared) const {
    return {block_threads, resources.registers, resources.shared_bytes + dynamic_shared,
            resources.barriers};
  }
};

// The launch_error that CUDA would give, without its place. A grid that is merely too long on its
// second or third axis is left to the caller. `cluster` is all zeros if the launch names none.
std::optional<Finding> FindLaunchError(const GpuModel& gpu, const KernelLimits& kernel,
                                       const ptx::LaunchShape& shape, const Grid& cluster);

}  // namespace kwitness::cuda
