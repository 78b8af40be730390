// The runtime's calls that describe the device, and its errors. There is one device.
#include <fmt/core.h>

#include "engine/core/errors.h"
#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {
namespace {

constexpr int kMultiProcessorCount = 16;

// By cudaDeviceAttr. Those that do not limit a launch are an H100's.
std::map<int, int> AttributesOf(const GpuModel& gpu) {
  return {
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
      {17, 0},                             // KernelExecTimeout
      {18, 0},                             // Integrated
      {19, 1},                             // CanMapHostMemory
      {20, 0},                             // ComputeMode
      {31, 1},                             // ConcurrentKernels
      {32, 1},                             // EccEnabled
      {36, 2'619'000},                     // MemoryClockRate
      {37, 5120},                          // GlobalMemoryBusWidth
      {38, kL2CacheBytes},                 // L2CacheSize
      {39, gpu.threads_per_sm},            // MaxThreadsPerMultiProcessor
      {40, 3},                             // AsyncEngineCount
      {41, 1},                             // UnifiedAddressing
      {75, gpu.capability / 10},           // ComputeCapabilityMajor
      {76, gpu.capability % 10},           // ComputeCapabilityMinor
      {78, 1},                             // StreamPrioritiesSupported
      {81, gpu.shared_bytes_per_sm()},     // MaxSharedMemoryPerMultiprocessor
      {82, kRegistersPerSm},               // MaxRegistersPerMultiprocessor
      {83, 1},                             // ManagedMemory
      {88, 0},                             // PageableMemoryAccess
      {89, 1},                             // ConcurrentManagedAccess
      {95, 1},                             // CooperativeLaunch
      {97, gpu.shared_bytes_per_block()},  // MaxSharedMemoryPerBlockOptin
      {99, 1},                             // HostRegisterSupported
      {106, gpu.blocks_per_sm},            // MaxBlocksPerMultiprocessor
      {108, 0},                            // MaxPersistingL2CacheSize
      {109, 0},                            // MaxAccessPolicyWindowSize
      {111, gpu.reserved_shared_bytes()},  // ReservedSharedMemoryPerBlock
      {115, 1},                            // MemoryPoolsSupported
      {120, gpu.has_clusters() ? 1 : 0},   // ClusterLaunch
  };
}

void RequireFirstDevice(int device) {
  if (device != 0)
    throw Unsupported(fmt::format("it uses device {}, and kwitness has only device 0", device));
}

// CUDA's libraries ask only to refuse a version that is too old.
Error GiveVersion(int* version) {
  *version = 13000;
  return kSuccess;
}

}  // namespace

const char* ErrorName(Error error) {
  static std::map<Error, std::string> names = {{0, "cudaSuccess"},
                                               {1, "cudaErrorInvalidValue"},
                                               {2, "cudaErrorMemoryAllocation"},
                                               {9, "cudaErrorInvalidConfiguration"},
                                               {98, "cudaErrorInvalidDeviceFunction"},
                                               {400, "cudaErrorInvalidResourceHandle"},
                                               {701, "cudaErrorLaunchOutOfResources"},
                                               {716, "cudaErrorMisalignedAddress"},
                                               {719, "cudaErrorLaunchFailure"},
                                               {801, "cudaErrorNotSupported"},
                                               {910, "cudaErrorGraphExecUpdateFailure"},
                                               {999, "cudaErrorUnknown"}};
  return names.try_emplace(error, fmt::format("CUDA error {}", error)).first->second.c_str();
}

KWITNESS_EXPORT const char* cudaGetErrorName(Error error) { return ErrorName(error); }

KWITNESS_EXPORT const char* cudaGetErrorString(Error error) {
  return error == kSuccess ? "no error" : ErrorName(error);
}

KWITNESS_EXPORT Error cudaDeviceGetAttribute(int* value, int attribute, int device) {
  return Serve([&](Runtime& runtime) {
    static const std::map<int, int> attributes = AttributesOf(runtime.gpu);
    RequireFirstDevice(device);
    if (attribute != kMultiProcessorCount && !attributes.contains(attribute)) {
      throw Unsupported(fmt::format(
          "it asks cudaDeviceGetAttribute for attribute {}, which kwitness does not model",
          attribute));
    }
    *value = attribute == kMultiProcessorCount ? runtime.ReadSmCount() : attributes.at(attribute);
  });
}

KWITNESS_EXPORT Error cudaGetDeviceCount(int* count) {
  *count = 1;
  return kSuccess;
}

KWITNESS_EXPORT Error cudaGetDevice(int* device) {
  *device = 0;
  return kSuccess;
}

KWITNESS_EXPORT Error cudaSetDevice(int device) {
  return Serve([&](Runtime&) { RequireFirstDevice(device); });
}

KWITNESS_EXPORT Error cudaRuntimeGetVersion(int* version) { return GiveVersion(version); }
KWITNESS_EXPORT Error cudaDriverGetVersion(int* version) { return GiveVersion(version); }

// These only tune the device.
KWITNESS_EXPORT Error cudaSetDeviceFlags() { return kSuccess; }
KWITNESS_EXPORT Error cudaDeviceSetLimit() { return kSuccess; }
KWITNESS_EXPORT Error cudaDeviceSetCacheConfig() { return kSuccess; }
KWITNESS_EXPORT Error cudaDeviceSetSharedMemConfig() { return kSuccess; }

}  // namespace kwitness::cuda
