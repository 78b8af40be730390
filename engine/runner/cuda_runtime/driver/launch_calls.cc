// The driver API's calls that describe and launch kernels.
#include <algorithm>
#include <cstring>
#include <vector>

#include "engine/core/errors.h"
#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/cuda_runtime/device_facts.h"
#include "engine/runner/cuda_runtime/driver/contexts.h"

namespace kwitness::cuda {
namespace {

struct ParameterPlace {
  size_t offset = 0;
  size_t size = 0;
};

// Where each lies when all are in one buffer.
std::vector<ParameterPlace> ParametersOf(Runtime& runtime, const void* function) {
  const RegisteredKernel& kernel = KernelAt(runtime, function);
  runtime.ModuleOf(kernel.module).Traits(kernel.name);
  const LoadedCode* loaded = runtime.modules.Find(kernel.module);
  if (loaded == nullptr)
    throw Unsupported("it asks for the parameters of a kernel of its own file");
  std::vector<ParameterPlace> places;
  size_t end = 0;
  for (const ptx::Declaration& one : loaded->outline.functions.at(kernel.name).parameters) {
    end = (end + one.alignment - 1) / one.alignment * one.alignment;
    places.push_back({end, static_cast<size_t>(one.size)});
    end += one.size;
  }
  return places;
}

// The arguments come one by one, or else in a buffer that `extra` lists.
Error WithArguments(const void* function, void** arguments, void** extra, Handle stream,
                    const std::function<Error(void**)>& launch) {
  enum : uintptr_t { kEnd, kBuffer, kBufferSize };
  const Needs needs = NeedsOfStream(stream);
  if (function == nullptr) return kBadHandle;
  if (arguments != nullptr && extra != nullptr) return kInvalidValue;
  if (arguments != nullptr) return AsDriverCall(needs, [&] { return launch(arguments); });

  std::byte* buffer = nullptr;
  size_t size = 0;
  for (; extra != nullptr && reinterpret_cast<uintptr_t>(extra[0]) != kEnd; extra += 2) {
    const auto key = reinterpret_cast<uintptr_t>(extra[0]);
    if (key == kBuffer) buffer = static_cast<std::byte*>(extra[1]);
    if (key == kBufferSize) size = *static_cast<size_t*>(extra[1]);
  }
  std::vector<void*> pointers;
  const Error error = ServeDriver(needs, [&](Runtime& runtime) {
    for (const ParameterPlace& place : ParametersOf(runtime, function)) {
      if (buffer == nullptr || place.offset + place.size > size) return kInvalidValue;
      pointers.push_back(buffer + place.offset);
    }
    return kSuccess;
  });
  return error != kSuccess ? error : AsDriverCall(needs, [&] { return launch(pointers.data()); });
}

// CUlaunchConfig is cudaLaunchConfig_t, but for the padding after its size of shared memory.
struct DriverLaunchConfig {
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes;
  uint32_t padding;
  Handle stream;
  const void* attributes;
  uint32_t attribute_count;
};

class WidenedConfig {
 public:
  explicit WidenedConfig(DriverLaunchConfig config) {
    config.padding = 0;
    std::memcpy(bytes_.data(), &config, sizeof config);
  }
  const LaunchConfig* get() const { return reinterpret_cast<const LaunchConfig*>(bytes_.data()); }

