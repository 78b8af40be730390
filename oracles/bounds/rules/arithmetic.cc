// Sums, products and quotients of single elements.

#include <array>
#include <cmath>

#include "oracles/bounds/rules/rule.h"

namespace kwitness::inline oracles {
namespace {

Estimate Copy(Estimate a, const Step& /*step*/) { return a; }
Estimate Cast(Estimate a, const Step& step) { return step.Charge(a); }
Estimate Neg(Estimate a, const Step& /*step*/) { return {-a.value, -a.hi, -a.lo}; }

Estimate Abs(Estimate a, const Step& /*step*/) {
  return {std::fabs(a.value), Greater(Greater(a.lo, -a.hi), 0.0), Greater(-a.lo, a.hi)};
}

Estimate Max(Estimate a, Estimate b, const Step& /*step*/) { return Larger(a, b); }

Estimate Min(Estimate a, Estimate b, const Step& step) {
  return Neg(Max(Neg(a, step), Neg(b, step), step), step);
}

// A kernel may regroup a sum or fuse a product into it, so the error follows the size of the
// terms, not of the result.
Estimate Add(Estimate a, Estimate b, const Step& step) {
  const auto error = [&](double x, double y) {
    return (step.u + step.slack + step.term_slack[0]) * FiniteSize(x) +
           (step.u + step.slack + step.term_slack[1]) * FiniteSize(y);
  };
  return step.Charge(
      {a.value + b.value, a.lo + b.lo - error(a.lo, b.lo), a.hi + b.hi + error(a.hi, b.hi)});
}

Estimate Sub(Estimate a, Estimate b, const Step& step) { return Add(a, Neg(b, step), step); }

Estimate Mul(Estimate a, Estimate b, const Step& step) { return step.Charge(ExactProduct(a, b)); }

Estimate Square(Estimate a, const Step& step) {
  const Estimate size = Abs(a, step);
  return step.Charge({a.value * a.value, size.lo * size.lo, size.hi * size.hi});
}

// GPUs divide to two ulps, or multiply by a reciprocal. A divisor that may be zero may have either
// sign. A huge one may overflow, or its reciprocal be flushed, as in x / (1 + exp(-x)).
Estimate Div(Estimate a, Estimate b, const Step& step) {
  const double pole = b.lo <= 0 && b.hi >= 0 ? kNaN : 0.0;
  const Estimate image =
      Spanning(a.value / b.value, a.lo / b.lo + pole, a.lo / b.hi, a.hi / b.lo, a.hi / b.hi);
  const bool huge = Greater(-b.lo, b.hi) * step.flushed() > 1;
  return step.Charge({image.value, huge ? Lesser(image.lo, 0.0) : image.lo,
                      huge ? Greater(image.hi, 0.0) : image.hi},
                     4 * step.u);
}

// A kernel may compute exp2(b * log2(a)), which turns the logarithm's error into a relative one.
Estimate Pow(Estimate a, Estimate b, const Step& step) {
  const double value = std::pow(a.value, b.value);
  // With a base of either sign, or a negative one, the corners do not span the image.
  if (a.lo < 0 && (a.hi >= 0 || !b.is_point())) return Estimate::Unknown(value);
  Estimate image = Spanning(value, std::pow(a.lo, b.lo), std::pow(a.lo, b.hi), std::pow(a.hi, b.lo),
                            std::pow(a.hi, b.hi));
  if (a.hi > 0 && image.hi == 0) image.hi = step.flushed();
  const double exponent = FiniteSize(std::log(std::fabs(value)));
  return step.Charge(image, (8 + 4 * exponent + 8 * FiniteSize(b.value)) * step.u);
}

constexpr auto kArithmeticRules = std::to_array<Rule>({
    {.op = Op::kCopy, .apply = Unary<Copy>, .whole = Whole::kIfOperandsAre, .settles = true},
    {Op::kCast, Unary<Cast>, Whole::kIfOperandsAre},
    {Op::kNeg, Unary<Neg>, Whole::kIfOperandsAre},
    {Op::kAbs, Unary<Abs>, Whole::kIfOperandsAre},
    {Op::kSquare, Unary<Square>, Whole::kIfOperandsAre},
    {Op::kMax, Binary<Max>, Whole::kIfOperandsAre},
    {Op::kMin, Binary<Min>, Whole::kIfOperandsAre},
    {Op::kAdd, Binary<Add>, Whole::kIfOperandsAre},
    {Op::kSub, Binary<Sub>, Whole::kIfOperandsAre},
    {Op::kMul, Binary<Mul>, Whole::kIfOperandsAre},
    {.op = Op::kDiv, .apply = Binary<Div>, .cost = 6},
    {.op = Op::kPow, .apply = Binary<Pow>, .cost = 100},
});

}  // namespace

std::span<const Rule> ArithmeticRules() { return kArithmeticRules; }

}  // namespace kwitness::inline oracles
