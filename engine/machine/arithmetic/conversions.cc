#include "engine/machine/arithmetic/conversions.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "engine/machine/arithmetic/lanewise.h"

namespace kwitness {
namespace {

constexpr uint32_t kSignBit = 0x80000000;
constexpr uint32_t kExponentBits = 0x7f800000;
constexpr float kInfinite = std::numeric_limits<float>::infinity();

constexpr float PowerOfTwo(int n) { return std::bit_cast<float>((n + 127) << 23); }

// A format with fewer exponent bits than a float. No function branches, so that all vectorise.
template <typename Bits, int kMantissa, int kLargest, bool kHasInfinity>
struct SmallFloat {
  static constexpr int kWidth = sizeof(Bits) * 8;
  static constexpr int kBias = (1 << (kWidth - kMantissa - 2)) - 1;
  static constexpr int kShift = 23 - kMantissa;
  static constexpr uint32_t kMagnitude = (1 << (kWidth - 1)) - 1;
  static constexpr uint32_t kFirstSpecial =
      kHasInfinity ? kMagnitude >> kMantissa << kMantissa : kMagnitude;
  static constexpr uint32_t kRebias = (127 - kBias) << 23;
  static constexpr float kMinNormal = PowerOfTwo(1 - kBias);
  static constexpr float kMinSubnormal = PowerOfTwo(1 - kBias - kMantissa);
  static constexpr float kOverflow = kWidth == 8 ? kLargest : kInfinite;

  static float Binade(float x) {
    const auto binade = std::bit_cast<float>(std::bit_cast<uint32_t>(x) & kExponentBits);
    return std::min(std::max(binade, kMinNormal), 0x1p20F);
  }

  static float Round(float x) {
    // Adding this pushes exactly the unwanted bits out of a float.
    const float shifter = Binade(x) * PowerOfTwo(kShift);
    const float rounded = (std::fabs(x) + shifter) - shifter;
    return std::copysign(rounded > kLargest ? kOverflow : rounded, x);
  }

  static float RoundTowardZero(float x) {
    if (!std::isfinite(x)) return kHasInfinity && std::isinf(x) ? x : Round(x);
    const float unit = Binade(x) * PowerOfTwo(-kMantissa);
    return std::copysign(std::min<float>(std::trunc(std::fabs(x) / unit) * unit, kLargest), x);
  }

  static Bits Pack(float x) {
    const auto bits = std::bit_cast<uint32_t>(x);
    const uint32_t magnitude = bits & ~kSignBit;
    const uint32_t normal = (magnitude - kRebias) >> kShift;
    const uint32_t subnormal = std::bit_cast<uint32_t>(std::fabs(x) + kMinSubnormal * 0x1p23F);
    const uint32_t special = magnitude >> kShift | kFirstSpecial;
    const uint32_t finite = std::fabs(x) < kMinNormal ? subnormal : normal;
    const uint32_t packed = magnitude >= kExponentBits ? special : finite;
    return static_cast<Bits>((packed & kMagnitude) | (bits & kSignBit) >> (32 - kWidth));
  }

