// The floating-point operations that the GPU has exact instructions for.
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "engine/machine/arithmetic/lanewise.h"
#include "engine/machine/arithmetic/narrow_floats.h"

namespace kwitness::inline machine {
namespace {

// clang-format off
template <typename T> T Add(T a, T b) { return a + b; }
template <typename T> T Subtract(T a, T b) { return a - b; }
template <typename T> T Multiply(T a, T b) { return a * b; }
template <typename T> T Divide(T a, T b) { return a / b; }
template <typename T> T MultiplyAdd(T a, T b, T c) { return std::fma(a, b, c); }
template <typename T> T Negate(T a) { return -a; }
template <typename T> T Abs(T a) { return std::fabs(a); }
template <typename T> T CopySign(T a, T b) { return std::copysign(a, b); }
template <typename T> T Reciprocal(T a) { return 1 / a; }
template <typename T> T Sqrt(T a) { return std::sqrt(a); }
template <typename T> T ReciprocalSqrt(T a) { return static_cast<T>(1 / std::sqrt(double{a})); }
template <typename T> T Floor(T a) { return std::floor(a); }
template <typename T> T Ceil(T a) { return std::ceil(a); }
template <typename T> T Truncate(T a) { return std::trunc(a); }
template <typename T> T RoundToInteger(T a) { return std::rint(a); }
template <typename T> T Saturate(T a) { return a > 0 ? (a < 1 ? a : 1) : 0; }
template <typename T> T NextAfter(T a, T b) { return std::nextafter(a, b); }
template <typename T> uint8_t Equal(T a, T b) { return a == b; }
template <typename T> uint8_t Unequal(T a, T b) { return a != b; }
template <typename T> uint8_t Less(T a, T b) { return a < b; }
template <typename T> uint8_t LessOrEqual(T a, T b) { return a <= b; }
template <typename T> uint8_t LessOrGreater(T a, T b) { return (a < b) | (a > b); }
template <typename T> uint8_t Unordered(T a, T b) { return std::isunordered(a, b); }
template <typename T> uint8_t Ordered(T a, T b) { return !std::isunordered(a, b); }
template <typename T> uint8_t EqualOrNan(T a, T b) { return !LessOrGreater(a, b); }
template <typename T> uint8_t LessOrNan(T a, T b) { return !(a >= b); }
template <typename T> uint8_t NotGreater(T a, T b) { return !(a > b); }
template <typename T> uint8_t IsNan(T a) { return std::isnan(a); }
template <typename T> uint8_t IsInfinite(T a) { return std::isinf(a); }
template <typename T> uint8_t IsFinite(T a) { return std::isfinite(a); }
template <typename T> uint8_t SignBit(T a) { return std::signbit(a); }
// clang-format on

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

// A NaN gives way to the other operand, and -0 is less than +0.
template <typename T>
T Min(T a, T b) {
  const T tie = std::bit_cast<T>(std::bit_cast<BitsOf<T>>(a) | std::bit_cast<BitsOf<T>>(b));
  const T least = ((a < b) | std::isnan(b)) ? a : b;
  return a == b ? tie : least;
}

template <typename T>
T Max(T a, T b) {
  const T tie = std::bit_cast<T>(std::bit_cast<BitsOf<T>>(a) & std::bit_cast<BitsOf<T>>(b));
  const T greatest = ((a > b) | std::isnan(b)) ? a : b;
  return a == b ? tie : greatest;
}

template <typename T, T kChoose(T, T)>
T KeepingNan(T a, T b) {
  const T chosen = kChoose(a, b);
  return std::isunordered(a, b) ? std::numeric_limits<T>::quiet_NaN() : chosen;
}

// How LLVM lowers `%` for the GPU. Unlike fmod, it is far off when the quotient is inexact.
template <typename T>
T Remainder(T a, T b) {
  const T rest = std::fma(-std::trunc(a / b), b, a);
  return std::isinf(b) ? a : rest;
}

float FlushSubnormal(float a) {
  return std::fabs(a) < std::numeric_limits<float>::min() ? std::copysign(0.0F, a) : a;
}

template <auto kFunction, typename... Floats>
float Flushing(Floats... operands) {
  return FlushSubnormal(kFunction(FlushSubnormal(operands)...));
}

// A result is flushed if it would be too small with all its digits, even if as a subnormal it
// rounds up to a normal number. `doubled` has those digits.
float FlushResult(float result, float doubled) {
  return std::fabs(doubled) < 0x1p-125F ? std::copysign(0.0F, result) : result;
}

template <float kFunction(float, float)>
float Scaled(float a, float b) {
  return FlushResult(kFunction(a, b), kFunction(2 * a, b));
}

float ScaledAndAdded(float a, float b, float c) {
  return FlushResult(std::fma(a, b, c), std::fma(2 * a, b, 2 * c));
}

// What tensor cores see of a float: they ignore the low 13 bits.
uint32_t TruncateToTf32(uint32_t bits) { return bits & 0xffffe000; }

constexpr LaneOperation kOperations[] = {
    {"add", Lanewise<Add<float>>, Lanewise<Add<double>>},
    {"sub", Lanewise<Subtract<float>>, Lanewise<Subtract<double>>},
    {"mul", Lanewise<Multiply<float>>, Lanewise<Multiply<double>>},
    {"div", Lanewise<Divide<float>>, Lanewise<Divide<double>>},
    {"rem", Lanewise<Remainder<float>>, LaneByLane<Remainder<double>>},
    {"fma", Lanewise<MultiplyAdd<float>>, Lanewise<MultiplyAdd<double>>},
    {"neg", Lanewise<Negate<float>>, LaneByLane<Negate<double>>},
    {"abs", Lanewise<Abs<float>>, LaneByLane<Abs<double>>},
    {"copysign", Lanewise<CopySign<float>>, LaneByLane<CopySign<double>>},
    {"rcp", Lanewise<Reciprocal<float>>, LaneByLane<Reciprocal<double>>},
    {"sqrt", Lanewise<Sqrt<float>>, LaneByLane<Sqrt<double>>},
    {"rsqrt", Lanewise<ReciprocalSqrt<float>>, LaneByLane<ReciprocalSqrt<double>>},
    {"floor", Lanewise<Floor<float>>, LaneByLane<Floor<double>>},
    {"ceil", Lanewise<Ceil<float>>, LaneByLane<Ceil<double>>},
    {"trunc", Lanewise<Truncate<float>>, LaneByLane<Truncate<double>>},
    {"rint", Lanewise<RoundToInteger<float>>, LaneByLane<RoundToInteger<double>>},
    {"saturate", Lanewise<Saturate<float>>, LaneByLane<Saturate<double>>},
    {"nextafter", LaneByLane<NextAfter<float>>, LaneByLane<NextAfter<double>>},
    {"min", Lanewise<Min<float>>, LaneByLane<Min<double>>},
    {"max", Lanewise<Max<float>>, LaneByLane<Max<double>>},
    {"min.nan", Lanewise<KeepingNan<float, Min>>, LaneByLane<KeepingNan<double, Min>>},
    {"max.nan", Lanewise<KeepingNan<float, Max>>, LaneByLane<KeepingNan<double, Max>>},

    {"flush", Lanewise<FlushSubnormal>},
    {"add.ftz", Lanewise<Flushing<Add<float>, float, float>>},
    {"sub.ftz", Lanewise<Flushing<Subtract<float>, float, float>>},
    {"mul.ftz", Lanewise<Flushing<Scaled<Multiply<float>>, float, float>>},
    {"div.ftz", Lanewise<Flushing<Scaled<Divide<float>>, float, float>>},
    {"fma.ftz", Lanewise<Flushing<ScaledAndAdded, float, float, float>>},
    {"fma.odd", Lanewise<MultiplyAddToOdd>},
    {"tf32", Lanewise<TruncateToTf32>},

    {"eq", Lanewise<Equal<float>>, LaneByLane<Equal<double>>},
    {"neu", Lanewise<Unequal<float>>, LaneByLane<Unequal<double>>},
    {"lt", Lanewise<Less<float>>, LaneByLane<Less<double>>},
    {"le", Lanewise<LessOrEqual<float>>, LaneByLane<LessOrEqual<double>>},
    {"ne", LaneByLane<LessOrGreater<float>>, LaneByLane<LessOrGreater<double>>},
    {"nan", LaneByLane<Unordered<float>>, LaneByLane<Unordered<double>>},
    {"num", LaneByLane<Ordered<float>>, LaneByLane<Ordered<double>>},
    {"equ", LaneByLane<EqualOrNan<float>>, LaneByLane<EqualOrNan<double>>},
    {"ltu", Lanewise<LessOrNan<float>>, LaneByLane<LessOrNan<double>>},
    {"leu", Lanewise<NotGreater<float>>, LaneByLane<NotGreater<double>>},
    {"isnan", LaneByLane<IsNan<float>>, LaneByLane<IsNan<double>>},
    {"isinf", LaneByLane<IsInfinite<float>>, LaneByLane<IsInfinite<double>>},
    {"isfinite", LaneByLane<IsFinite<float>>, LaneByLane<IsFinite<double>>},
    {"signbit", LaneByLane<SignBit<float>>, LaneByLane<SignBit<double>>},
};

}  // namespace

LaneFunction FloatLanes(std::string_view name, DType type) {
  return FindLanes(kOperations, name, type);
}

}  // namespace kwitness::inline machine
