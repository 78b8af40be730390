// Discontinuous ops, such as comparisons, floor and where. On exact operands they are exact. Where
// rounding could tip one either way, its interval spans both outcomes.

#include <array>
#include <cmath>

#include "oracles/bounds/rules/rule.h"

namespace kwitness::inline oracles {
namespace {

Estimate Decided(bool value, bool surely, bool surely_not) {
  return {value ? 1.0 : 0.0, surely ? 1.0 : 0.0, surely_not ? 0.0 : 1.0};
}

// Every comparison with a NaN is false. One with an unknown operand is sure of nothing.
Estimate Compared(Estimate a, Estimate b, bool value, bool surely, bool surely_not) {
  const bool nan = a.is_nan() || b.is_nan();
  return Decided(value, surely & !nan, surely_not | nan);
}

Estimate Less(Estimate a, Estimate b, const Step& /*step*/) {
  a = WithMargin(a);
  b = WithMargin(b);
  return Compared(a, b, a.value < b.value, a.hi < b.lo, a.lo >= b.hi);
}

Estimate LessEqual(Estimate a, Estimate b, const Step& /*step*/) {
  a = WithMargin(a);
  b = WithMargin(b);
  return Compared(a, b, a.value <= b.value, a.hi <= b.lo, a.lo > b.hi);
}

Estimate Equal(Estimate a, Estimate b, const Step& /*step*/) {
  a = WithMargin(a);
  b = WithMargin(b);
  return Compared(a, b, a.value == b.value, (a.hi <= b.lo) & (a.lo >= b.hi),
                  (a.hi < b.lo) | (a.lo > b.hi));
}

Estimate IsNan(Estimate a, const Step& /*step*/) {
  return Decided(std::isnan(a.value), a.is_nan(), a.lo <= a.hi);
}

template <double (*kFunction)(double)>
Estimate Staircase(Estimate a, const Step& /*step*/) {
  a = WithMargin(a);
  return {kFunction(a.value), kFunction(a.lo), kFunction(a.hi)};
}

Estimate Error(Estimate a, const Step& /*step*/) {
  if (a.is_point() || a.is_nan()) return Estimate::Exactly(0);
  const double radius = GreaterOrNan(a.hi - a.value, a.value - a.lo);
  return {0, -radius, radius};
}

Estimate Guard(Estimate a, Estimate condition, const Step& /*step*/) {
  return {a.value, condition.lo > 0 ? a.lo : kNaN, condition.lo > 0 ? a.hi : kNaN};
}

// The condition is 0 or 1. An arm that is surely not taken has no effect, whatever it holds.
Estimate Choose(Estimate condition, Estimate a, Estimate b) {
  const bool ordinary = (a.lo <= a.hi) & (b.lo <= b.hi);
  const double lo = ordinary ? Lesser(a.lo, b.lo) : kNaN;
  const double hi = ordinary ? Greater(a.hi, b.hi) : kNaN;
  const bool first = condition.lo > 0;
  const bool second = condition.hi <= 0;
  return {condition.value != 0 ? a.value : b.value, first ? a.lo : (second ? b.lo : lo),
          first ? a.hi : (second ? b.hi : hi)};
}

Estimate Either(Estimate a, Estimate b, const Step& /*step*/) {
  const Estimate both = Choose({1, 0, 1}, a, b);
  return a.is_nan() && b.is_nan() ? a : both;
}

[[gnu::flatten]] KWITNESS_VECTORIZED void Where(const Run* operands, Run out, Step /*step*/) {
  const Run condition = operands[0];
  const Run a = operands[1];
  const Run b = operands[2];
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < out.size; ++i) out.Set(i, Choose(condition[i], a[i], b[i]));
}

constexpr auto kDecisionRules = std::to_array<Rule>({
    {.op = Op::kLess, .apply = Binary<Less>, .whole = Whole::kAlways, .settles = true},
    {.op = Op::kLessEqual, .apply = Binary<LessEqual>, .whole = Whole::kAlways, .settles = true},
    {.op = Op::kEqual, .apply = Binary<Equal>, .whole = Whole::kAlways, .settles = true},
    {.op = Op::kIsNan, .apply = Unary<IsNan>, .whole = Whole::kAlways, .settles = true},
    {Op::kFloor, Unary<Staircase<std::floor>>, Whole::kAlways},
    {Op::kCeil, Unary<Staircase<std::ceil>>, Whole::kAlways},
    {Op::kTrunc, Unary<Staircase<std::trunc>>, Whole::kAlways},
    {Op::kRound, Unary<Staircase<std::nearbyint>>, Whole::kAlways},
    {.op = Op::kError, .apply = Unary<Error>, .settles = true},
    {.op = Op::kGuard, .apply = Binary<Guard>, .whole = Whole::kIfOperandsAre, .settles = true},
    {.op = Op::kEither, .apply = Binary<Either>, .settles = true},
    {.op = Op::kWhere, .apply = Where, .whole = Whole::kIfOperandsAre, .settles = true},
});

}  // namespace

std::span<const Rule> DecisionRules() { return kDecisionRules; }

}  // namespace kwitness::inline oracles
