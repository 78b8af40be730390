
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "engine/contract/solve/solver.h"
#include "tests/engine/contract/parsing.h"

namespace kwitness {
namespace {

using testing::StartsWith;

TEST(Satisfy, FindsTheFirstSizesOfAwkwardContracts) {
  const std::pair<const char*, Sizes> cases[] = {
      {"N % 384 == 0", {1, 384}},
      {"M == 1000003 * N", {1000003, 1}},
      {"N == 1371, M >= 5000", {5000, 1371}},
      {"M % N == 0, N > 6, M != N", {14, 7}},
      {"M * N == 1022117, 1 < M < N", {1009, 1013}},
      {"N % 7 == 3, N % 11 == 5, N % 13 == 1, N % 17 == 2", {1, 8893}},
      {"N & (N - 1) == 0, N > 70000", {1, 131072}},
      {"N == 2 ** M, N > 100", {7, 128}},
      {"N // 16 == 40, cdiv(M, 8) == 3", {17, 640}},
      {"M / N == 2.5", {5, 2}},
      {"N >= 0, 0 <= M <= 8", {0, 0}},
      {"N in 0 4\nM == 3 or M == 2", {2, 0}},
      {"in i: i32[9] range(0, 2 * N - 1) unique", {1, 5}},
      {"in cu: i32[M] offsets(N)", {2, 1}},
      {"in y: f32[N - 3]", {1, 3}},
  };
  for (const auto& [lines, sizes] : cases) {
    const Contract contract = Parse(fmt::format("in x: f32[M, N]\n{}", lines));
    EXPECT_EQ(FindExample(Rules(contract)).value().sizes, sizes) << lines;
  }
}

TEST(Satisfy, NamesTheFewestLinesThatContradictEachOther) {
  const std::pair<const char*, const char*> cases[] = {
      {"N <= 8\nM <= 4\nN % 16 == 0",
       "5:1: these contradict each other: 'N <= 8' (line 3) and 'N % 16 == 0' (line 5)"},
      {"N in 16 32\nN > 40",
       "4:1: these contradict each other: 'N in 16 32' (line 3) and 'N > 40'"},
      {"M < N\nN < M", "4:1: found no sizes that satisfy 'M < N' (line 3) and 'N < M' (line 4)"},
      {"N < 1", "3:1: no sizes satisfy 'N < 1'"},
      {"in y: f32[N] range(1, 0)", "3:4: no values satisfy 'y: f32[N] range(1, 0)': the range is"},
      {"in y: u8[N] range(300, 400)", "3:4: no values satisfy 'y: u8[N] range(300, 400)'"},
      {"in y: f16[N] range(0.1, 0.10001)",
       "3:4: no values satisfy 'y: f16[N] range(0.1, 0.10001)'"},
      {"in y: i32[N] range(0.2, 0.8)", "3:4: no values satisfy"},
      {"in y: i8[300] unique", "3:4: no values satisfy 'y: i8[300] unique': the range has too few"},
      {"in y: i32[N] range(0, 3) unique\nN > 4", "4:1: these contradict each other: 'y: i32[N]"},
      {"in y: i32[1] offsets(N)", "3:4: no values satisfy 'y: i32[1] offsets(N)'"},
  };
  for (const auto& [lines, refusal] : cases) {
    EXPECT_THAT(RefusalOf(fmt::format("in x: f32[M, N]\n{}", lines)), StartsWith(refusal));
  }
}

std::string AnyTerm(int depth) {
  if (depth == 0 || *rc::gen::element(true, false, false)) {
    return *rc::gen::element<std::string>("A", "B", "A", "B", "1", "2", "3", "7", "-2", "0.5");
  }
  const std::string left = AnyTerm(depth - 1);
  const std::string right = AnyTerm(depth - 1);
  const auto form = *rc::gen::element<std::string>(
      "({} + {})", "({} - {})", "({} * {})", "({} // {})", "({} % {})", "({} / {})", "min({}, {})",
      "max({}, {})", "cdiv({}, {})", "abs({} - {})", "(-{} + {})", "({} ** 2 - {})");
  return fmt::format(fmt::runtime(form), left, right);
}

std::string AnyComparison() {
  const std::string left = AnyTerm(2);
  const auto op = *rc::gen::element<std::string>("==", "==", "!=", "<", "<=", ">", ">=");
  return left + op + AnyTerm(2);
}

TEST(Satisfy, AgreesWithTryingEverySize) {
  const auto agrees = [] {
    const std::string first = AnyComparison();
    const auto joint = *rc::gen::element<std::string>(" and ", " or ", " and not ");
    const std::string constraint = first + joint + AnyComparison();
    RC_LOG() << constraint;
    // The first alternative keeps the contract valid, and lets the dims be 0.
    const Contract lenient = Parse("in x: f32[A, B]\nA == 0 or B == 0 or (" + constraint + ")");
    bool possible = false;
    for (int64_t i = 0; i < 144; ++i) {
      const auto truth = Evaluate(lenient.constraints[0], {{"A", 1 + i / 12}, {"B", 1 + i % 12}});
      possible |= truth && AsDouble(*truth) != 0;
    }
    const std::string refusal =
        RefusalOf("in x: f32[A, B]\n1 <= A <= 12, 1 <= B <= 12\n" + constraint);
    RC_ASSERT((refusal == "accepted") == possible);
  };
  EXPECT_TRUE(rc::check(agrees));
}

TEST(Solve, MovesAWishAsLittleAsItCan) {
  const Contract contract = Parse("in x: f32[HQ, HK, N]\nHQ % HK == 0\nN % 384 == 0");
  const Rules rules(contract);
  const auto solve = [&](const Sizes& wish, size_t first) {
    return Solve(rules, rules.conditions(), {wish, {}, BoxOf(contract), {first}}).sizes.value();
  };
  EXPECT_EQ(solve({12, 5, 1000}, 0), (Sizes{12, 4, 768}));
  EXPECT_EQ(solve({12, 5, 1}, 1), (Sizes{10, 5, 384}));
}

}  // namespace
}  // namespace kwitness
