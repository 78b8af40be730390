#include "engine/runner/cuda_runtime/device_facts.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/runner/cuda_runtime/launch_limits.h"

namespace kwitness::cuda {
namespace {

constexpr int kLastAttribute = 147;

// The members of cudaDeviceProp after totalGlobalMem, each as the attribute that it holds.
// clang-format off
constexpr int kPropertyAttributes[] = {
    8, 12, 10, 11, 1, 2, 3, 4, 5, 6, 7, 13, 9, 75, 76, 14, 51, 15, 16, 17, 18, 19, 20,
    // The sizes of textures and surfaces.
    21, 77, 69, 22, 23, 73, 74, 70, 71, 72, 45, 46, 24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29,
    53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 30,
    31, 32, 33, 34, 50, 35, 40, 41, 36, 37, 38, 108, 39, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88,
    89, 90, 91, 95, 96, 97, 100, 101, 106, 109, 111, 99, 112, 113, 114, 115, 116, 117, 118, 119, 121,
    125, 120, 129};
// clang-format on
constexpr int kPropertiesOfSizeType[] = {8, 9, 11, 14, 30, 51, 81, 97, 111};
constexpr int kPropertiesGoneIn13[] = {13, 15, 17, 20, 36, 69, 87, 96};

}  // namespace

// Those that limit no launch are an H100's. What the stand-in lacks, such as textures, virtual
// memory and sharing between processes, is 0.
std::optional<int> DeviceAttribute(const GpuModel& gpu, int attribute) {
  const std::pair<int, int64_t> values[] = {
      {1, kMostThreads},                   // MaxThreadsPerBlock
      {2, kLargestBlock[0]},               // MaxBlockDimX
      {3, kLargestBlock[1]},               // MaxBlockDimY
      {4, kLargestBlock[2]},               // MaxBlockDimZ
      {5, INT32_MAX},                      // MaxGridDimX
      {6, 65535},                          // MaxGridDimY
      {7, 65535},                          // MaxGridDimZ
      {8, kDefaultSharedBytes},            // MaxSharedMemoryPerBlock
      {9, kConstantBytes},                 // TotalConstantMemory
      {10, 32},                            // WarpSize
      {11, INT32_MAX},                     // MaxPitch
      {12, kRegistersPerSm},               // MaxRegistersPerBlock
      {13, 1'980'000},                     // ClockRate
      {14, 512},                           // TextureAlignment
      {15, 1},                             // GpuOverlap
      {19, 1},                             // CanMapHostMemory
      {30, 512},                           // SurfaceAlignment
      {31, 1},                             // ConcurrentKernels
      {32, 1},                             // EccEnabled
      {33, 1},                             // PciBusId
      {36, 2'619'000},                     // MemoryClockRate
      {37, 5120},                          // GlobalMemoryBusWidth
      {38, kL2CacheBytes},                 // L2CacheSize
      {39, gpu.threads_per_sm},            // MaxThreadsPerMultiProcessor
      {40, 3},                             // AsyncEngineCount
      {41, 1},                             // UnifiedAddressing
      {51, 32},                            // TexturePitchAlignment
      {75, gpu.capability / 10},           // ComputeCapabilityMajor
      {76, gpu.capability % 10},           // ComputeCapabilityMinor
      {78, 1},                             // StreamPrioritiesSupported
      {79, 1},                             // GlobalL1CacheSupported
      {80, 1},                             // LocalL1CacheSupported
      {81, gpu.shared_bytes_per_sm()},     // MaxSharedMemoryPerMultiprocessor
      {82, kRegistersPerSm},               // MaxRegistersPerMultiprocessor
      {83, 1},                             // ManagedMemory
      {87, 2},                             // SingleToDoublePrecisionPerfRatio
      {89, 1},                             // ConcurrentManagedAccess
      {90, 1},                             // ComputePreemptionSupported
      {91, 1},                             // CanUseHostPointerForRegisteredMem
      {95, 1},                             // CooperativeLaunch
      {97, gpu.shared_bytes_per_block()},  // MaxSharedMemoryPerBlockOptin
      {99, 1},                             // HostRegisterSupported
      {106, gpu.blocks_per_sm},            // MaxBlocksPerMultiprocessor
      {111, gpu.reserved_shared_bytes()},  // ReservedSharedMemoryPerBlock
      {115, 1},                            // MemoryPoolsSupported
      {120, gpu.has_clusters() ? 1 : 0},   // ClusterLaunch
      {126, gpu.has_clusters() ? 4 : 1},   // MemSyncDomainCount
      {127, gpu.has_clusters() ? 1 : 0},   // TensorMapAccessSupported
      {131, -1},                           // NumaId
  };
  if (attribute < 1 || attribute > kLastAttribute || attribute == kMultiProcessorCount) {
    return std::nullopt;
  }
  const auto* found = std::ranges::find(values, attribute, &std::pair<int, int64_t>::first);
  return found == std::end(values) ? 0 : static_cast<int>(found->second);
}

void WriteDeviceProperties(std::byte* properties, int toolkit,
                           const std::function<int(int attribute)>& value_of) {
  constexpr size_t kUuidAt = 256;
  constexpr size_t kTotalMemoryAt = 288;
  std::memset(properties, 0, toolkit >= 13000 ? 1008 : 1032);
  std::memcpy(properties, kDeviceName, std::strlen(kDeviceName) + 1);
  kDeviceUuid.copy(reinterpret_cast<char*>(properties + kUuidAt), kDeviceUuid.size());
  size_t at = kTotalMemoryAt;
  const auto append = [&](auto value) {
    at = (at + sizeof value - 1) / sizeof value * sizeof value;
    std::memcpy(properties + at, &value, sizeof value);
    at += sizeof value;
  };
  append(kDeviceBytes);
  for (const int attribute : kPropertyAttributes) {
    if (toolkit >= 13000 && std::ranges::count(kPropertiesGoneIn13, attribute) > 0) continue;
    if (std::ranges::count(kPropertiesOfSizeType, attribute) > 0) {
      append(static_cast<size_t>(value_of(attribute)));
    } else {
      append(value_of(attribute));
    }
  }
}

}  // namespace kwitness::cuda
