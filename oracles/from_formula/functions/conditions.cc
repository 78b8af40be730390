// Comparisons, logic, bits, selection and conversion.

#include <array>

#include "oracles/from_formula/function.h"
#include "oracles/from_formula/operations.h"

namespace kwitness::expr {
namespace {

Array Differ(const Array& a, const Array& b) { return Not(Equal(Not(a), Not(b))); }

// On bools the graph's own ops will do, and keep both outcomes of a near tie.
template <Array (*kLogical)(const Array&, const Array&), IntegerFunction kBits>
Item Bitwise(const Arguments& a) {
  if (a[0].is_bool() && a[1].is_bool()) return kLogical(a[0], a[1]);
  Require(!a[0].is_float() && !a[1].is_float(),
          "it takes integers, not floats; a comparison beside & or | needs parentheses");
  return Combine(kBits, a[0], a[1]);
}

int64_t And(int64_t a, int64_t b) { return a & b; }
int64_t Or(int64_t a, int64_t b) { return a | b; }
int64_t Xor(int64_t a, int64_t b) { return a ^ b; }
int64_t ShiftLeft(int64_t a, int64_t b) { return b < 0 || b > 63 ? 0 : a << b; }
int64_t ShiftRight(int64_t a, int64_t b) { return a >> (b < 0 || b > 63 ? 63 : b); }

Item Invert(const Arguments& a) {
  Require(!a[0].is_float(), "~ takes integers, not floats");
  return a[0].is_bool() ? Not(a[0]) : -1 - a[0];
}

Item ClampBetween(const Arguments& a) {
  Require(a.Has(1) || a.Has(2), "it needs min or max");
  const Array x = a.Has(1) ? Maximum(a[0], a[1]) : a[0];
  return a.Has(2) ? Minimum(x, a[2]) : x;
}

template <Op kOp>
Item IgnoringNan(const Arguments& a) {
  return Where(IsNan(a[0]), a[1], Where(IsNan(a[1]), a[0], Apply(kOp, {a[0], a[1]})));
}

Item Sign(const Arguments& a) {
  const Array one = a[0].is_float() ? Retyped(1.0, a[0].type) : Array(1);
  return Where(Less(0, a[0]), one, Where(Less(a[0], 0), -one, 0));
}

Item NanToNum(const Arguments& a) {
  if (!a[0].is_float()) return a[0];
  const double largest = FormatOf(a[0].type).max;
  const Array x = Where(IsNan(a[0]), a.Or(1, 0), a[0]);
  return Where(Less(largest, x), a.Or(2, largest), Where(Less(x, -largest), a.Or(3, -largest), x));
}

template <DType kType>
Item Convert(const Arguments& a) {
  return Cast(a[0], kType);
}

// int(x) of a number is Python's, which has no width.
Item ToInt(const Arguments& a) { return Cast(a[0], a[0].Scalar() ? DType::kI64 : DType::kI32); }

Item Limits(const Arguments& a) {
  const DType type = a.Type(0);
  if (!IsFloat(type))
    return Tuple{{Array(RangeOf(type).min), Array(RangeOf(type).max)}, {"min", "max"}};
  const FloatFormat& format = FormatOf(type);
  const double eps = 2 * format.unit_roundoff;
  return Tuple{
      {Array(-format.max), Array(format.max), Array(eps), Array(format.min_subnormal / eps)},
      {"min", "max", "eps", "tiny"}};
}

constexpr auto kConditionFunctions = std::to_array<Function>({
    {"lt", "input other", [](auto& a) { return Less(a[0], a[1]); }},
    {"le", "input other", [](auto& a) { return LessEqual(a[0], a[1]); }},
    {"gt", "input other", [](auto& a) { return Less(a[1], a[0]); }},
    {"ge", "input other", [](auto& a) { return LessEqual(a[1], a[0]); }},
    {"eq", "input other", [](auto& a) { return Equal(a[0], a[1]); }},
    {"ne", "input other", [](auto& a) { return Not(Equal(a[0], a[1])); }},
    {"isnan", "input", [](auto& a) { return IsNan(a[0]); }},
    {"isinf", "input", [](auto& a) { return IsInfinite(a[0]); }},
    {"isposinf", "input", [](auto& a) { return Equal(a[0], kInfinity); }},
    {"isneginf", "input", [](auto& a) { return Equal(a[0], -kInfinity); }},
    {"isfinite", "input", [](auto& a) { return Less(Abs(a[0]), kInfinity); }},
    {"logical_not", "input", [](auto& a) { return Not(a[0]); }},
    {"logical_and", "input other", [](auto& a) { return Minimum(NonZero(a[0]), NonZero(a[1])); }},
    {"logical_or", "input other", [](auto& a) { return Maximum(NonZero(a[0]), NonZero(a[1])); }},
    {"logical_xor", "input other", [](auto& a) { return Differ(a[0], a[1]); }},
    {"bitwise_not", "input", Invert},
    {"bitwise_and", "input other", Bitwise<Minimum, And>},
    {"bitwise_or", "input other", Bitwise<Maximum, Or>},
    {"bitwise_xor", "input other", Bitwise<Differ, Xor>},
    {"bitwise_left_shift", "input other", [](auto& a) { return Combine(ShiftLeft, a[0], a[1]); }},
    {"bitwise_right_shift", "input other", [](auto& a) { return Combine(ShiftRight, a[0], a[1]); }},
    {"where", "condition input other", [](auto& a) { return Where(a[0], a[1], a[2]); }},
    {"masked_fill", "input mask value", [](auto& a) { return Where(a[1], a[2], a[0]); }},
    {"maximum", "input other", [](auto& a) { return Maximum(a[0], a[1]); }},
    {"minimum", "input other", [](auto& a) { return Minimum(a[0], a[1]); }},
    {"fmax", "input other", IgnoringNan<Op::kMax>},
    {"fmin", "input other", IgnoringNan<Op::kMin>},
    {"clamp clip", "input min? max?", ClampBetween},
    {"clamp_min", "input min", [](auto& a) { return Maximum(a[0], a[1]); }},
    {"clamp_max", "input max", [](auto& a) { return Minimum(a[0], a[1]); }},
    {"sign sgn", "input", Sign},
    {"nan_to_num", "input nan? posinf? neginf?", NanToNum},
    {"to type type_as astype", "input dtype", [](auto& a) { return a.Typed(1); }},
    {"double", "input", Convert<DType::kF64>},
    {"float", "input", Convert<DType::kF32>},
    {"half", "input", Convert<DType::kF16>},
    {"bfloat16", "input", Convert<DType::kBF16>},
    {"long", "input", Convert<DType::kI64>},
    {"int", "input", ToInt},
    {"short", "input", Convert<DType::kI16>},
    {"char", "input", Convert<DType::kI8>},
    {"byte", "input", Convert<DType::kU8>},
    {"bool", "input", Convert<DType::kBool>},
    {"finfo iinfo", "type", Limits},
});

}  // namespace

std::span<const Function> ConditionFunctions() { return kConditionFunctions; }

}  // namespace kwitness::expr
