// The GPU that --arch stands for, and the launches that it refuses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/core/gpu_model.h"
#include "engine/machine/ptx/module.h"

namespace kwitness::cuda {

inline constexpr Grid kLargestBlock = {1024, 1024, 64};

// A kernel, and what the host has asked for it.
struct KernelLimits {
  const ptx::KernelTraits& traits;
  int64_t dynamic_shared_bytes = 0;

  int64_t threads() const {
    return std::min<int64_t>(traits.max_threads.value_or(kMostThreads), kMostThreads);
  }
};

// The launch_error that CUDA would give, without its place. A grid that is merely too long on its
// second or third axis is left to the caller.
std::optional<Finding> FindLaunchError(const GpuModel& gpu, const KernelLimits& kernel,
                                       const ptx::LaunchShape& shape);

}  // namespace kwitness::cuda
