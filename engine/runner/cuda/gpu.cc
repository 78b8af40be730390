#include "engine/runner/cuda/gpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/core/input.h"

namespace kwitness::cuda {
namespace {

// From the CUDA C++ Programming Guide's technical specifications. A row holds up to the next.
constexpr auto kGpus = std::to_array<Gpu>({{50, 48, 64, 2048, 32},
                                           {52, 48, 96, 2048, 32},
                                           {53, 48, 64, 2048, 32},
                                           {61, 48, 96, 2048, 32},
                                           {62, 48, 64, 2048, 32},
                                           {70, 96, 96, 2048, 32},
                                           {75, 64, 64, 1024, 16},
                                           {80, 163, 164, 2048, 32},
                                           {86, 99, 100, 1536, 16},
                                           {87, 163, 164, 1536, 16},
                                           {88, 99, 100, 1536, 16},
                                           {89, 99, 100, 1536, 24},
                                           {90, 227, 228, 2048, 32},
                                           {110, 227, 228, 1536, 24},
                                           {120, 99, 100, 1536, 24}});

std::string ShapeText(const Grid& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

Finding LaunchError(std::string message, std::string fix = "") {
  return {.kind = Kind::kLaunchError,
          .message = std::move(message),
          .bug_class = "launch_limit",
          .fix = std::move(fix)};
}

std::optional<Finding> FindShapeError(const KernelLimits& kernel, const ptx::LaunchShape& shape) {
  if (std::ranges::min(shape.grid) == 0) {
    return LaunchError(
        fmt::format("the grid {} has no blocks, which CUDA refuses", ShapeText(shape.grid)),
        "round the count of blocks up, and return early if there is no work");
  }
  if (std::ranges::max(shape.grid) > INT32_MAX) {
    return LaunchError(fmt::format("the grid {} is larger than CUDA allows", ShapeText(shape.grid)),
                       "look for a size that is negative or has overflowed");
  }
  if (std::ranges::min(shape.block) == 0) {
    return LaunchError(
        fmt::format("the block {} has no threads, which CUDA refuses", ShapeText(shape.block)));
  }
  if (!std::ranges::equal(shape.block, kLargestBlock, std::less_equal())) {
    return LaunchError(fmt::format("the block {} is larger than CUDA's limit, {}",
                                   ShapeText(shape.block), ShapeText(kLargestBlock)),
                       "cap the block, and loop over the rest");
  }
  const int64_t threads = shape.block[0] * shape.block[1] * shape.block[2];
  if (threads <= kernel.threads()) return std::nullopt;
  return LaunchError(fmt::format(
      "the block has {} threads, where {} {}", threads,
      kernel.threads() < kMostThreads ? "the kernel's __launch_bounds__ allow" : "CUDA allows",
      kernel.threads()));
}

}  // namespace

Gpu GpuOf(int capability) {
  Gpu gpu = *std::prev(std::ranges::upper_bound(kGpus, capability, {}, &Gpu::capability));
  gpu.capability = capability;
  return gpu;
}

int64_t BlocksPerSm(const Gpu& gpu, int64_t threads, int64_t shared_bytes) {
  if (threads <= 0 || threads > kMostThreads || shared_bytes < 0) return 0;
  const int64_t taken = std::max<int64_t>(shared_bytes + gpu.reserved_shared_bytes(), 1);
  return std::min<int64_t>({gpu.blocks_per_sm, gpu.threads_per_sm / ((threads + 31) / 32 * 32),
                            (gpu.shared_kib_per_sm << 10) / taken});
}

std::optional<Finding> FindLaunchError(const Gpu& gpu, const KernelLimits& kernel,
                                       const ptx::LaunchShape& shape) {
  if (std::optional<Finding> error = FindShapeError(kernel, shape)) return error;

  const int64_t fixed = kernel.traits.static_shared_bytes;
  const auto dynamic = static_cast<uint64_t>(shape.dynamic_shared_bytes);
  if (fixed > kDefaultSharedBytes) {
    return LaunchError(
        fmt::format("the kernel has {} bytes of static shared memory, where CUDA allows {}", fixed,
                    kDefaultSharedBytes),
        "make it dynamic");
  }
  if (dynamic > static_cast<uint64_t>(kernel.dynamic_shared_bytes)) {
    const int64_t most = (gpu.shared_kib_per_block << 10) - fixed;
    return LaunchError(
        fmt::format(
            "the launch asks for {} bytes of dynamic shared memory, where this kernel may have {}",
            dynamic, kernel.dynamic_shared_bytes),
        kernel.dynamic_shared_bytes < most
            ? fmt::format(
                  "cudaFuncAttributeMaxDynamicSharedMemorySize can raise that to {} on sm_{}", most,
                  gpu.capability)
            : "");
  }
  if (!shape.cooperative) return std::nullopt;

  // A fixed grid that fits a real GPU is not held to the few SMs that a case may have.
  const int64_t room =
      Platform{}.sm_count * BlocksPerSm(gpu, shape.block[0] * shape.block[1] * shape.block[2],
                                        fixed + shape.dynamic_shared_bytes);
  if (shape.grid[0] * shape.grid[1] <= room / shape.grid[2]) return std::nullopt;
  return LaunchError(
      fmt::format("the cooperative grid {} has more blocks than the {} that can run at once",
                  ShapeText(shape.grid), room),
      "size the grid by cudaOccupancyMaxActiveBlocksPerMultiprocessor");
}

}  // namespace kwitness::cuda
