// The runtime's calls that describe the device, and its errors. There is one device.
#include <fmt/core.h>

#include <cstdio>
#include <cstring>

#include "engine/core/errors.h"
#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/cuda_runtime/device_facts.h"

namespace kwitness::cuda {
namespace {

void RequireFirstDevice(int device) {
  if (device != 0)
    throw Unsupported(fmt::format("it uses device {}, and kwitness has only device 0", device));
}

int AttributeOf(Runtime& runtime, int attribute) {
  if (attribute == kMultiProcessorCount) return runtime.ReadSmCount();
  if (const std::optional<int> value = DeviceAttribute(runtime.gpu, attribute)) return *value;
  throw Unsupported(fmt::format(
      "it asks cudaDeviceGetAttribute for attribute {}, which kwitness does not model", attribute));
}

Error GiveProperties(std::byte* properties, int device, int toolkit) {
  return Serve([&](Runtime& runtime) {
    RequireFirstDevice(device);
    WriteDeviceProperties(properties, toolkit, std::bind_front(AttributeOf, std::ref(runtime)));
  });
}

// By cudaLimit. They only tune the device.
std::array<size_t, 8> device_limits = {1024, 8'650'752, 8 << 20, 2, 2048, 64, 0, 0};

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
  const auto lock = LockCalls();
  return names.try_emplace(error, fmt::format("CUDA error {}", error)).first->second.c_str();
}

KWITNESS_EXPORT const char* cudaGetErrorName(Error error) { return ErrorName(error); }

KWITNESS_EXPORT const char* cudaGetErrorString(Error error) {
  return error == kSuccess ? "no error" : ErrorName(error);
}

KWITNESS_EXPORT Error cudaDeviceGetAttribute(int* value, int attribute, int device) {
  // A library may compile on threads of its own, which ask what for.
  if (const Runtime* runtime = TheRuntime(); runtime != nullptr && !OnRunnerThread()) {
    if (const std::optional<int> fixed = DeviceAttribute(runtime->gpu, attribute))
      return Give(value, *fixed);
  }
  return Serve([&](Runtime& runtime) {
    RequireFirstDevice(device);
    *value = AttributeOf(runtime, attribute);
  });
}

KWITNESS_EXPORT Error cudaGetDeviceProperties(std::byte* properties, int device) {
  return GiveProperties(properties, device, 13000);
}
KWITNESS_EXPORT Error cudaGetDeviceProperties_v2(std::byte* properties, int device) {
  return GiveProperties(properties, device, 12000);
}

KWITNESS_EXPORT Error cudaGetDeviceCount(int* count) { return Give(count, 1); }
KWITNESS_EXPORT Error cudaGetDevice(int* device) { return Give(device, 0); }
KWITNESS_EXPORT Error cudaChooseDevice(int* device) { return Give(device, 0); }
KWITNESS_EXPORT Error cudaDeviceGetByPCIBusId(int* device) { return Give(device, 0); }
KWITNESS_EXPORT Error cudaDeviceCanAccessPeer(int* can) { return Give(can, 0); }

KWITNESS_EXPORT Error cudaDeviceGetPCIBusId(char* text, int size) {
  std::snprintf(text, std::max(size, 0), "0000:01:00.0");
  return kSuccess;
}

KWITNESS_EXPORT Error cudaSetDevice(int device) {
  return Serve([&](Runtime&) { RequireFirstDevice(device); });
}
KWITNESS_EXPORT Error cudaInitDevice(int device) { return cudaSetDevice(device); }

// What it has allocated stays valid here.
KWITNESS_EXPORT Error cudaDeviceReset() { return cudaDeviceSynchronize(); }
KWITNESS_EXPORT Error cudaThreadExit() { return cudaDeviceReset(); }

// CUDA's libraries ask only to refuse a version that is too old.
KWITNESS_EXPORT Error cudaRuntimeGetVersion(int* version) { return Give(version, kCudaVersion); }
KWITNESS_EXPORT Error cudaDriverGetVersion(int* version) { return Give(version, kCudaVersion); }

KWITNESS_EXPORT Error cudaDeviceSetLimit(unsigned limit, size_t value) {
  if (limit < device_limits.size()) device_limits[limit] = value;
  return kSuccess;
}
KWITNESS_EXPORT Error cudaDeviceGetLimit(size_t* value, unsigned limit) {
  return Give(value, limit < device_limits.size() ? device_limits[limit] : 0);
}

// These only tune the device.
KWITNESS_EXPORT Error cudaSetDeviceFlags() { return kSuccess; }
KWITNESS_EXPORT Error cudaGetDeviceFlags(int* flags) { return Give(flags, 0); }
KWITNESS_EXPORT Error cudaDeviceSetCacheConfig() { return kSuccess; }
KWITNESS_EXPORT Error cudaDeviceGetCacheConfig(int* config) { return Give(config, 0); }
KWITNESS_EXPORT Error cudaDeviceSetSharedMemConfig() { return kSuccess; }
KWITNESS_EXPORT Error cudaCtxResetPersistingL2Cache() { return kSuccess; }

}  // namespace kwitness::cuda
