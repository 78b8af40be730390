// Each vectorised path, against the plain one that it stands for.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "oracles/bounds/enclosure.h"
#include "oracles/judge/allowance.h"
#include "tests/oracles/scene.h"

namespace kwitness {
namespace {

using enum DType;

TEST(Fold, TakesEachElementOnceAtEveryLength) {
  std::vector<double> powers;
  for (int length = 0; length < 52; powers.push_back(std::ldexp(1, length++))) {
    EXPECT_EQ(Fold(powers.data(), length, 0, std::plus()), std::ldexp(1, length) - 1);
  }
}

// Asking for allowances turns the comparison of whole stretches off.
TEST(Compare, JudgesStretchesAsItDoesSingleElements) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-*): the test must repeat.
  std::normal_distribution<double> normal;
  constexpr std::array kSlips = {1.0, 1 + 1e-6, 1.001, 1.02, -1.0, 1e30, kInfinity, kNaN};
  int failures = 0;
  constexpr int kRounds = 480;
  for (int round = 0; round < kRounds; ++round) {
    const DType type = std::array{kF32, kF16, kBF16}[round % 3];
    std::vector<double> values(1 + random() % 700);
    const double scale = std::ldexp(1, static_cast<int>(random() % 20) - 12);
    std::ranges::generate(values, [&] { return scale * normal(random); });
    Scene scene;
    const View x = scene.Given(values, type);
    scene.Returns(scene.graph.Apply(Op::kMul, {x, x}), type);

    std::vector<double> claimed = Vector(type, values).ToDoubles();
    for (double& value : claimed) value *= value;
    claimed[random() % claimed.size()] *= kSlips[round % kSlips.size()];
    const Results results = {.returned = {Vector(type, claimed)}};
    std::vector<std::vector<Allowance>> allowances(1);
    const Judgement plain = JudgeAndList(scene.contract, scene.input, scene.reference, results,
                                         Precision::kFloat64, {}, &allowances);
    const Judgement fast = scene.Judged(results.returned);

    ASSERT_EQ(fast.finding.has_value(), plain.finding.has_value()) << round;
    EXPECT_EQ(fast.judged, plain.judged) << round;
    EXPECT_EQ(fast.unjudged, plain.unjudged) << round;
    EXPECT_EQ(fast.worst_ratio, plain.worst_ratio) << round;
    failures += fast.finding ? 1 : 0;
  }
  EXPECT_GT(failures, kRounds / 4);
  EXPECT_LT(failures, kRounds * 7 / 8);
}

}  // namespace
}  // namespace kwitness
