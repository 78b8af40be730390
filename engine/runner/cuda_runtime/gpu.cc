#include "engine/runner/cuda_runtime/gpu.h"

#include <algorithm>
#include <array>

#include "engine/core/findings/launches.h"
#include "engine/core/input.h"

namespace kwitness::cuda {
namespace {

std::optional<Finding> FindShapeError(const KernelLimits& kernel, const ptx::LaunchShape& shape) {
  if (std::ranges::min(shape.grid) == 0) return findings::EmptyGrid(shape.grid);
  if (std::ranges::max(shape.grid) > INT32_MAX) return findings::GridTooLarge(shape.grid);
  if (std::ranges::min(shape.block) == 0) return findings::EmptyBlock(shape.block);
  if (!std::ranges::equal(shape.block, kLargestBlock, std::less_equal())) {
    return findings::BlockTooLarge(shape.block, kLargestBlock);
  }
  const int64_t threads = shape.block[0] * shape.block[1] * shape.block[2];
  if (threads <= kernel.threads()) return std::nullopt;
  return findings::TooManyThreads(threads, kernel.threads(), kernel.threads() < kMostThreads);
}

}  // namespace

std::optional<Finding> FindLaunchError(const GpuModel& gpu, const KernelLimits& kernel,
                                       const ptx::LaunchShape& shape) {
  if (std::optional<Finding> error = FindShapeError(kernel, shape)) return error;

  const int64_t fixed = kernel.traits.static_shared_bytes;
  const auto dynamic = static_cast<uint64_t>(shape.dynamic_shared_bytes);
  if (fixed > kDefaultSharedBytes) return findings::TooMuchStaticShared(fixed, kDefaultSharedBytes);
  if (dynamic > static_cast<uint64_t>(kernel.dynamic_shared_bytes)) {
    const int64_t most = gpu.shared_bytes_per_block() - fixed;
    return findings::TooMuchDynamicShared(dynamic, kernel.dynamic_shared_bytes, most,
                                          gpu.capability);
  }
  if (!shape.cooperative) return std::nullopt;

  const int64_t room = ResidentBlocks(gpu, {shape.block[0] * shape.block[1] * shape.block[2], 0,
                                            fixed + shape.dynamic_shared_bytes});
  if (shape.grid[0] * shape.grid[1] <= room / shape.grid[2]) return std::nullopt;
  return findings::CooperativeGridTooLarge(shape.grid, room);
}

}  // namespace kwitness::cuda
