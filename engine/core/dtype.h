// The element types of tensors.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace kwitness::inline core {

enum class DType : uint8_t {
  kF64,
  kF32,
  kF16,
  kBF16,
  kF8E4M3,
  kF8E5M2,
  kI64,
  kI32,
  kI16,
  kI8,
  kU8,
  kBool,
  kU16,
  kU32,
  kU64,  // A Number holds its bits, so values from 2^63 on read as negative. None is generated.
};

inline constexpr std::array kAllDTypes = {DType::kF64,    DType::kF32,    DType::kF16, DType::kBF16,
                                          DType::kF8E4M3, DType::kF8E5M2, DType::kI64, DType::kI32,
                                          DType::kI16,    DType::kI8,     DType::kU8,  DType::kBool,
                                          DType::kU16,    DType::kU32,    DType::kU64};

constexpr bool IsFloat(DType type) { return type <= DType::kF8E5M2; }
// Of 16 or 8 bits.
constexpr bool IsNarrowFloat(DType type) { return IsFloat(type) && type >= DType::kF16; }

int SizeOf(DType type);

// The contract's spelling ("f16") and PyTorch's ("float16").
std::string_view NameOf(DType type);
std::string_view TorchNameOf(DType type);

// Accepts either spelling.
std::optional<DType> DTypeNamed(std::string_view name);

struct IntegerRange {
  int64_t min;
  int64_t max;
};

// For integer types and bool.
IntegerRange RangeOf(DType type);

}  // namespace kwitness::inline core
