// The part of every shim that does not depend on the contract. What needs the toolkit's own
// headers is here, so that kwitness itself builds without them.
#pragma once

#include <string_view>

namespace kwitness::inline runner_client {

inline constexpr std::string_view kShimSupport = R"cuda(
#include <stdint.h>
#include <string.h>
#include <initializer_list>
#include <type_traits>

extern "C" void kwitness_narrowed(const char* name, int64_t value, int bits, bool is_signed);

namespace kwitness_shim {

union Slot {
  void* kwitness_pointer;
  int64_t kwitness_integer;
  double kwitness_real;
};

// `call, status` keeps a cudaError_t, and compiles whatever else the call returns.
struct Status {
  cudaError_t kwitness_error = cudaSuccess;
};
inline void operator,(cudaError_t error, Status& status) { status.kwitness_error = error; }

struct Integer {
  const char* name;
  int64_t value;
};

template <typename Parameter>
void RequireFit(const Integer& integer) {
  if constexpr (std::is_integral_v<Parameter> && !std::is_same_v<Parameter, bool>) {
    if (integer.name == nullptr || int64_t(Parameter(integer.value)) == integer.value) return;
    kwitness_narrowed(integer.name, integer.value, 8 * sizeof(Parameter), std::is_signed_v<Parameter>);
  }
}

template <typename... Parameters>
struct Signature {
  void Require(std::initializer_list<Integer> integers) const {
    const Integer* next = integers.begin();
    if (integers.size() == sizeof...(Parameters)) (RequireFit<std::decay_t<Parameters>>(*next++), ...);
  }
};

template <typename Tag, typename Result, typename... Parameters>
Signature<Parameters...> ParametersOf(Tag, Result (*)(Parameters...));

// The second is chosen for a callee that has no one signature, such as an overloaded one.
template <typename Probe>
auto Guard(Probe probe, std::initializer_list<Integer> integers, int) -> decltype(void(probe(0))) {
  probe(0).Require(integers);
}
template <typename Probe>
void Guard(Probe, std::initializer_list<Integer>, long) {}

}  // namespace kwitness_shim
)cuda";

// On a real GPU. The argument is the stream's flags.
inline constexpr const char* kRealStreamSupport = R"cuda(
namespace kwitness_shim {{
inline cudaStream_t CallersStream() {{
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) cudaStreamCreateWithFlags(&stream, {});
  return stream;
}}
}}
)cuda";

inline constexpr std::string_view kStandInSupport = R"cuda(
extern "C" cudaStream_t kwitness_callers_stream();
extern "C" void kwitness_compiled_with(int toolkit, bool has_per_thread_stream);

namespace kwitness_shim {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
static const int announced = (kwitness_compiled_with(CUDART_VERSION, true), 0);
#else
static const int announced = (kwitness_compiled_with(CUDART_VERSION, false), 0);
#endif

inline cudaStream_t CallersStream() { return kwitness_callers_stream(); }

inline int Attribute(cudaDeviceAttr attribute) {
  int value = 0;
  cudaDeviceGetAttribute(&value, attribute, 0);
  return value;
}
}  // namespace kwitness_shim

// The structure differs from one release of the toolkit to the next.
extern "C" cudaError_t cudaGetDeviceProperties(cudaDeviceProp* device, int number) {
  using kwitness_shim::Attribute;
  size_t unused = 0;
  memset(device, 0, sizeof *device);
  strcpy(device->name, "kwitness stand-in");
  cudaMemGetInfo(&unused, &device->totalGlobalMem);
  cudaDeviceGetAttribute(&device->major, cudaDevAttrComputeCapabilityMajor, number);
  device->minor = Attribute(cudaDevAttrComputeCapabilityMinor);
  device->multiProcessorCount = Attribute(cudaDevAttrMultiProcessorCount);
  device->warpSize = Attribute(cudaDevAttrWarpSize);
  device->maxThreadsPerBlock = Attribute(cudaDevAttrMaxThreadsPerBlock);
  device->maxThreadsPerMultiProcessor = Attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  device->maxBlocksPerMultiProcessor = Attribute(cudaDevAttrMaxBlocksPerMultiprocessor);
  for (int axis = 0; axis < 3; ++axis) {
    device->maxThreadsDim[axis] = Attribute(cudaDeviceAttr(cudaDevAttrMaxBlockDimX + axis));
    device->maxGridSize[axis] = Attribute(cudaDeviceAttr(cudaDevAttrMaxGridDimX + axis));
  }
  device->sharedMemPerBlock = Attribute(cudaDevAttrMaxSharedMemoryPerBlock);
  device->sharedMemPerBlockOptin = Attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  device->sharedMemPerMultiprocessor = Attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  device->reservedSharedMemPerBlock = Attribute(cudaDevAttrReservedSharedMemoryPerBlock);
  device->regsPerBlock = Attribute(cudaDevAttrMaxRegistersPerBlock);
  device->regsPerMultiprocessor = Attribute(cudaDevAttrMaxRegistersPerMultiprocessor);
  device->totalConstMem = Attribute(cudaDevAttrTotalConstantMemory);
  device->memPitch = Attribute(cudaDevAttrMaxPitch);
  device->textureAlignment = Attribute(cudaDevAttrTextureAlignment);
  device->l2CacheSize = Attribute(cudaDevAttrL2CacheSize);
  device->memoryBusWidth = Attribute(cudaDevAttrGlobalMemoryBusWidth);
  device->canMapHostMemory = Attribute(cudaDevAttrCanMapHostMemory);
  device->concurrentKernels = Attribute(cudaDevAttrConcurrentKernels);
  device->asyncEngineCount = Attribute(cudaDevAttrAsyncEngineCount);
  device->unifiedAddressing = Attribute(cudaDevAttrUnifiedAddressing);
  device->managedMemory = Attribute(cudaDevAttrManagedMemory);
  device->concurrentManagedAccess = Attribute(cudaDevAttrConcurrentManagedAccess);
  device->cooperativeLaunch = Attribute(cudaDevAttrCooperativeLaunch);
  device->clusterLaunch = Attribute(cudaDevAttrClusterLaunch);
  device->memoryPoolsSupported = Attribute(cudaDevAttrMemoryPoolsSupported);
#if CUDART_VERSION < 13000
  device->clockRate = Attribute(cudaDevAttrClockRate);
  device->memoryClockRate = Attribute(cudaDevAttrMemoryClockRate);
  device->deviceOverlap = Attribute(cudaDevAttrGpuOverlap);
#endif
  return cudaSuccess;
}
)cuda";

}  // namespace kwitness::inline runner_client
