#include "engine/core/float_format.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace kwitness {
namespace {

constexpr std::array kNarrowTypes = {DType::kF16, DType::kBF16, DType::kF8E4M3, DType::kF8E5M2};

TEST(FloatFormat, EveryBitPatternSurvivesDecodingAndEncoding) {
  for (DType type : kNarrowTypes) {
    for (uint64_t bits = 0; bits < uint64_t{1} << (8 * SizeOf(type)); ++bits) {
      const double value = DecodeFloat(type, bits);
      if (std::isnan(value)) continue;
      ASSERT_EQ(EncodeFloat(type, value), bits) << NameOf(type);
    }
  }
}

TEST(FloatFormat, EveryMidpointRoundsToTheEvenNeighbour) {
  for (DType type : kNarrowTypes) {
    for (uint64_t bits = 0; DecodeFloat(type, bits) < FormatOf(type).max; ++bits) {
      const double midpoint = (DecodeFloat(type, bits) + DecodeFloat(type, bits + 1)) / 2;
      ASSERT_EQ(EncodeFloat(type, midpoint), bits + bits % 2);
      ASSERT_EQ(EncodeFloat(type, std::nextafter(midpoint, 0.0)), bits);
      ASSERT_EQ(EncodeFloat(type, std::nextafter(midpoint, kInfinity)), bits + 1);
    }
  }
}

TEST(FloatFormat, OverflowsAtTheRightThreshold) {
  EXPECT_EQ(RoundTo(DType::kF16, 65519.99), 65504);
  EXPECT_EQ(RoundTo(DType::kF16, -65520), -kInfinity);
  EXPECT_EQ(RoundTo(DType::kF8E4M3, 464), 448);
  EXPECT_TRUE(std::isnan(RoundTo(DType::kF8E4M3, 465)));
  EXPECT_EQ(RoundTo(DType::kF32, 1e300), kInfinity);
}

RC_GTEST_PROP(FloatFormat, AgreesWithTheProcessorOnF32, (int64_t mantissa)) {
  const double value = std::ldexp(mantissa, *rc::gen::inRange(-220, 80));
  RC_ASSERT(EncodeFloat(DType::kF32, value) == std::bit_cast<uint32_t>(static_cast<float>(value)));
}

}  // namespace
}  // namespace kwitness
