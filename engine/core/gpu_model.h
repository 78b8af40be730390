// The GPU that --arch stands for, and how many blocks it runs at once. Python reads the same table,
// through kw_describe_gpu.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace kwitness::inline core {

// These are the same on every GPU.
inline constexpr int kMostThreads = 1024;  // In a block.
inline constexpr int kRegistersPerSm = 64 << 10;
inline constexpr int kConstantBytes = 64 << 10;
inline constexpr int kDefaultSharedBytes = 48 << 10;  // A kernel gets more only by opting in.

// These limit no launch, and are an H100's.
inline constexpr int64_t kDeviceBytes = int64_t{80} << 30;
inline constexpr int kL2CacheBytes = 50 << 20;

struct GpuModel {
  int capability = 0;
  int sm_count = 0;
  int threads_per_sm = 0;
  int blocks_per_sm = 0;
  int shared_kib_per_sm = 0;

  constexpr int shared_bytes_per_sm() const { return shared_kib_per_sm << 10; }
  // What the system takes of an SM's shared memory for each block.
  constexpr int reserved_shared_bytes() const { return capability >= 80 ? 1024 : 0; }
  // For a kernel that opts in.
  constexpr int shared_bytes_per_block() const {
    return capability >= 70 ? shared_bytes_per_sm() - reserved_shared_bytes() : kDefaultSharedBytes;
  }
  constexpr bool has_clusters() const { return capability >= 90; }
};

// The limits are those of libcu++'s cuda/__device/arch_traits.h and of ptxas. The SM count is that
// of the GPU beside it. A row holds up to the next.
inline constexpr auto kGpuModels = std::to_array<GpuModel>({
    {50, 5, 2048, 32, 64},      // Tesla M10
    {52, 24, 2048, 32, 96},     // Tesla M40
    {53, 2, 2048, 32, 64},      // Jetson TX1
    {60, 56, 2048, 32, 64},     // P100
    {61, 30, 2048, 32, 96},     // P40
    {62, 2, 2048, 32, 64},      // Jetson TX2
    {70, 80, 2048, 32, 96},     // V100
    {72, 8, 2048, 32, 96},      // Jetson AGX Xavier
    {75, 40, 1024, 16, 64},     // T4
    {80, 108, 2048, 32, 164},   // A100
    {86, 84, 1536, 16, 100},    // A40
    {87, 16, 1536, 16, 164},    // Jetson AGX Orin
    {88, 12, 1536, 16, 100},    // T239
    {89, 142, 1536, 24, 100},   // L40S
    {90, 132, 2048, 32, 228},   // H100 SXM and H200
    {100, 148, 2048, 32, 228},  // B200
    {103, 160, 2048, 32, 228},  // B300
    {107, 224, 1024, 16, 228},  // Rubin
    {110, 20, 1536, 24, 228},   // Jetson Thor
    {120, 188, 1536, 24, 100},  // RTX PRO 6000
    {121, 48, 1536, 24, 100},   // DGX Spark
});

constexpr GpuModel GpuModelOf(int capability) {
  GpuModel gpu = kGpuModels[0];
  for (const GpuModel& row : kGpuModels) {
    if (row.capability <= capability) gpu = row;
  }
  gpu.capability = capability;
  return gpu;
}

// What one block takes of an SM.
struct BlockNeeds {
  int64_t threads = 0;
  int64_t registers = 0;     // For each thread. 0 if ptxas has not counted them.
  int64_t shared_bytes = 0;  // Static and dynamic.
  int64_t barriers = 0;
};

// The rest follows the toolkit's cuda_occupancy.h.

// How many threads with this many registers an SM holds. A warp gets registers in units of 256,
// all from one quarter of the SM.
constexpr int64_t ThreadsThatFit(int64_t registers) {
  const int64_t per_warp = (std::max<int64_t>(registers, 1) + 7) / 8 * 256;
  return kRegistersPerSm / 4 / per_warp * 4 * 32;
}

// 0 for a block that the GPU cannot run.
constexpr int64_t BlocksPerSm(const GpuModel& gpu, const BlockNeeds& block) {
  if (block.threads <= 0 || block.threads > kMostThreads || block.shared_bytes < 0 ||
      block.shared_bytes > gpu.shared_bytes_per_block()) {
    return 0;
  }
  const auto round_up = [](int64_t count, int64_t unit) {
    return (std::max<int64_t>(count, 1) + unit - 1) / unit * unit;
  };
  const int64_t threads = round_up(block.threads, 32);
  const int64_t shared =
      round_up(block.shared_bytes + gpu.reserved_shared_bytes(), gpu.capability >= 80 ? 128 : 256);
  const int64_t barriers =
      gpu.blocks_per_sm == 32 || gpu.capability < 80 ? 2 * gpu.blocks_per_sm : gpu.blocks_per_sm;
  return std::min<int64_t>(
      {gpu.blocks_per_sm, gpu.threads_per_sm / threads, ThreadsThatFit(block.registers) / threads,
       gpu.shared_bytes_per_sm() / shared, barriers / std::max<int64_t>(block.barriers, 1)});
}

// On the whole GPU, whatever SM count a case shows its launcher: a grid that fits the real GPU is
// no bug.
constexpr int64_t ResidentBlocks(const GpuModel& gpu, const BlockNeeds& block) {
  return gpu.sm_count * BlocksPerSm(gpu, block);
}

}  // namespace kwitness::inline core
