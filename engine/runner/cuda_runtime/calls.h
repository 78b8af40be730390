// The runtime's calls that the driver API's are made of. Each is defined in its family's file.
#pragma once

#include <string>

#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {

// Stands for the stream of a call that has none.
inline constexpr Handle kSynchronous = ~Handle{0};

Error ServeCopy(const Transfer& transfer, Rows from, Direction direction, Handle stream);
Error ServeFill(const Transfer& transfer, uint32_t value, Handle stream, size_t value_size = 1);
Error ServeFree(Address pointer, Space space, const char* function);

// For a library that keeps a pool, as CuPy does. Each array gets an allocation of its own, so that
// its bounds are checked, but neither call waits, and both may come in a capture. The first gives
// null if the case has ended.
Address AllocateForPool(size_t size);
void FreeForPool(Address pointer);

struct RegisteredKernel {
  const void* module = nullptr;  // As in Modules.
  std::string name;
  KernelSettings settings;
};

// A kernel of a module that the driver API has loaded gets a handle, which serves as its stub.
const void* HandleOfKernel(const void* module, const std::string& name);
void ForgetKernels(const void* module);
// Throws Fault if it is neither.
RegisteredKernel& KernelAt(Runtime& runtime, const void* stub);

struct LaunchConfig;

// The part of cudaFuncAttributes that every release has.
struct FunctionAttributes {
  size_t shared_bytes, constant_bytes, local_bytes;
  int most_threads, registers, ptx_version, binary_version, cache_mode, dynamic_shared_limit,
      carveout;
  std::array<int, 6> cluster;
};

KWITNESS_EXPORT Error cudaLaunchKernel(const void* stub, Dim3 grid, Dim3 block, void** arguments,
                                       size_t shared_bytes, Handle stream);
KWITNESS_EXPORT Error cudaLaunchCooperativeKernel(const void* stub, Dim3 grid, Dim3 block,
                                                  void** arguments, size_t shared_bytes,
                                                  Handle stream);
KWITNESS_EXPORT Error cudaLaunchKernelExC(const LaunchConfig* config, const void* stub,
                                          void** arguments);
KWITNESS_EXPORT Error cudaFuncGetAttributes(FunctionAttributes* attributes, const void* stub);
KWITNESS_EXPORT Error cudaFuncSetAttribute(const void* stub, int attribute, int value);
KWITNESS_EXPORT Error cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* stub,
                                                                    int threads,
                                                                    int64_t shared_bytes);
KWITNESS_EXPORT Error cudaOccupancyMaxActiveClusters(int* clusters, const void* stub,
                                                     const LaunchConfig* config);
KWITNESS_EXPORT Error cudaMalloc(Address* pointer, size_t size);
KWITNESS_EXPORT Error cudaDeviceSynchronize();
KWITNESS_EXPORT Error cudaDeviceGetAttribute(int* value, int attribute, int device);

}  // namespace kwitness::cuda
