#include "engine/machine/ptx/memory/tensor_map.h"

#include <cstring>

#include "engine/core/errors.h"

namespace kwitness::ptx {
namespace {

// NVIDIA does not document this. It is what cuTensorMapEncodeTiled gives on an H200.
struct GpuTensorMap {
  Address address;
  uint32_t unknown_low : 1;
  uint32_t version : 1;
  uint32_t unknown_middle : 2;
  uint32_t last_axis : 3;
  uint32_t type : 4;
  uint32_t interleave : 2;
  uint32_t swizzle : 2;
  uint32_t fills_nan : 1;
  uint32_t rounds_to_tf32 : 1;
  uint32_t promotion : 2;
  uint32_t atoms : 2;
  uint32_t is_large : 1;
  uint32_t unknown_high : 10;
  std::array<uint32_t, kMostAxes - 1> strides;  // In units of 16 bytes.
  uint32_t tops_of_strides;                     // Four more bits of each.
  // The rest are each one less than they stand for.
  std::array<uint32_t, kMostAxes> sizes;
  uint16_t steps;  // Three bits each.
  uint8_t gap;
  std::array<uint8_t, kMostAxes> box;
};

TensorMap FromGpus(const GpuTensorMap& gpu) {
  constexpr uint32_t kLastKnownType = 10;
  if ((gpu.unknown_low | gpu.unknown_middle | gpu.unknown_high | gpu.atoms) != 0 ||
      gpu.type > kLastKnownType) {
    throw Unsupported(
        "a tensor map that no call of the driver has made is not modelled for im2col, packed types "
        "or wide atoms");
  }
  TensorMap map = {.address = gpu.address,
                   .last_axis = static_cast<uint8_t>(gpu.last_axis),
                   .type = MapTypeOnDevice(gpu.type),
                   .interleave = static_cast<uint8_t>(gpu.interleave),
                   .swizzle = static_cast<Swizzle>(gpu.swizzle),
                   .fills_nan = static_cast<uint8_t>(gpu.fills_nan)};
  if (gpu.rounds_to_tf32 != 0) {
    map.type = map.type == MapType::kF32 ? MapType::kTf32 : MapType::kTf32Flushed;
  }
  for (int axis = 0; axis < kMostAxes; ++axis) {
    map.sizes[axis] = uint64_t{gpu.sizes[axis]} + 1;
    map.box[axis] = gpu.box[axis] + 1;
    map.steps[axis] = (gpu.steps >> 3 * axis & 7) + 1;
  }
  for (size_t i = 0; i < map.strides.size(); ++i) {
    map.strides[i] = (uint64_t{gpu.tops_of_strides >> 4 * i & 15} << 32 | gpu.strides[i]) * 16;
  }
  return map;
}

}  // namespace

TensorMap ReadTensorMap(const std::byte* bytes) {
  TensorMap own;
  std::memcpy(&own, bytes, sizeof own);
  if (own.gpu_flags == 0) return own;
  GpuTensorMap gpus;
  std::memcpy(&gpus, bytes, sizeof gpus);
  return FromGpus(gpus);
}

MapType MapTypeOnDevice(int64_t number) {
  return number == 8    ? MapType::kF32Flushed
         : number == 9  ? MapType::kF64
         : number == 10 ? MapType::kBF16
                        : static_cast<MapType>(number);
}

DType ElementOf(MapType type) {
  using enum DType;
  constexpr std::array kElements = {kI8,  kI16,  kI32, kI32, kI64, kI64, kF16, kF32,
                                    kF64, kBF16, kF32, kF32, kF32, kI8,  kI8,  kI8};
  if (type > MapType::kPadded6) throw Unsupported("a tensor map's type is not modelled");
  return kElements[static_cast<size_t>(type)];
}

int64_t TensorMap::BytesOf(int64_t elements) const {
  if (type < MapType::kPacked4) return elements * element_size();
  return elements * (type == MapType::kPadded6 ? 6 : 4) / 8;
}

std::optional<std::string_view> TensorMap::BrokenRule() const {
  if (rank() > kMostAxes) return "it must have 1 to 5 axes";
  if (interleave != 0) throw Unsupported("interleaved tensor maps are not modelled");
  if (swizzle > Swizzle::kWideAtoms) throw Unsupported("a tensor map's swizzle is not modelled");
  if (address % 16 != 0) return "its address must be a multiple of 16 bytes";
  for (int axis = 0; axis < rank(); ++axis) {
    if (sizes[axis] == 0 || sizes[axis] > uint64_t{1} << 32) return "each size must be 1 to 2^32";
    if (axis > 0 && (strides[axis - 1] % 16 != 0 || strides[axis - 1] >> 40 != 0)) {
      return "each stride must be a multiple of 16 bytes, and below 2^40";
    }
    if (steps[axis] == 0 || steps[axis] > 8) return "each element stride must be 1 to 8";
    if (is_im2col == 0 && (box[axis] == 0 || box[axis] > 256)) {
      return "its box must have 1 to 256 elements along each axis";
    }
  }
  if (is_im2col != 0) {
    if (rank() < 3) return "for im2col it must have 3 to 5 axes";
    if (box[0] == 0 || box[0] > 256 || box[1] == 0 || box[1] > 1024) {
      return "it must take 1 to 256 channels of 1 to 1,024 pixels";
    }
    for (int axis = 1; axis < last_axis; ++axis) {
      if (static_cast<int64_t>(sizes[axis]) + upper[axis - 1] <= lower[axis - 1]) {
        return "its corners must enclose a pixel";
      }
    }
  }
  if (padded_row_bytes() % 16 != 0) return "the rows of its box must be multiples of 16 bytes";
  if (swizzle != Swizzle::kNone && padded_row_bytes() > WidthOf(swizzle)) {
    return "the rows of its box must be no longer than its swizzle is wide";
  }
  if (fills_nan != 0 && !IsFloat(ElementOf(type))) return "only floats can be padded with NaN";
  return std::nullopt;
}

}  // namespace kwitness::ptx
