#include "engine/tools/prove/logic/bits.h"

#include <algorithm>

namespace kwitness::prove {
namespace {

constexpr int kMostBits = 64;
constexpr int kMostBitsOneByOne = 10;

// Each run of ones in the mask keeps the difference of two remainders.
Term Masked(Term term, Wide mask) {
  Term kept = mask < 0 ? term : 0;
  for (int bit = 1; bit <= kMostBits; ++bit) {
    const auto edge = static_cast<int>((mask >> (bit - 1) & 1) - (mask >> bit & 1));
    if (edge != 0) kept = kept + edge * Modulo(term, PowerOfTwo(bit));
  }
  return kept;
}

// How many of a term's lowest bits are zero, whatever its symbols are.
int LowZeros(Term term) {
  int zeros = 0;
  while (zeros < kMostBits && Modulo(term, PowerOfTwo(zeros + 1)) == 0) ++zeros;
  return zeros;
}

bool LiesBelow(Term low, Term high) {
  return low->range.Within({0, PowerOfTwo(LowZeros(high)) - 1});
}

Term IsPowerOfTwoOrZero(Term term) {
  Terms cases = {Equal(term, 0)};
  for (int bit = 0; bit < kMostBits; ++bit) cases.push_back(Equal(term, PowerOfTwo(bit)));
  return Any(cases);
}

}  // namespace

Term BitAnd(Term a, Term b) {
  if (a.constant()) std::swap(a, b);
  if (b.constant() && Interval{b->constant, b->constant}.Within({INT64_MIN, UINT64_MAX})) {
    return Masked(a, b->constant);
  }
  if (a == b) return a;
  if (LiesBelow(a, b) || LiesBelow(b, a)) return 0;
  if (b - a == 1) std::swap(a, b);
  if (a - b == 1 && a->range.Within({0, INT64_MAX})) {
    return Choose(IsPowerOfTwoOrZero(a), 0, Symbol("without_last_bit", {1, INT64_MAX}, {}, {a}));
  }
  if (b->range.low < 0 || (a->range.low >= 0 && a->range.high < b->range.high)) std::swap(a, b);
  if (b->range.Within({0, PowerOfTwo(kMostBitsOneByOne) - 1})) {
    Term sum = 0;
    for (int bit = 0; PowerOfTwo(bit) <= b->range.high; ++bit) {
      sum = sum + Min(Masked(a, PowerOfTwo(bit)), Masked(b, PowerOfTwo(bit)));
    }
    return sum;
  }
  Term result = Symbol("and", {}, {.data = true}, {std::min(a, b), std::max(a, b)});
  for (const Term side : {a, b}) {
    result = Choose(AtMost(0, side), Max(Min(result, side), 0), result);
  }
  return result;
}

Term TwoToThe(Term exponent, int most) {
  const auto [low, high] = exponent->range;
  const bool is_within = exponent->range.Within({0, most});
  Term power = is_within ? PowerOfTwo(static_cast<int>(high))
                         : Symbol("two_to_the", {}, {.data = true}, {exponent});
  for (Wide bit = std::min<Wide>(high, most); bit >= std::max<Wide>(low, 0); --bit) {
    power = Choose(Equal(exponent, bit), PowerOfTwo(static_cast<int>(bit)), power);
  }
  return power;
}

}  // namespace kwitness::prove