 private:
  alignas(DriverLaunchConfig) std::array<std::byte, sizeof(DriverLaunchConfig)> bytes_;
};

}  // namespace

KWITNESS_EXPORT Error cuLaunchKernel(const void* function, uint32_t x, uint32_t y, uint32_t z,
                                     uint32_t width, uint32_t height, uint32_t depth,
                                     uint32_t shared_bytes, Handle stream, void** arguments,
                                     void** extra) {
  return WithArguments(function, arguments, extra, stream, [&](void** each) {
    return cudaLaunchKernel(function, {x, y, z}, {width, height, depth}, each, shared_bytes,
                            stream);
  });
}
KWITNESS_ALIAS(cuLaunchKernel, _ptsz);

KWITNESS_EXPORT Error cuLaunchCooperativeKernel(const void* function, uint32_t x, uint32_t y,
                                                uint32_t z, uint32_t width, uint32_t height,
                                                uint32_t depth, uint32_t shared_bytes,
                                                Handle stream, void** arguments) {
  return WithArguments(function, arguments, nullptr, stream, [&](void** each) {
    return cudaLaunchCooperativeKernel(function, {x, y, z}, {width, height, depth}, each,
                                       shared_bytes, stream);
  });
}
KWITNESS_ALIAS(cuLaunchCooperativeKernel, _ptsz);

KWITNESS_EXPORT Error cuLaunchKernelEx(const DriverLaunchConfig* config, const void* function,
                                       void** arguments, void** extra) {
  const WidenedConfig widened(*config);
  return WithArguments(function, arguments, extra, config->stream, [&](void** each) {
    return cudaLaunchKernelExC(widened.get(), function, each);
  });
}
KWITNESS_ALIAS(cuLaunchKernelEx, _ptsz);

// By CUfunction_attribute.
KWITNESS_EXPORT Error cuFuncGetAttribute(int* value, int attribute, const void* function) {
  return AsDriverCall(Needs::kInit, [&] {
    if (function == nullptr) return kBadHandle;
    FunctionAttributes all = {};
    if (const Error error = cudaFuncGetAttributes(&all, function); error != kSuccess) return error;
    const std::array<int, 16> values = {all.most_threads,
                                        static_cast<int>(all.shared_bytes),
                                        static_cast<int>(all.constant_bytes),
                                        static_cast<int>(all.local_bytes),
                                        all.registers,
                                        all.ptx_version,
                                        all.binary_version,
                                        all.cache_mode,
                                        all.dynamic_shared_limit,
                                        all.carveout};
    if (attribute < 0 || attribute >= std::ssize(values)) return kInvalidValue;
    return Give(value, values[attribute]);
  });
}
KWITNESS_EXPORT Error cuKernelGetAttribute(int* value, int attribute, const void* kernel) {
  return cuFuncGetAttribute(value, attribute, kernel);
}

KWITNESS_EXPORT Error cuKernelSetAttribute(int attribute, int value, const void* kernel) {
  return AsDriverCall(Needs::kInit, [&] { return cudaFuncSetAttribute(kernel, attribute, value); });
}
KWITNESS_EXPORT Error cudaKernelSetAttributeForDevice(const void* kernel, int attribute,
                                                      int value) {
  return cudaFuncSetAttribute(kernel, attribute, value);
}

KWITNESS_EXPORT Error cuKernelGetFunction(const void** function, const void* kernel) {
  return Give(function, kernel);
}
KWITNESS_EXPORT Error cudaGetFuncBySymbol(const void** function, const void* stub) {
  NoteUseOfRuntime();
  return Give(function, stub);
}

KWITNESS_EXPORT Error cuFuncGetModule(const void** module, const void* function) {
  return ServeDriver(Needs::kInit, [&](Runtime& runtime) {
    return Give(module, KernelAt(runtime, function).module);
  });
}
KWITNESS_EXPORT Error cuKernelGetLibrary(const void** library, const void* kernel) {
  return cuFuncGetModule(library, kernel);
}

KWITNESS_EXPORT Error cuFuncLoad() { return kSuccess; }
KWITNESS_EXPORT Error cuFuncIsLoaded(int* is_loaded) { return Give(is_loaded, 1); }

KWITNESS_EXPORT Error cuFuncGetParamInfo(const void* function, size_t index, size_t* offset,
                                         size_t* size) {
  return ServeDriver(Needs::kInit, [&](Runtime& runtime) {
    const std::vector<ParameterPlace> places = ParametersOf(runtime, function);
    if (index >= places.size()) return kInvalidValue;
    Give(size, places[index].size);
    return Give(offset, places[index].offset);
  });
}
KWITNESS_EXPORT Error cuKernelGetParamInfo(const void* kernel, size_t index, size_t* offset,
                                           size_t* size) {
  return cuFuncGetParamInfo(kernel, index, offset, size);
}

KWITNESS_EXPORT Error cuOccupancyMaxActiveClusters(int* clusters, const void* function,
                                                   const DriverLaunchConfig* config) {
  return AsDriverCall(Needs::kInit, [&] {
    return cudaOccupancyMaxActiveClusters(clusters, function, WidenedConfig(*config).get());
  });
}

// The most with which so many blocks fit an SM.
KWITNESS_EXPORT Error cuOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* function,
                                                              int wanted, int threads) {
  constexpr size_t kMoreThanAnyGpu = size_t{1} << 20;
  return AsDriverCall(Needs::kInit, [&] {
    Error error = kSuccess;
    *bytes = 0;
    for (size_t step = kMoreThanAnyGpu; step > 0 && error == kSuccess; step /= 2) {
      int blocks = 0;
      error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads,
                                                            static_cast<int64_t>(*bytes + step));
      if (blocks >= std::max(wanted, 1)) *bytes += step;
    }
    return error;
  });
}

// The largest block that fills an SM as well as any does, as in the toolkit's cuda_occupancy.h.
KWITNESS_EXPORT Error cuOccupancyMaxPotentialBlockSize(int* least_grid, int* best_block,
                                                       const void* function,
                                                       size_t (*shared_bytes_of)(int),
                                                       size_t shared_bytes, int limit) {
  constexpr int kWarp = 32;
  return AsDriverCall(Needs::kInit, [&] {
    FunctionAttributes attributes = {};
    int sm_count = 0;
    Error error = cudaFuncGetAttributes(&attributes, function);
    cudaDeviceGetAttribute(&sm_count, kMultiProcessorCount, 0);
    limit = limit > 0 ? std::min(limit, attributes.most_threads) : attributes.most_threads;
    int most_threads = *least_grid = *best_block = 0;
    for (int warps = (limit + kWarp - 1) / kWarp; warps > 0 && error == kSuccess; --warps) {
      const int block = std::min(limit, warps * kWarp);
      int blocks = 0;
      error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
          &blocks, function, block,
          shared_bytes_of != nullptr ? shared_bytes_of(block) : shared_bytes);
      if (blocks * block <= most_threads) continue;
      most_threads = blocks * block;
      *best_block = block;
      *least_grid = blocks * sm_count;
    }
    return error;
  });
}
KWITNESS_ALIAS(cuOccupancyMaxPotentialBlockSize, WithFlags);

}  // namespace kwitness::cuda
