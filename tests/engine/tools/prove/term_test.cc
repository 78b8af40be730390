#include "engine/tools/prove/logic/term.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "engine/tools/prove/logic/bits.h"
#include "engine/tools/prove/logic/facts.h"

namespace kwitness::prove {
namespace {

// A term beside the number that it should come to.
struct Computed {
  Term term;
  int64_t value;
};

Computed Draw(std::mt19937& random, const std::array<Computed, 3>& leaves, int depth) {
  if (depth == 0) {
    const int constant = static_cast<int>(random() % 21) - 8;
    return random() % 3 == 0 ? Computed{constant, constant} : leaves[random() % 3];
  }
  const auto [a, x] = Draw(random, leaves, depth - 1);
  const auto [b, y] = Draw(random, leaves, static_cast<int>(random() % depth));
  const int64_t floor = y == 0 ? 0 : x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
  switch (random() % 10) {
    case 0:
      return {a - b, x - y};
    case 1:
      return {a * b, x * y};
    case 2:
      return {Min(a, b), std::min(x, y)};
    case 3:
      return {Max(a, b), std::max(x, y)};
    case 4:
      return y == 0 ? Computed{a, x} : Computed{FloorDivide(a, b), floor};
    case 5:
      return y == 0 ? Computed{a, x} : Computed{Modulo(a, b), x - floor * y};
    case 6:
      return {Choose(Not(Any({Less(a, b), Equal(a, 3)})), a, b), x < y || x == 3 ? y : x};
    case 7:
      return b.constant() ? Computed{BitXor(a, b), x ^ y} : Computed{BitAnd(a, -6), x & -6};
    default:
      return {a + b, x + y};
  }
}

TEST(Term, NormalFormsAndIntervalsKeepTheValue) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const Terms symbols = {Symbol("a", {1, 40}), Symbol("b", {0, 7}), Symbol("c", {-9, 9})};
  for (int round = 0; round < 1500; ++round) {
    const std::array<Computed, 3> leaves = {
        {{symbols[0], static_cast<int64_t>(1 + random() % 40)},
         {symbols[1], static_cast<int64_t>(random() % 8)},
         {symbols[2], static_cast<int64_t>(random() % 19) - 9}}};
    const auto [term, value] = Draw(random, leaves, 3);
    const Terms values = {leaves[0].value, leaves[1].value, leaves[2].value};
    ASSERT_EQ(ToText(Substitute(term, symbols, values)), std::to_string(value)) << ToText(term);
    ASSERT_TRUE((Interval{value, value}.Within(term->range))) << ToText(term);
  }
}

TEST(Term, TwoSpellingsOfAPolynomialAreOneTerm) {
  const Term m = Symbol("M", {1, 99});
  const Term n = Symbol("N", {1, 99});
  EXPECT_TRUE((m + 1) * (n - 1) == m * n - m + n - 1);
  EXPECT_TRUE(FloorDivide(m * n * 4, n * 2) == 2 * m);
  EXPECT_EQ(ToText(Less(2 * m, 2 * n + 1)), "M <= N");
}

TEST(Equalities, KeepTheRangeOfTheSymbolThatTheyRemove) {
  const Term n = Symbol("n", {0, 99});
  const Term stride = Symbol("stride", {0, 9});
  const Equalities equalities(Equal(stride, n));
  EXPECT_TRUE(equalities(stride + 1) == n + 1);
  EXPECT_TRUE(equalities.rest() == AtMost(n, 9));
}

}  // namespace
}  // namespace kwitness::prove
