// Roots, exponentials, logarithms and trigonometry, to the accuracy of a GPU's fast instructions
// and of the usual ways to build one function from another.

#include <array>
#include <cmath>

#include "oracles/bounds/rules/rule.h"
#include "oracles/bounds/rules/vector_math.h"

namespace kwitness::inline oracles {
namespace {

// In units of u.
struct Accuracy {
  int argument = 0;  // Relative error before the function, as from a factor of log2(e).
  int relative = 8;
  int absolute = 0;  // Where a kernel may subtract, as in tanh(x) = 2 * sigmoid(2 * x) - 1.
};

using Function = double (*)(double);

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

Estimate Widen(Estimate a, double relative) {
  return {a.value, a.lo - relative * FiniteSize(a.lo), a.hi + relative * FiniteSize(a.hi)};
}

// An end outside the function's domain gives NaN, and so an unknown result.
template <Function kFunction, Accuracy kAccuracy>
Estimate Increasing(Estimate a, const Step& step) {
  a = Widen(a, kAccuracy.argument * step.u);
  return step.Charge({kFunction(a.value), kFunction(a.lo), kFunction(a.hi)},
                     kAccuracy.relative * step.u, kAccuracy.absolute * step.u);
}

// Where float64 underflows, the truth is still positive, and a later logarithm may bring it back.
template <Function kFunction>
Estimate Exponential(Estimate a, const Step& step) {
  Estimate result = Increasing<kFunction, Accuracy{.argument = 2}>(a, step);
  result.hi = Greater(result.hi, a.hi > -kInfinity ? step.eta : 0.0);
  return result;
}

Estimate Rsqrt(Estimate a, const Step& step) {
  const double hi = 1 / std::sqrt(std::fabs(Greater(a.lo, 0.0)));
  return step.Charge({1 / std::sqrt(a.value), 1 / std::sqrt(a.hi + 0.0), hi}, 8 * step.u);
}

// Taylor's bound around the truth: the slope is sqrt(1 - y^2) and the curvature at most 1.
template <Function kFunction>
Estimate Wave(Estimate a, const Step& step) {
  a = Widen(a, 2 * step.u);
  const double value = kFunction(a.value);
  const double radius = Greater(a.hi - a.value, a.value - a.lo);
  const double slope = std::sqrt(Greater(1 - value * value, 0.0)) + 0x1p-24;
  const double reach = radius < kInfinity ? radius * (slope + radius / 2) : kNaN;
  return step.Charge({value, Greater(value - reach, -1.0), Lesser(value + reach, 1.0)}, 8 * step.u,
                     16 * step.u);
}

constexpr Rule Elementary(Op op, decltype(Rule::apply) apply) {
  return {.op = op, .apply = apply, .cost = 15};
}

constexpr auto kElementaryRules = std::to_array<Rule>({
    Elementary(Op::kSqrt, Unary<Increasing<std::sqrt, Accuracy{}>>),
    Elementary(Op::kRsqrt, Unary<Rsqrt>),
    Elementary(Op::kExp, Unary<Exponential<std::exp>>),
    Elementary(Op::kExp2, Unary<Exponential<std::exp2>>),
    Elementary(Op::kExpm1, Unary<Increasing<std::expm1, Accuracy{.argument = 2}>>),
    Elementary(Op::kExpMinusOne,
               Unary<Increasing<std::expm1, Accuracy{.argument = 2, .absolute = 8}>>),
    Elementary(Op::kLog, Unary<Increasing<std::log, Accuracy{.absolute = 8}>>),
    Elementary(Op::kLog2, Unary<Increasing<std::log2, Accuracy{.absolute = 8}>>),
    Elementary(Op::kLog1p, Unary<Increasing<std::log1p, Accuracy{}>>),
    Elementary(Op::kLogOfOnePlus, Unary<Increasing<std::log1p, Accuracy{.absolute = 8}>>),
    Elementary(Op::kSigmoid, Unary<Increasing<Sigmoid, Accuracy{.argument = 2, .absolute = 8}>>),
    Elementary(Op::kTanh, Unary<Increasing<std::tanh, Accuracy{.absolute = 16}>>),
    Elementary(Op::kErf, Unary<Increasing<std::erf, Accuracy{.absolute = 16}>>),
    Elementary(Op::kAsin, Unary<Increasing<std::asin, Accuracy{.absolute = 8}>>),
    Elementary(Op::kAtan, Unary<Increasing<std::atan, Accuracy{.absolute = 8}>>),
    Elementary(Op::kSin, Unary<Wave<std::sin>>),
    Elementary(Op::kCos, Unary<Wave<std::cos>>),
});

}  // namespace

std::span<const Rule> ElementaryRules() { return kElementaryRules; }

}  // namespace kwitness::inline oracles
