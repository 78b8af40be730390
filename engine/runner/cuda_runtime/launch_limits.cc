#include "engine/runner/cuda_runtime/launch_limits.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "engine/core/findings/launches.h"

namespace kwitness::cuda {
namespace {

constexpr int64_t kPortableClusterBlocks = 8;
constexpr int64_t kMostClusterBlocks = 16;

int64_t Product(const Grid& shape) { return shape[0] * shape[1] * shape[2]; }

// 12 for " registers" in "Used 12 registers, used 1 barriers". 0 if the unit is not there.
int64_t NumberBefore(const std::string& line, const char* unit) {
  const size_t end = line.find(unit);
  if (end == std::string::npos || end == 0) return 0;
  return std::strtoll(&line[line.find_last_of(" (", end - 1) + 1], nullptr, 0);
}

std::optional<Finding> FindShapeError(const KernelLimits& kernel, const ptx::LaunchShape& shape) {
  if (std::ranges::min(shape.grid) == 0) return findings::EmptyGrid(shape.grid);
  if (std::ranges::max(shape.grid) > INT32_MAX) return findings::GridTooLarge(shape.grid);
  if (std::ranges::min(shape.block) == 0) return findings::EmptyBlock(shape.block);
  if (!std::ranges::equal(shape.block, kLargestBlock, std::less_equal())) {
    return findings::BlockTooLarge(shape.block, kLargestBlock);
  }
  const int64_t threads = Product(shape.block);
  const int64_t bound = kernel.traits.max_threads.value_or(kMostThreads);
  if (threads > bound) return findings::TooManyThreads(threads, bound, bound < kMostThreads);
  if (threads <= kernel.threads()) return std::nullopt;
  return findings::TooManyRegisters(threads, kernel.resources.registers, kernel.threads());
}

std::optional<Finding> FindMemoryError(const GpuModel& gpu, const KernelLimits& kernel,
                                       uint64_t dynamic) {
  const int64_t constant = kernel.resources.constant_bytes;
  const int64_t fixed = kernel.resources.shared_bytes;
  if (constant > kConstantBytes) return findings::TooMuchConstantData(constant, kConstantBytes);
  if (fixed > kDefaultSharedBytes) return findings::TooMuchStaticShared(fixed, kDefaultSharedBytes);
  if (dynamic <= static_cast<uint64_t>(kernel.dynamic_shared_bytes())) return std::nullopt;
  return findings::TooMuchDynamicShared(dynamic, kernel.dynamic_shared_bytes(),
                                        gpu.shared_bytes_per_block() - fixed, gpu.capability);
}

std::optional<Finding> FindClusterError(const GpuModel& gpu, const KernelLimits& kernel,
                                        const Grid& grid, const Grid& asked) {
  const Grid own = kernel.traits.cluster.value_or(kernel.settings.cluster);
  if (own != Grid{} && asked != Grid{} && own != asked) return findings::OtherCluster(asked, own);
  const Grid& cluster = asked != Grid{} ? asked : own;
  if (cluster == Grid{}) {
    return kernel.traits.needs_cluster ? std::optional(findings::NoCluster()) : std::nullopt;
  }
  int64_t most =
      kernel.settings.allows_large_clusters ? kMostClusterBlocks : kPortableClusterBlocks;
  most = gpu.has_clusters() ? std::min(most, kernel.traits.max_cluster_blocks.value_or(most)) : 1;
  if (std::ranges::max(cluster) > most || Product(cluster) > most) {
    return findings::ClusterTooLarge(cluster, most);
  }
  const auto divides = [](int64_t part, int64_t whole) { return part > 0 && whole % part == 0; };
  if (std::ranges::equal(cluster, grid, divides)) return std::nullopt;
  return findings::GridSplitsCluster(grid, cluster);
}

}  // namespace

std::map<std::string, KernelResources> ParsePtxasReport(const std::string& report) {
  std::map<std::string, KernelResources> kernels;
  std::string kernel;
  int64_t constant_bytes = 0;
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);) {
    const auto has = [&](const char* words) { return line.find(words) != std::string::npos; };
    if (has("Compiling entry function '")) {
      const size_t begin = line.find('\'') + 1;
      kernel = line.substr(begin, line.find('\'', begin) - begin);
    } else if (has("too much global constant data")) {
      constant_bytes = NumberBefore(line, " bytes,");
    } else if (has(": Used ")) {
      kernels[kernel] = {NumberBefore(line, " registers"), NumberBefore(line, " barriers"),
                         NumberBefore(line, " bytes smem")};
    }
  }
  for (auto& [name, resources] : kernels) {
    resources.constant_bytes = constant_bytes;
    resources.ignores_setmaxnreg = report.find("setmaxnreg") != std::string::npos;
  }
  return kernels;
}

std::optional<Finding> FindLaunchError(const GpuModel& gpu, const KernelLimits& kernel,
                                       const ptx::LaunchShape& shape, const Grid& cluster) {
  if (auto error = FindShapeError(kernel, shape)) return error;
  if (auto error = FindMemoryError(gpu, kernel, shape.dynamic_shared_bytes)) return error;
  if (auto error = FindClusterError(gpu, kernel, shape.grid, cluster)) return error;
  if (!shape.cooperative ||
      shape.grid[0] * shape.grid[1] <= shape.resident_blocks / shape.grid[2]) {
    return std::nullopt;
  }
  return findings::CooperativeGridTooLarge(shape.grid, shape.resident_blocks);
}

}  // namespace kwitness::cuda