  static float Unpack(Bits bits) {
    const auto magnitude = static_cast<int32_t>(bits & kMagnitude);
    const uint32_t normal = (magnitude << kShift) + kRebias;
    const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * kMinSubnormal);
    const uint32_t special = magnitude << kShift | kExponentBits;
    const uint32_t finite = magnitude < 1 << kMantissa ? subnormal : normal;
    const uint32_t unpacked = magnitude >= static_cast<int32_t>(kFirstSpecial) ? special : finite;
    return std::bit_cast<float>(unpacked | (uint32_t{bits} << (32 - kWidth) & kSignBit));
  }
};

// The top half of a float.
struct BrainFloat {
  static float Round(float x) {
    const auto bits = std::bit_cast<uint32_t>(x);
    const uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
    return std::bit_cast<float>((std::isnan(x) ? ~kSignBit : rounded) & 0xffff0000);
  }
  static float RoundTowardZero(float x) { return std::isnan(x) ? Round(x) : Unpack(Pack(x)); }
  static uint16_t Pack(float x) { return std::bit_cast<uint32_t>(x) >> 16; }
  static float Unpack(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

float RoundToOdd(double x) {
  const auto nearest = static_cast<float>(x);
  if (nearest == x || std::isnan(x)) return nearest;
  const uint32_t toward_zero =
      std::bit_cast<uint32_t>(nearest) - (std::fabs(nearest) > std::fabs(x) ? 1 : 0);
  return std::bit_cast<float>(toward_zero | 1);
}

template <typename From, typename To>
To Cast(From x) {
  return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): extending is the point.
}

template <typename Narrow>
int32_t Wrap(int32_t x) {
  return static_cast<Narrow>(x);  // NOLINT(bugprone-signed-char-misuse): likewise.
}

uint8_t LowBit(int32_t x) { return x & 1; }
uint8_t NotZero(uint8_t x) { return x != 0; }
int32_t SpreadBit(uint8_t x) { return -x; }

// PTX's cvt: NaN gives 0 between 32-bit types, and only the top bit if either has 64.
template <typename From, typename To>
To Saturate(From x) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kLow = static_cast<From>(Limits::min());
  constexpr From kHigh = static_cast<From>(To{1} << (Limits::digits - 1)) * 2;
  constexpr auto kFromNan =
      sizeof(From) + sizeof(To) == 8 ? 0 : static_cast<To>(uint64_t{1} << (sizeof(To) * 8 - 1));
  const auto inside = static_cast<To>(((x > kLow) & (x < kHigh)) ? x : kLow);
  const To saturated = x >= kHigh ? Limits::max() : inside;
  return std::isnan(x) ? kFromNan : saturated;
}

struct NarrowType {
  DType type;
  LaneFunction pack = nullptr;
  LaneFunction unpack = nullptr;
  LaneFunction round = nullptr;
  LaneFunction round_toward_zero = nullptr;
};

template <typename Format>
constexpr NarrowType NarrowFloat(DType type) {
  return {type, Lanewise<Format::Pack>, Lanewise<Format::Unpack>, Lanewise<Format::Round>,
          LaneByLane<Format::RoundTowardZero>};
}

constexpr NarrowType kNarrowTypes[] = {
    NarrowFloat<SmallFloat<uint16_t, 10, 65504, true>>(DType::kF16),
    NarrowFloat<BrainFloat>(DType::kBF16),
    NarrowFloat<SmallFloat<uint8_t, 3, 448, false>>(DType::kF8E4M3),
    NarrowFloat<SmallFloat<uint8_t, 2, 57344, true>>(DType::kF8E5M2),
    {DType::kI16, Lanewise<Cast<int32_t, int16_t>>, Lanewise<Cast<int16_t, int32_t>>},
    {DType::kI8, Lanewise<Cast<int32_t, int8_t>>, Lanewise<Cast<int8_t, int32_t>>},
    {DType::kBool, nullptr, LaneByLane<NotZero>},
};

NarrowType Narrow(DType type) {
  for (const NarrowType& row : kNarrowTypes) {
    if (row.type == type) return row;
  }
  return {type};
}

struct CastRow {
  DType from;
  DType to;
  LaneFunction if_signed;
  LaneFunction if_unsigned = if_signed;
};

using enum DType;

constexpr CastRow kCasts[] = {
    {kBool, kI32, LaneByLane<SpreadBit>, Lanewise<Cast<uint8_t, int32_t>>},
    {kI32, kI64, Lanewise<Cast<int32_t, int64_t>>, Lanewise<Cast<uint32_t, int64_t>>},
    {kI64, kI32, Lanewise<Cast<int64_t, int32_t>>},
    {kF32, kF64, Lanewise<Cast<float, double>>},
    {kF64, kF32, Lanewise<Cast<double, float>>},
    {kI32, kF32, Lanewise<Cast<int32_t, float>>, LaneByLane<Cast<uint32_t, float>>},
    {kI32, kF64, Lanewise<Cast<int32_t, double>>, LaneByLane<Cast<uint32_t, double>>},
    {kI64, kF32, LaneByLane<Cast<int64_t, float>>, LaneByLane<Cast<uint64_t, float>>},
    {kI64, kF64, LaneByLane<Cast<int64_t, double>>, LaneByLane<Cast<uint64_t, double>>},
    {kF32, kI32, Lanewise<Saturate<float, int32_t>>, LaneByLane<Saturate<float, uint32_t>>},
    {kF32, kI64, LaneByLane<Saturate<float, int64_t>>, LaneByLane<Saturate<float, uint64_t>>},
    {kF64, kI32, LaneByLane<Saturate<double, int32_t>>, LaneByLane<Saturate<double, uint32_t>>},
    {kF64, kI64, LaneByLane<Saturate<double, int64_t>>, LaneByLane<Saturate<double, uint64_t>>},
};

}  // namespace

LaneFunction PackLanes(DType type) { return Narrow(type).pack; }
LaneFunction UnpackLanes(DType type) { return Narrow(type).unpack; }
LaneFunction RoundLanes(DType type) { return Narrow(type).round; }
LaneFunction RoundTowardZeroLanes(DType type) { return Narrow(type).round_toward_zero; }
LaneFunction RoundToOddLanes() { return LaneByLane<RoundToOdd>; }

LaneFunction WrapLanes(DType type, Sign sign) {
  const bool is_signed = sign == Sign::kSigned;
  if (type == kBool) return Lanewise<LowBit>;
  if (type == kI8 && is_signed) return Lanewise<Wrap<int8_t>>;
  if (type == kI8) return Lanewise<Wrap<uint8_t>>;
  if (type == kI16 && is_signed) return Lanewise<Wrap<int16_t>>;
  if (type == kI16) return Lanewise<Wrap<uint16_t>>;
  return nullptr;
}

LaneFunction CastLanes(DType from, DType to, Sign sign) {
  for (const CastRow& row : kCasts) {
    if (row.from != from || row.to != to) continue;
    return sign == Sign::kSigned ? row.if_signed : row.if_unsigned;
  }
  return nullptr;
}

}  // namespace kwitness
