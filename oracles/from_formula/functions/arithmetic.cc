// Elementwise arithmetic and elementary functions.

#include <array>
#include <cmath>
#include <numbers>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

template <Op kOp>
Item Primitive(const Arguments& a) {
  return Apply(kOp, {a[0]});
}

template <Op kOp>
Item OddPart(const Arguments& a) {
  const Array x = AsFloat(a[0]);
  return (Apply(kOp, {x}) - Apply(kOp, {-x})) / 2;
}

Item Divide(const Arguments& a) {
  if (!a.Has(2)) return a[0] / a[1];
  return Quotient(a[0], a[1], a.Choice(2, {"floor", "trunc"}) == "floor" ? Op::kFloor : Op::kTrunc);
}

Item Round(const Arguments& a) {
  if (a.Integer(1, 0) == 0) return Apply(Op::kRound, {a[0]});
  const double scale = std::pow(10.0, a.Integer(1));
  return Apply(Op::kRound, {a[0] * scale}) / scale;
}

Item Logit(const Arguments& a) {
  const Array x = a.Has(1) ? Minimum(Maximum(a[0], a[1]), 1 - a[1]) : AsFloat(a[0]);
  return Apply(Op::kLog, {x / (1 - x)});
}

Item Atan2(const Arguments& a) {
  const Arrays given = {AsFloat(a[0]), AsFloat(a[1])};
  const Array one = Retyped(1.0, Promoted(given));
  // Two infinities lie on a diagonal.
  const Array diagonal = Minimum(IsInfinite(given[0]), IsInfinite(given[1]));
  const Array y = Where(diagonal, Minimum(Maximum(given[0], -1), 1), given[0]);
  const Array x = Where(diagonal, Minimum(Maximum(given[1], -1), 1), given[1]);
  const Array side = Where(Less(y, 0), -one, one);
  const Array flat = Apply(Op::kAtan, {y / x}) + Where(Less(x, 0), side * std::numbers::pi, 0.0);
  const Array angle =
      Where(Less(Abs(x), Abs(y)), side * (std::numbers::pi / 2) - Apply(Op::kAtan, {x / y}), flat);
  // On the cut, the sign of a zero decides.
  return Provided(angle, Maximum(NonZero(y), Less(0, x)));
}

Item Cosh(const Arguments& a) {
  const Array x = AsFloat(a[0]);
  return (Apply(Op::kExp, {x}) + Apply(Op::kExp, {-x})) / 2;
}

// An infinity wins even over a NaN.
Item Hypot(const Arguments& a) {
  const Array x = AsFloat(a[0]);
  const Array y = AsFloat(a[1]);
  const Array length = Apply(Op::kSqrt, {x * x + y * y});
  return length.number && !std::isnan(length.number->value)
             ? length
             : Where(Maximum(IsInfinite(x), IsInfinite(y)), kInfinity, length);
}

// PyTorch starts from the nearer end. That decides the result where an end is infinite.
Item Lerp(const Arguments& a) {
  const Array span = a[1] - a[0];
  Array from_start = a[0] + a[2] * span;
  if (!span.is_float() || std::fabs(a[2].Scalar().value_or(1)) < 0.5) return from_start;
  const Array from_end = a[1] - span * (1 - a[2]);
  return Where(Minimum(IsInfinite(span), LessEqual(0.5, Abs(a[2]))), from_end, from_start);
}

Item Xlogy(const Arguments& a) {
  return Where(Minimum(Not(a[0]), Not(IsNan(a[1]))), 0, a[0] * Apply(Op::kLog, {a[1]}));
}

constexpr auto kArithmeticFunctions = std::to_array<Function>({
    {"add", "input other alpha?", [](auto& a) { return a[0] + Scaled(a[1], a.Or(2, 1)); }},
    {"sub subtract", "input other alpha?", [](auto& a) { return a[0] - Scaled(a[1], a.Or(2, 1)); }},
    {"mul multiply", "input other", [](auto& a) { return a[0] * a[1]; }},
    {"div divide true_divide", "input other rounding_mode?", Divide},
    {"floor_divide", "input other", [](auto& a) { return Quotient(a[0], a[1], Op::kFloor); }},
    {"cdiv", "input other", [](auto& a) { return -Quotient(-a[0], a[1], Op::kFloor); }},
    {"remainder", "input other", [](auto& a) { return Remainder(a[0], a[1], Op::kFloor); }},
    {"fmod", "input other", [](auto& a) { return Remainder(a[0], a[1], Op::kTrunc); }},
    {"pow", "input exponent", [](auto& a) { return Power(a[0], a[1]); }},
    {"square", "input", [](auto& a) { return a[0] * a[0]; }},
    {"reciprocal", "input", [](auto& a) { return 1 / a[0]; }},
    {"addcmul", "input tensor1 tensor2 value?",
     [](auto& a) { return a[0] + Scaled(a[1] * a[2], a.Or(3, 1)); }},
    {"addcdiv", "input tensor1 tensor2 value?",
     [](auto& a) { return a[0] + Scaled(a[1] / a[2], a.Or(3, 1)); }},
    {"lerp", "input end weight", Lerp},
    {"neg negative", "input", Primitive<Op::kNeg>},
    {"abs absolute fabs", "input", Primitive<Op::kAbs>},
    {"sqrt", "input", Primitive<Op::kSqrt>},
    {"rsqrt", "input", Primitive<Op::kRsqrt>},
    {"exp", "input", Primitive<Op::kExp>},
    {"exp2", "input", Primitive<Op::kExp2>},
    {"expm1", "input", Primitive<Op::kExpm1>},
    {"log", "input", Primitive<Op::kLog>},
    {"log2", "input", Primitive<Op::kLog2>},
    {"log1p", "input", Primitive<Op::kLog1p>},
    {"sigmoid expit", "input", Primitive<Op::kSigmoid>},
    {"tanh", "input", Primitive<Op::kTanh>},
    {"erf", "input", Primitive<Op::kErf>},
    {"asin arcsin", "input", Primitive<Op::kAsin>},
    {"atan arctan", "input", Primitive<Op::kAtan>},
    {"sin", "input", Primitive<Op::kSin>},
    {"cos", "input", Primitive<Op::kCos>},
    {"floor", "input", Primitive<Op::kFloor>},
    {"ceil", "input", Primitive<Op::kCeil>},
    {"trunc", "input", Primitive<Op::kTrunc>},
    {"round", "input decimals?", Round},
    {"frac", "input", [](auto& a) { return a[0] - Apply(Op::kTrunc, {a[0]}); }},
    {"log10", "input", [](auto& a) { return Apply(Op::kLog, {a[0]}) / std::numbers::ln10; }},
    {"erfc", "input", [](auto& a) { return 1 - Apply(Op::kErf, {a[0]}); }},
    {"acos arccos", "input",
     [](auto& a) { return std::numbers::pi / 2 - Apply(Op::kAsin, {a[0]}); }},
    {"atan2 arctan2", "input other", Atan2},
    {"tan", "input", [](auto& a) { return Apply(Op::kSin, {a[0]}) / Apply(Op::kCos, {a[0]}); }},
    {"sinh", "input", OddPart<Op::kExpMinusOne>},
    {"cosh", "input", Cosh},
    {"atanh", "input", OddPart<Op::kLogOfOnePlus>},
    {"hypot", "input other", Hypot},
    {"logit", "input eps?", Logit},
    {"xlogy", "input other", Xlogy},
});

}  // namespace

std::span<const Function> ArithmeticFunctions() { return kArithmeticFunctions; }

}  // namespace kwitness::expr
