// The driver's calls that make tensor maps.

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "engine/core/errors.h"
#include "engine/core/findings/asynchrony.h"
#include "engine/machine/ptx/memory/tensor_map.h"
#include "engine/runner/cuda_runtime/runtime.h"

namespace kwitness::cuda {
namespace {

using ptx::TensorMap;

// On a real GPU there is no stand-in, but the runner's functions still come before the driver's.
template <typename Function>
Function* OfRealDriver(Function* /*ours*/, const char* name) {
  const bool has_stand_in = TheRuntime() != nullptr && !TheRuntime()->is_unused;
  void* driver = has_stand_in ? nullptr : dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return driver == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(driver, name));
}

// Values that a field cannot hold become ones that the rules refuse.
uint8_t AsByte(uint32_t value) { return std::min<uint32_t>(value, UINT8_MAX); }
uint16_t AsShort(uint32_t value) { return std::min<uint32_t>(value, UINT16_MAX); }

struct Tensor {
  uint32_t type;
  uint32_t rank;
  const uint64_t* sizes;
  const uint64_t* strides;
  const uint32_t* steps;
  uint32_t interleave;
  uint32_t swizzle;
  uint32_t fill;
};

TensorMap MapOf(const Tensor& tensor) {
  TensorMap map = {.last_axis = AsByte(tensor.rank - 1),
                   .type = static_cast<ptx::MapType>(AsByte(tensor.type)),
                   .interleave = AsByte(tensor.interleave),
                   .swizzle = static_cast<ptx::Swizzle>(AsByte(tensor.swizzle)),
                   .fills_nan = AsByte(tensor.fill)};
  for (int axis = 0; map.rank() <= ptx::kMostAxes && axis < map.rank(); ++axis) {
    map.sizes[axis] = tensor.sizes[axis];
    map.steps[axis] = AsByte(tensor.steps[axis]);
    if (axis > 0) map.strides[axis - 1] = tensor.strides[axis - 1];
  }
  return map;
}

Error Store(void* target, TensorMap map, Address address, const char* call) {
  return Serve([&](Runtime& runtime) {
    if (!runtime.gpu.has_clusters()) throw Unsupported("tensor maps need --arch sm_90 or later");
    map.address = address;
    if (const auto rule = map.BrokenRule()) {
      throw Fault(findings::RefusedTensorMap({call, runtime.host.Caller()}, *rule));
    }
    std::memcpy(target, &map, sizeof map);
  });
}

}  // namespace

KWITNESS_EXPORT Error cuTensorMapEncodeTiled(void* target, uint32_t type, uint32_t rank,
                                             Address address, const uint64_t* sizes,
                                             const uint64_t* strides, const uint32_t* box,
                                             const uint32_t* steps, uint32_t interleave,
                                             uint32_t swizzle, uint32_t promotion, uint32_t fill) {
  if (auto* real = OfRealDriver(cuTensorMapEncodeTiled, __func__)) {
    return real(target, type, rank, address, sizes, strides, box, steps, interleave, swizzle,
                promotion, fill);
  }
  TensorMap map = MapOf({type, rank, sizes, strides, steps, interleave, swizzle, fill});
  if (map.rank() <= ptx::kMostAxes) std::transform(box, box + rank, map.box.begin(), AsShort);
  return Store(target, map, address, __func__);
}

KWITNESS_EXPORT Error cuTensorMapEncodeIm2col(void* target, uint32_t type, uint32_t rank,
                                              Address address, const uint64_t* sizes,
                                              const uint64_t* strides, const int* lower,
                                              const int* upper, uint32_t channels, uint32_t pixels,
                                              const uint32_t* steps, uint32_t interleave,
                                              uint32_t swizzle, uint32_t promotion, uint32_t fill) {
  if (auto* real = OfRealDriver(cuTensorMapEncodeIm2col, __func__)) {
    return real(target, type, rank, address, sizes, strides, lower, upper, channels, pixels, steps,
                interleave, swizzle, promotion, fill);
  }
  TensorMap map = MapOf({type, rank, sizes, strides, steps, interleave, swizzle, fill});
  map.is_im2col = 1;
  map.box = {AsShort(channels), AsShort(pixels)};
  if (map.rank() >= 3 && map.rank() <= ptx::kMostAxes) {
    std::copy_n(lower, rank - 2, map.lower.begin());
    std::copy_n(upper, rank - 2, map.upper.begin());
  }
  return Store(target, map, address, __func__);
}

KWITNESS_EXPORT Error cuTensorMapReplaceAddress(void* target, Address address) {
  if (auto* real = OfRealDriver(cuTensorMapReplaceAddress, __func__)) return real(target, address);
  TensorMap map;
  std::memcpy(&map, target, sizeof map);
  return Store(target, map, address, __func__);
}

}  // namespace kwitness::cuda
