#include "engine/machine/arithmetic/atomic_functions.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/core/float_format.h"

namespace kwitness::inline machine {
namespace {

using Bits = uint64_t;

template <typename T>
Bits Min(Bits a, Bits b) {
  return std::min(static_cast<T>(a), static_cast<T>(b));
}

template <typename T>
Bits Max(Bits a, Bits b) {
  return std::max(static_cast<T>(a), static_cast<T>(b));
}

// The one atomic that flushes subnormals, going in and coming out.
Bits AddFloats(Bits a, Bits b) {
  const auto flush = [](float x) { return std::fabs(x) < 0x1p-126F ? std::copysign(0.0F, x) : x; };
  const auto value = [&](Bits bits) { return flush(std::bit_cast<float, uint32_t>(bits)); };
  return std::bit_cast<uint32_t>(flush(value(a) + value(b)));
}

template <DType kType>
Bits AddIn(Bits a, Bits b) {
  return EncodeFloat(kType, DecodeFloat(kType, a) + DecodeFloat(kType, b));
}

// A NaN loses, and -0 is below +0.
template <DType kType, bool kIsMax>
Bits Extreme(Bits a, Bits b) {
  const double x = DecodeFloat(kType, a);
  const double y = DecodeFloat(kType, b);
  if (std::isnan(x) || std::isnan(y)) return !std::isnan(x) ? a : std::isnan(y) ? INT16_MAX : b;
  return (x == y ? std::signbit(y) : x > y) == kIsMax ? a : b;
}

struct Row {
  std::string_view name;
  std::optional<DType> type;  // Empty for every integer type.
  AtomicFunction function;
};

constexpr Row kFunctions[] = {
    {"and", {}, [](Bits a, Bits b) { return a & b; }},
    {"or", {}, [](Bits a, Bits b) { return a | b; }},
    {"xor", {}, [](Bits a, Bits b) { return a ^ b; }},
    {"add", {}, [](Bits a, Bits b) { return a + b; }},
    {"inc", {}, [](Bits a, Bits b) { return a >= b ? 0 : a + 1; }},
    {"dec", {}, [](Bits a, Bits b) { return a == 0 || a > b ? b : a - 1; }},
    {"umin", {}, Min<Bits>},
    {"umax", {}, Max<Bits>},
    {"min", DType::kI32, Min<int32_t>},
    {"max", DType::kI32, Max<int32_t>},
    {"min", DType::kI64, Min<int64_t>},
    {"max", DType::kI64, Max<int64_t>},
    {"min", DType::kF16, Extreme<DType::kF16, false>},
    {"max", DType::kF16, Extreme<DType::kF16, true>},
    {"min", DType::kBF16, Extreme<DType::kBF16, false>},
    {"max", DType::kBF16, Extreme<DType::kBF16, true>},
    {"add", DType::kF16, AddIn<DType::kF16>},
    {"add", DType::kBF16, AddIn<DType::kBF16>},
    {"add", DType::kF32, AddFloats},
    {"add", DType::kF64, AddIn<DType::kF64>},
};

}  // namespace

AtomicFunction FindAtomicFunction(std::string_view name, DType type) {
  for (const Row& row : kFunctions) {
    if (row.name == name && (row.type ? row.type == type : !IsFloat(type))) return row.function;
  }
  return nullptr;
}

}  // namespace kwitness::inline machine
