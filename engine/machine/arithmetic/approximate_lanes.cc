// The approximate instructions, with the bits that an sm_90 GPU gives.
//
// Its special function unit interpolates: the top bits of the argument choose a quadratic, and the
// next 17 are the offset at which that is evaluated in fixed point (Oberman and Siu, "A
// High-Performance Area-Efficient Multifunction Interpolator", 2005). Each function here is a pair:
// one gives the argument's position in a table, and one makes the result from the sum found there.
// The layout of that fixed-point sum is as the envytools project describes it.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "engine/machine/arithmetic/approximate.h"
#include "engine/machine/arithmetic/approximate_tables.h"
#include "engine/machine/arithmetic/lanewise.h"
#include "engine/machine/arithmetic/narrow_floats.h"

namespace kwitness::inline machine {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr int kOffsetBits = 17;
constexpr int kSumBits = 40;  // After the point.
constexpr int kBatch = 32;

int32_t BitsOf(float x) { return std::bit_cast<int32_t>(x); }
int32_t ExponentOf(float x) { return (BitsOf(x) >> 23 & 0xff) - 127; }
int32_t FractionOf(float x) { return BitsOf(x) & 0x7fffff; }
bool IsTiny(float x) { return std::fabs(x) < std::numeric_limits<float>::min(); }
bool IsPositiveAndFinite(float x) { return (x > 0) & (x < kInfinite); }
// |x|, or `most` if that is less or x is NaN.
float SizeUpTo(float x, float most) { return std::fabs(x) < most ? std::fabs(x) : most; }

// t^2 / 2^19, without the partial products that fall below the last place.
int32_t Square(int32_t t) {
  int32_t square = (t >> 9) * (t >> 9) >> 1;
#pragma GCC unroll 7
  for (int bit = 2; bit < 9; ++bit) square += t >> (18 - bit) & -(t >> bit & 1);
  return square;
}

// A position is a segment's number, and then the offset. Each sum is a whole number.
[[gnu::flatten]] KWITNESS_VECTORIZED void Interpolate(const int32_t* coefficients, double bias,
                                                      const int32_t* positions, int count,
                                                      double* __restrict sums) {
  // Whole rows are copied, because a gather for each coefficient is slower.
  int32_t rows[kBatch][4];
#pragma GCC unroll 4
  for (int i = 0; i < count; ++i) {
    std::memcpy(rows[i], coefficients + 3 * (positions[i] >> kOffsetBits), sizeof rows[i]);
  }
  for (int i = 0; i < count; ++i) {
    const int32_t t = positions[i] & ((1 << kOffsetBits) - 1);
    sums[i] = rows[i][0] * 0x1p14 + bias + static_cast<double>(rows[i][1]) * t +
              static_cast<double>(rows[i][2]) * Square(t);
  }
}

template <const auto& kTable, int32_t kPosition(float), float kResult(float, double)>
[[gnu::flatten]] KWITNESS_VECTORIZED void Interpolated(void* __restrict out, const void* a,
                                                       const void* /*b*/, const void* /*c*/,
                                                       int64_t lanes) {
  for (int64_t first = 0; first < lanes; first += kBatch) {
    const float* x = static_cast<const float*>(a) + first;
    float* results = static_cast<float*>(out) + first;
    const int count = std::min<int64_t>(kBatch, lanes - first);
    int32_t differences = 0;
    for (int i = 0; i < count; ++i) differences |= BitsOf(x[i]) ^ BitsOf(x[0]);
    // Padding and broadcast divisors are the same in every lane.
    const int distinct = differences == 0 ? 1 : count;
    int32_t positions[kBatch];
    double sums[kBatch];
    for (int i = 0; i < distinct; ++i) positions[i] = kPosition(x[i]);
    Interpolate(kTable.coefficients, kTable.bias, positions, distinct, sums);
    for (int i = 0; i < distinct; ++i) results[i] = kResult(x[i], sums[i]);
    if (distinct < count) std::fill_n(results, count, float{results[0]});
  }
}

float Truncate(double x) {
  return static_cast<float>(std::bit_cast<double>(std::bit_cast<uint64_t>(x) >> 29 << 29));
}

// A positive sum times 2^exponent, or zero if that is subnormal.
float Normalize(double sum, int32_t exponent) {
  const int32_t bits = BitsOf(Truncate(sum)) + (exponent - kSumBits) * (1 << 23);
  return std::bit_cast<float>(bits < 1 << 23 ? 0 : bits);
}

int32_t PositionOfDivisor(float x) { return FractionOf(x) << 1; }

float Reciprocal(float x, double sum) {
  const float normal = Normalize(sum, -ExponentOf(x));
  return std::isnan(x) ? kNan : std::copysign(IsTiny(x) ? kInfinite : normal, x);
}

// A root's table spans two binades.
int32_t PositionOfRadicand(float x) { return (ExponentOf(x) & 1) << 23 | FractionOf(x); }

float Root(float x, double sum) {
  const float normal = Normalize(sum, ExponentOf(x) >> 1);
  const float other = x == kInfinite ? x : kNan;
  return IsTiny(x) ? std::copysign(0.0F, x) : IsPositiveAndFinite(x) ? normal : other;
}

float ReciprocalRoot(float x, double sum) {
  const float normal = Normalize(PositionOfRadicand(x) == 0 ? 0x1p40 : sum, -(ExponentOf(x) >> 1));
  const float other = x == kInfinite ? 0 : kNan;
  return IsTiny(x) ? std::copysign(kInfinite, x) : IsPositiveAndFinite(x) ? normal : other;
}

// Cut to 23 bits after the point. A negative fraction is complemented, not negated.
int32_t FixedPoint(float x) {
  const auto cut = static_cast<int32_t>(std::copysign(SizeUpTo(x, 128), x) * 0x1p23F);
  return cut + ((cut & -(cut & 0x7fffff)) >> 31);
}

int32_t PositionOfExponent(float x) { return FixedPoint(x) & 0x7fffff; }

float PowerOfTwo(float x, double sum) {
  const float normal = Normalize(sum, FixedPoint(x) >> 23);
  return std::isnan(x) ? kNan : normal;
}

// The result has 36 bits after the point, so near 1 few digits are right. It too is complemented.
float Logarithm(float x, double sum) {
  const double fixed = std::floor(sum / 16) + ExponentOf(x) * 0x1p36;
  const float normal = Truncate(fixed < 0 ? fixed + 1 : fixed) * 0x1p-36F;
  const float other = x == kInfinite ? x : kNan;
  return IsTiny(x) ? -kInfinite : x == 1 ? 0 : IsPositiveAndFinite(x) ? normal : other;
}

// In quadrants, with 23 bits after the point. ptxas multiplies into turns, rounding towards zero.
template <bool kIsCosine>
int32_t Angle(float x) {
  constexpr float kTurnsPerRadian = 0.15915494F;
  const float turns = Truncate(double{SizeUpTo(x, 0x1p40F)} * kTurnsPerRadian);
  return static_cast<int32_t>((turns - std::floor(turns)) * 0x1p25F) + (kIsCosine ? 1 << 23 : 0);
}

template <bool kIsCosine>
int32_t PositionOfAngle(float x) {
  const int32_t angle = Angle<kIsCosine>(x);
  return (angle ^ -(angle >> 23 & 1)) & 0x7fffff;
}

template <bool kIsCosine>
float Sine(float x, double sum) {
  const float size = Truncate(sum) * 0x1p-40F;
  const bool is_negative =
      ((Angle<kIsCosine>(x) >> 24 ^ (kIsCosine ? 0 : BitsOf(x) >> 31)) & 1) != 0;
  return std::fabs(x) < kInfinite ? (is_negative ? -size : size) : kNan;
}

// Each binade from 2^-8 to 8 has only a few segments, which is why the error reaches 1e-5.
int32_t PositionInTanh(float x) {
  constexpr int32_t kSegmentBits[] = {0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 3};
  constexpr int32_t kFirstSegment[] = {0, 1, 2, 3, 5, 7, 11, 15, 19, 27, 43};
  const int32_t binade = std::clamp(ExponentOf(x), -8, 2) + 8;
  return (kFirstSegment[binade] << kOffsetBits) + (FractionOf(x) >> (6 - kSegmentBits[binade]));
}

float Tanh(float x, double sum) {
  const float size = Normalize(sum, std::min(ExponentOf(x) + 1, 0));
  return std::fabs(x) >= 0x1p-8F ? std::copysign(std::fabs(x) < 8 ? size : 1, x) : x;
}

// The unit flushes subnormals. Without .ftz, ptxas scales the argument x into its range, and then
// scales the result y back.
float Raise(float y, float x) { return y * (IsTiny(x) ? 0x1p24F : 1); }
float RaiseOrLower(float y, float x) { return std::fabs(x) > 0x1p126F ? y / 4 : Raise(y, x); }
float Halve(float y, float x) { return y * (x < -126 ? 0.5F : 1); }
float RestoreRoot(float y, float x) { return y * (IsTiny(x) ? 0x1p-12F : 1); }
float RestoreReciprocalRoot(float y, float x) { return y * (IsTiny(x) ? 0x1p12F : 1); }
float RestoreLogarithm(float y, float x) { return y - (IsTiny(x) ? 24.0F : 0); }
// An underflow to zero is made exact, because processors are slow at the inexact kind.
float RestorePower(float y, float x) { return y * (x < -151 ? 0 : x < -126 ? y : 1); }

constexpr ApproximateLanes kApproximations[] = {
    {"rcp", Interpolated<kReciprocal, PositionOfDivisor, Reciprocal>, Lanewise<RaiseOrLower>,
     Lanewise<RaiseOrLower>},
    {"sqrt", Interpolated<kRoot, PositionOfRadicand, Root>, Lanewise<Raise>, Lanewise<RestoreRoot>},
    {"rsqrt", Interpolated<kReciprocalRoot, PositionOfRadicand, ReciprocalRoot>, Lanewise<Raise>,
     Lanewise<RestoreReciprocalRoot>},
    {"exp2", Interpolated<kPowerOfTwo, PositionOfExponent, PowerOfTwo>, Lanewise<Halve>,
     Lanewise<RestorePower>},
    {"log2", Interpolated<kLogarithm, FractionOf, Logarithm>, Lanewise<Raise>,
     Lanewise<RestoreLogarithm>},
    {"sin", Interpolated<kSine, PositionOfAngle<false>, Sine<false>>},
    {"cos", Interpolated<kSine, PositionOfAngle<true>, Sine<true>>},
    {"tanh", Interpolated<kTanh, PositionInTanh, Tanh>},
};

}  // namespace

const ApproximateLanes* FindApproximation(std::string_view name) {
  const auto* row = std::ranges::find(kApproximations, name, &ApproximateLanes::name);
  return row == std::end(kApproximations) ? nullptr : row;
}

LaneFunction DivisorScaleLanes(bool is_full) {
  return is_full ? Lanewise<RaiseOrLower> : Lanewise<Raise>;
}

}  // namespace kwitness::inline machine
