// How often each kind of input comes up. A bug that needs a rare kind is as good as missed.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>

#include "engine/core/float_format.h"
#include "generators/case_space.h"
#include "tests/generators/contracts.h"

namespace kwitness {
namespace {

using Doubles = std::vector<double>;

// One drawn input, seen through its first argument.
struct Sample {
  Input input;
  Doubles values;

  int64_t operator[](const char* dim) const { return input.dims.at(dim); }
  const Placement& placement() const { return input.arguments[0].tensor()->placement; }
  double least() const { return std::ranges::min(values); }
  double greatest() const { return std::ranges::max(values); }
  int64_t count(double value) const { return std::ranges::count(values, value); }
};

struct Kind {
  const char* name;
  double percent;  // The least share of draws.
  std::function<bool(const Sample&)> matches;
};

void ExpectShares(std::string_view lines, int64_t elements, int draws,
                  const std::vector<Kind>& kinds) {
  const Contract contract = ContractOf(lines);
  const CaseSpace space(contract);
  Random random(1);
  std::vector<int> counts(kinds.size());
  for (int i = 0; i < draws; ++i) {
    Sample sample{space.Materialize(space.Draw(random, {elements}))};
    const TensorArgument* tensor = sample.input.arguments[0].tensor();
    if (tensor != nullptr && elements <= 4096) sample.values = tensor->values.ToDoubles();
    for (size_t k = 0; k < kinds.size(); ++k) counts[k] += kinds[k].matches(sample) ? 1 : 0;
  }
  for (size_t k = 0; k < kinds.size(); ++k) {
    EXPECT_GE(100.0 * counts[k] / draws, kinds[k].percent) << kinds[k].name;
  }
}

bool IsBlock(int64_t n) { return n >= 16 && std::has_single_bit(static_cast<uint64_t>(n)); }

TEST(Frequency, OfShapes) {
  ExpectShares("in x: u8[M, N]", 1024, 2000,
               {{"one row", 8, [](auto& s) { return s["M"] == 1; }},
                {"a whole block", 4, [](auto& s) { return IsBlock(s["N"]); }},
                {"one past a block", 3, [](auto& s) { return IsBlock(s["N"] - 1); }},
                {"one short of a block", 2, [](auto& s) { return IsBlock(s["N"] + 1); }},
                {"blocks, not a power of two", 1,
                 [](auto& s) { return s["N"] % 32 == 0 && !IsBlock(s["N"]); }},
                {"square", 4, [](auto& s) { return s["M"] == s["N"] && s["M"] > 1; }},
                {"both large", 2, [](auto& s) { return s["M"] > 16 && s["N"] > 16; }}});
  ExpectShares("in x: u8[M, N]", 1 << 19, 300,
               {{"a row past 2^16", 5, [](auto& s) { return s["N"] > 1 << 16; }},
                {"a row past 2^17", 1, [](auto& s) { return s["N"] > 1 << 17; }},
                {"many rows", 5, [](auto& s) { return s["M"] > 1 << 16; }}});
}

TEST(Frequency, OfConstrainedShapes) {
  ExpectShares("in x: u8[HQ, HK, C, D]\nHQ % HK == 0\nC in 1 HQ\nD in 16 32 64", 4096, 1000,
               {{"true groups", 8, [](auto& s) { return s["HK"] > 1 && s["HQ"] > s["HK"]; }},
                {"a shared table", 15, [](auto& s) { return s["C"] == 1 && s["HQ"] > 1; }},
                {"a table each", 15, [](auto& s) { return s["C"] > 1; }},
                {"the last choice", 20, [](auto& s) { return s["D"] == 64; }}});
  ExpectShares("in x: u8[M, N]\nN % 384 == 0\nM >= 0", 4096, 500,
               {{"several multiples", 20, [](auto& s) { return s["N"] > 384; }},
                {"empty", 2, [](auto& s) { return s["M"] == 0; }},
                {"not empty", 80, [](auto& s) { return s["M"] > 0; }}});
}

TEST(Frequency, OfLayoutsAndPlatforms) {
  const auto stride = [](const Sample& s, int axis) { return s.placement().strides[axis]; };
  ExpectShares(
      "in x: u8[M, N]\nM >= 2, N >= 2", 64, 2000,
      {{"dense", 45,
        [](auto& s) {
          return s.placement() == Placement::Dense({s["M"], s["N"]});
        }},
       {"transposed", 8, [&](auto& s) { return stride(s, 0) == 1 && stride(s, 1) >= s["M"]; }},
       {"padded rows", 5, [&](auto& s) { return stride(s, 1) == 1 && stride(s, 0) > s["N"]; }},
       {"stepped", 3, [&](auto& s) { return stride(s, 1) == 2 && stride(s, 0) > 2; }},
       {"offset", 4, [](auto& s) { return s.placement().offset > 0; }},
       {"broadcast", 5, [&](auto& s) { return stride(s, 0) * stride(s, 1) == 0; }},
       {"a cold tuner", 28, [](auto& s) { return s.input.platform.cold_tuner; }},
       {"a late config", 3, [](auto& s) { return s.input.platform.tuner_choice > 100; }},
       {"one SM", 5, [](auto& s) { return s.input.platform.sm_count == 1; }}});
}

TEST(Frequency, OfFloats) {
  const auto spread = [](const Sample& s) { return s.greatest() - s.least(); };
  ExpectShares(
      "in x: f16[N]\nN >= 16", 64, 3000,
      {{"benign", 35, [&](auto& s) { return spread(s) > 0.1 && spread(s) < 20; }},
       {"all zero", 1.5, [](auto& s) { return s.count(0) == s["N"]; }},
       {"constant", 4, [&](auto& s) { return spread(s) == 0 && s.least() != 0; }},
       {"all negative", 5, [](auto& s) { return s.greatest() < 0; }},
       {"all far below zero", 2, [](auto& s) { return s.greatest() < -100; }},
       {"an offset with a small spread", 1.5,
        [&](auto& s) { return spread(s) > 0 && spread(s) * 20 < std::fabs(s.least()); }},
       {"overflowing exp", 12, [](auto& s) { return s.greatest() > 89; }},
       {"the top of the range", 1, [](auto& s) { return s.greatest() == 6e4; }},
       {"subnormal", 1.5, [&](auto& s) { return spread(s) > 0 && spread(s) < 0x1p-13; }},
       {"a ramp", 1, [&](auto& s) { return spread(s) > 0 && std::ranges::is_sorted(s.values); }}});
  ExpectShares(
      "in x: f32[N] range(0, 1)\nN >= 16", 64, 500,
      {{"inside a narrow range", 60, [](auto& s) { return s.count(0) + s.count(1) < 4; }}});
}

TEST(Frequency, OfAllowedValues) {
  const auto in_first_row = [](const Sample& s) {
    return std::count(s.values.begin(), s.values.begin() + s["N"], -kInfinity);
  };
  ExpectShares("in x: f32[M, N] allow(-inf)\nM >= 2, N >= 4", 64, 2000,
               {{"nowhere", 35, [](auto& s) { return s.count(-kInfinity) == 0; }},
                {"once", 8, [](auto& s) { return s.count(-kInfinity) == 1; }},
                {"one whole row", 1,
                 [&](auto& s) { return in_first_row(s) == s["N"] && s.greatest() > -kInfinity; }},
                {"everywhere", 2, [](auto& s) { return s.greatest() == -kInfinity; }}});
}

TEST(Frequency, OfIndices) {
  const auto lengths = [](const Sample& s) {
    Doubles steps(s.values.size());
    std::adjacent_difference(s.values.begin(), s.values.end(), steps.begin());
    return std::ranges::minmax(Doubles(steps.begin() + 1, steps.end()));
  };
  ExpectShares("in cu: i32[B + 1] offsets(T)\nin x: u8[T]\n3 <= B <= 8, T >= 16", 256, 1000,
               {{"an empty sequence", 20, [&](auto& s) { return lengths(s).min == 0; }},
                {"no empty sequence", 25, [&](auto& s) { return lengths(s).min > 0; }},
                {"even", 5, [&](auto& s) { return lengths(s).max - lengths(s).min <= 1; }},
                {"very uneven", 10, [&](auto& s) { return lengths(s).max > 0.9 * s["T"]; }}});
  ExpectShares("in i: i64[M] range(0, V - 1)\nin x: u8[V]\nM >= 3, V >= 20", 256, 1000,
               {{"the first index", 25, [](auto& s) { return s.least() == 0; }},
                {"the last index", 20, [](auto& s) { return s.greatest() == s["V"] - 1; }},
                {"one index throughout", 4, [](auto& s) { return s.least() == s.greatest(); }}});
}

TEST(Frequency, OfScalars) {
  const auto is = [](const Value& wanted) {
    return [wanted](const Sample& s) { return s.input.arguments[0].value == wanted; };
  };
  ExpectShares("in n: int range(-1000, 1000) optional", 1, 1000,
               {{"None", 25, is({})},
                {"the low end", 3, is(int64_t{-1000})},
                {"the high end", 3, is(int64_t{1000})},
                {"zero", 0.5, is(int64_t{0})}});
}

TEST(Values, StayWhereTheyWereWhenADimShrinks) {
  const Contract contract = ContractOf("in x: f32[M, N]\nM >= 2, N >= 2");
  const CaseSpace space(contract);
  Random random(2);
  for (int i = 0; i < 300; ++i) {
    const Case large = space.Draw(random, {1024});
    if (large.operands[0].recipe.pattern == Recipe::Pattern::kCounting) continue;
    Case small = large;
    small.dims = {2, 2};
    const auto second_row = [&](const Case& source) {
      return space.Materialize(source).arguments[0].tensor()->values.Get(source.dims[1] + 1);
    };
    EXPECT_EQ(second_row(small), second_row(large));
  }
}

TEST(Values, AreRoundedAsTheirTypeRoundsThem) {
  const Contract contract =
      ContractOf("in x: T[N] range(-448, 448)\nT in f64 f16 bf16 f8e4m3 f8e5m2");
  const CaseSpace space(contract);
  Random random(3);
  for (int i = 0; i < 300; ++i) {
    Case source = space.Draw(random, {64});
    const DType type = source.types[0];
    const Tensor narrow = space.Materialize(source).arguments[0].tensor()->values;
    source.types[0] = DType::kF64;
    const Doubles wide = space.Materialize(source).arguments[0].tensor()->values.ToDoubles();
    EXPECT_EQ(narrow, Tensor::FromDoubles(type, narrow.shape, wide));
  }
}

}  // namespace
}  // namespace kwitness
