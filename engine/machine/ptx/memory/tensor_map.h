// A CUtensorMap: where a tensor lies, and the box that one copy moves between it and shared memory.
//
// Follows the driver API on cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col, and the PTX ISA's
// section 5.5, "Tensors".
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/core/dtype.h"
#include "engine/machine/memory/memory.h"

namespace kwitness::ptx {

inline constexpr int kMostAxes = 5;

// As CUtensorMapDataType.
enum class MapType : uint8_t {
  kU8,
  kU16,
  kU32,
  kS32,
  kU64,
  kS64,
  kF16,
  kF32,
  kF64,
  kBF16,
  kF32Flushed,
  kTf32,
  kTf32Flushed,
  kPacked4,
  // In shared memory, each 16 of these elements are padded to 16 bytes.
  kPadded4,
  kPadded6,
};

// As CUtensorMapSwizzle: how many bytes wide it is. The last permutes pairs of chunks in 128.
enum class Swizzle : uint8_t { kNone, k32, k64, k128, kWideAtoms };

constexpr int WidthOf(Swizzle swizzle) {
  return swizzle == Swizzle::kNone ? 0 : 16 << static_cast<int>(std::min(swizzle, Swizzle::k128));
}

// Permutes the 16-byte chunks of shared memory by the 128-byte line that they are in. The pattern
// starts at line `first_line`.
constexpr uint32_t Swizzled(uint32_t address, Swizzle swizzle, uint32_t first_line = 0) {
  const uint32_t line = (address >> 7) - first_line;
  if (swizzle == Swizzle::kWideAtoms) return address ^ line % 4 << 5;
  return address ^ line % (1U << static_cast<int>(swizzle)) << 4;
}

// From the number by which tensormap.replace and Triton know a type.
MapType MapTypeOnDevice(int64_t number);
// Unsigned types are given as signed ones, and those of under 8 bits as bytes.
DType ElementOf(MapType type);

// How we keep one in its 128 bytes, which are opaque to the program. It may start as zeros, and be
// filled in field by field. The innermost axis comes first.
struct TensorMap {
  Address address = 0;
  // Not 0 in a map that is laid out as a GPU's. CUTLASS and Triton clear one of its bits.
  uint64_t gpu_flags = 0;
  std::array<uint64_t, kMostAxes - 1> strides{};  // In bytes, from the second axis on.
  std::array<uint64_t, kMostAxes> sizes{};
  std::array<uint16_t, kMostAxes> box{};  // For im2col: channels, and pixels.
  std::array<uint8_t, kMostAxes> steps{};
  uint8_t last_axis = 0;
  MapType type = MapType::kU8;
  uint8_t interleave = 0;
  Swizzle swizzle = Swizzle::kNone;
  uint8_t fills_nan = 0;
  uint8_t is_im2col = 0;
  // For im2col: where the pixels start and end on each spatial axis, from the tensor's own ends.
  std::array<int16_t, 3> lower{};
  std::array<int16_t, 3> upper{};

  int rank() const { return last_axis + 1; }
  int element_size() const { return SizeOf(ElementOf(type)); }
  bool is_padded() const { return type >= MapType::kPadded4; }
  // Of so many elements in global memory.
  int64_t BytesOf(int64_t elements) const;
  // Of a row of the box: in global memory, and in shared memory.
  int64_t row_bytes() const { return BytesOf(box[0]); }
  int64_t padded_row_bytes() const { return is_padded() ? box[0] : row_bytes(); }

  // The rule that it breaks, if CUDA would refuse it. Throws Unsupported.
  std::optional<std::string_view> BrokenRule() const;
};
static_assert(sizeof(TensorMap) == 128);

// Reads 128 bytes in our layout, or in a GPU's, which CuTe DSL writes with no call of the driver.
// Throws Unsupported.
TensorMap ReadTensorMap(const std::byte* bytes);

}  // namespace kwitness::ptx
