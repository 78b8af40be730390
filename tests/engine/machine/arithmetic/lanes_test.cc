#include "engine/machine/arithmetic/lanes.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "engine/core/float_format.h"
#include "engine/machine/arithmetic/approximate.h"
#include "engine/machine/arithmetic/conversions.h"
#include "engine/machine/arithmetic/matmul.h"
#include "engine/machine/arithmetic/strided_copy.h"

namespace kwitness {
namespace {

template <typename Out, typename In>
std::vector<Out> Apply(LaneFunction function, const std::vector<In>& a,
                       const std::vector<In>& b = {}) {
  std::vector<Out> out(a.size());
  function(out.data(), a.data(), b.data(), nullptr, std::ssize(a));
  return out;
}

// Floats of every exponent, with ties for each narrow format and their neighbours.
std::vector<float> AwkwardFloats() {
  std::vector<float> values;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 0x1f000) {
    for (uint32_t nudge : {0U, 1U, ~0U}) {
      values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits) + nudge));
    }
  }
  return values;
}

TEST(Lanes, NarrowFloatsRoundAndPackAsTheirFormatsDefine) {
  const std::vector<float> values = AwkwardFloats();
  for (DType type : {DType::kF16, DType::kBF16, DType::kF8E4M3, DType::kF8E5M2}) {
    const double limit = SizeOf(type) == 1 ? FormatOf(type).max : kInfinity;
    const auto rounded = Apply<float>(RoundLanes(type), values);
    const auto packed = Apply<uint16_t>(PackLanes(type), rounded);
    std::vector<float> unpacked(values.size());
    UnpackLanes(type)(unpacked.data(), packed.data(), nullptr, nullptr, std::ssize(values));
    for (size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) {
        ASSERT_TRUE(std::isnan(unpacked[i])) << NameOf(type);
        continue;
      }
      const double expected = RoundTo(type, std::clamp<double>(values[i], -limit, limit));
      ASSERT_EQ(rounded[i], expected) << NameOf(type) << " " << values[i];
      ASSERT_EQ(unpacked[i], expected) << NameOf(type) << " " << values[i];
    }
  }
}

TEST(Lanes, DoublesAreRoundedOnlyOnceOnTheWayToHalves) {
  const double just_above_a_tie = 1 + 0x1p-11 + 0x1p-40;
  const auto floats =
      Apply<float>(RoundToOddLanes(DType::kF64, Sign::kSigned), std::vector{just_above_a_tie});
  EXPECT_EQ(Apply<float>(RoundLanes(DType::kF16), floats)[0], 1 + 0x1p-10);
}

// tests/python/ptx holds the bits to a GPU's. This visits every segment of every table.
TEST(Lanes, ApproximationsStayWithinWhatWasMeasured) {
  struct Bound {
    const char* name;
    double (*exact)(double);
    double relative;
    double absolute = 0;
  };
  constexpr Bound kBounds[] = {
      {"rcp", [](double x) { return 1 / x; }, 0x1p-23},
      {"sqrt", [](double x) { return std::sqrt(x); }, 0x1p-23},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }, 0x1.2p-23},
      {"exp2", [](double x) { return std::exp2(x); }, 0x1p-22},
      {"log2", [](double x) { return std::log2(x); }, 0x1p-23, 0x1p-22},
      {"sin", [](double x) { return std::sin(x); }, 0, 0x1p-18},
      {"cos", [](double x) { return std::cos(x); }, 0, 0x1p-18},
      {"tanh", [](double x) { return std::tanh(x); }, 1.2e-5},
  };
  std::vector<float> values(1001, 3.0F);
  for (int i = 0; i < 20'000; ++i) values.push_back(std::exp2(-10 + 14.0F * i / 20'000));
  for (const auto& [name, exact, relative, absolute] : kBounds) {
    const auto results = Apply<float>(FindApproximation(name)->flushing, values);
    for (size_t i = 0; i < values.size(); ++i) {
      const double truth = exact(values[i]);
      ASSERT_NEAR(results[i], truth, std::fabs(truth) * relative + absolute)
          << name << " of " << values[i];
    }
  }
}

TEST(Lanes, DivisionNeverTraps) {
  const std::vector<int32_t> a = {7, INT32_MIN, -7, INT32_MAX};
  const std::vector<int32_t> b = {0, -1, 2, INT32_MAX - 1};
  EXPECT_EQ(Apply<int32_t>(IntegerLanes("div", DType::kI32), a, b),
            (std::vector{-1, INT32_MIN, -3, 1}));
  EXPECT_EQ(Apply<int32_t>(IntegerLanes("rem", DType::kI32), a, b), (std::vector{-1, 0, -1, 1}));
}

TEST(Matmul, PatchesAgreeWithThePlainSum) {
  for (const MatmulShape shape : {MatmulShape{2, 8, 5, 32}, MatmulShape{1, 2, 3, 4}}) {
    const auto [batches, rows, depth, columns] = shape;
    std::vector<float> input(1024);
    for (size_t i = 0; i < input.size(); ++i) input[i] = static_cast<float>(i * i % 7);
    std::vector<float> out(batches * rows * columns);
    Matmul(DType::kF32, shape, out.data(), input.data(), &input[1], &input[2]);
    for (int64_t at = 0; at < std::ssize(out); ++at) {
      const int64_t row = at / columns;
      float sum = input[2 + at];
      for (int64_t k = 0; k < depth; ++k) {
        sum +=
            input[row * depth + k] * input[1 + (row / rows * depth + k) * columns + at % columns];
      }
      ASSERT_EQ(out[at], sum);
    }
  }
}

TEST(StridedCopy, BroadcastsTransposesAndReverses) {
  const auto pick = [](const Shape& shape, const LaneLayout& from) {
    std::vector<int32_t> source(6);
    std::iota(source.begin(), source.end(), 0);
    std::vector<int32_t> out(ElementCount(shape));
    StridedCopy(shape, {RowMajorStrides(shape)}, from).Run(4, out.data(), source.data());
    return out;
  };
  EXPECT_EQ(pick({2, 2, 2}, {{1, 0, 2}}), (std::vector{0, 2, 0, 2, 1, 3, 1, 3}));
  EXPECT_EQ(pick({3, 2}, {{1, 3}}), (std::vector{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(pick({2, 3}, {{3, -1}, 2}), (std::vector{2, 1, 0, 5, 4, 3}));
}

}  // namespace
}  // namespace kwitness
