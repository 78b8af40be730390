#include <algorithm>
#include <array>
#include <cmath>

#include "oracles/bounds/numbers.h"
#include "oracles/from_formula/operations.h"
#include "oracles/from_formula/tape.h"

namespace kwitness::expr {
namespace {

// The largest exponent done by multiplying. A longer chain would be charged more than kPow is.
constexpr double kLongestProduct = 8;

struct IntegerForm {
  Op op;
  IntegerFunction function;  // An op with one operand gets it twice.
  bool grows = false;        // The result may be larger than its operands' type holds.
};

constexpr auto kIntegerForms = std::to_array<IntegerForm>({
    {Op::kAdd, WrappingAdd, true},
    {Op::kSub, [](int64_t a, int64_t b) { return WrappingAdd(a, WrappingMultiply(b, -1)); }, true},
    {Op::kMul, WrappingMultiply, true},
    {Op::kNeg, [](int64_t a, int64_t) { return WrappingMultiply(a, -1); }, true},
    {Op::kAbs, [](int64_t a, int64_t) { return a < 0 ? WrappingMultiply(a, -1) : a; }, true},
    {Op::kMax, [](int64_t a, int64_t b) { return std::max(a, b); }},
    {Op::kMin, [](int64_t a, int64_t b) { return std::min(a, b); }},
    {Op::kLess, [](int64_t a, int64_t b) -> int64_t { return a < b; }},
    {Op::kLessEqual, [](int64_t a, int64_t b) -> int64_t { return a <= b; }},
    {Op::kEqual, [](int64_t a, int64_t b) -> int64_t { return a == b; }},
    {Op::kIsNan, [](int64_t, int64_t) -> int64_t { return 0; }},
});

bool IsTest(Op op) { return op == Op::kIsNan || (op >= Op::kLess && op <= Op::kEqual); }
bool IsStaircase(Op op) { return op >= Op::kFloor && op <= Op::kRound; }
bool Holds(DType wide, DType narrow) { return wide == narrow || SizeOf(wide) > SizeOf(narrow); }

Array OnIntegers(const IntegerForm& form, const Arrays& operands) {
  DType type = IsTest(form.op) ? DType::kBool : Promoted(operands);
  if (form.grows && (form.op != Op::kMul || type != DType::kBool)) type = DType::kI64;
  // A long mask is left to the graph, of which only parts are computed.
  const bool is_long =
      Tape::IsSampled() &&
      ElementCount(BroadcastShapes(operands.front().shape(), operands.back().shape())) > 1 << 21;
  if ((std::ranges::all_of(operands, &Array::is_exact) && !is_long) ||
      !std::ranges::all_of(operands, FitsInGraph)) {
    return Combine(form.function, operands.front(), operands.back(), type);
  }
  Tape& tape = Tape::Current();
  Array result(tape.Apply(form.op, operands, DType::kI64), type);
  if (!form.grows || operands.size() == 1 || result.is_bool()) return result;
  return ProvidedCountable(result, Abs(result));
}

// Computes an op on plain numbers now. A discontinuous one, such as floor(N / 2), counts as exact.
Array Fold(Op op, const Arrays& operands, DType type) {
  std::vector<Estimate> numbers;
  Shape shape;
  for (const Array& x : operands) {
    numbers.push_back(x.number ? *x.number : Estimate::Exactly(*x.Scalar()));
    shape = BroadcastShapes(shape, x.shape());
  }
  const Estimate result = FoldNumbers(op, numbers);
  if (IsTest(op)) return Expand(Retyped(static_cast<int64_t>(result.value), DType::kBool), shape);
  Array folded(result.value);
  if (!IsStaircase(op)) folded.number = result;
  return Expand(Retyped(folded, type), shape);
}

Array OnReals(Op op, const Arrays& operands) {
  const DType promoted = Promoted(operands);
  const DType type = IsFloat(promoted) ? KeptIn(promoted) : Tape::Current().default_float();
  if (std::ranges::all_of(operands, [](const Array& x) { return x.number || x.Scalar(); })) {
    return Fold(op, operands, type);
  }
  return {Tape::Current().Apply(op, operands, type), IsTest(op) ? DType::kBool : type};
}

int64_t IntegerPower(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2, base = WrappingMultiply(base, base)) {
    if (exponent % 2 != 0) result = WrappingMultiply(result, base);
  }
  return result;
}

// Division by -1 is apart because it overflows on the least i64.
int64_t Truncated(int64_t a, int64_t b) {
  return b == 0 ? 0 : b == -1 ? WrappingMultiply(a, -1) : a / b;
}

int64_t Floored(int64_t a, int64_t b) {
  const bool inexact = b != 0 && b != -1 && a % b != 0;
  return Truncated(a, b) - (inexact && (a < 0) != (b < 0) ? 1 : 0);
}

bool MayBeInfinite(const Array& x) {
  return x.is_float() && (!x.number || std::isinf(x.number->value));
}

// What PyTorch rounds down in place of a / b. It works from the remainder, which an infinite `a`
// does not have, and an infinite `b` leaves the quotient just short of zero.
Array RatioToFloor(const Array& a, const Array& b) {
  Array ratio = a / b;
  if (MayBeInfinite(b)) {
    const Array opposite = Where(Less(b, 0), Less(0, a), Less(a, 0));
    ratio = Where(Minimum(IsInfinite(b), opposite), -1, ratio);
  }
  return MayBeInfinite(a) ? Where(Minimum(IsInfinite(a), NonZero(b)), kNaN, ratio) : ratio;
}

}  // namespace

DType Promoted(const Arrays& operands) {
  const auto standing = [](const Array& x) {
    return !x.is_float() ? 0 : x.rank() > 0 ? 3 : x.number ? 1 : 2;
  };
  const auto type_of = [](const Array& x) {
    return x.number && x.type == DType::kF64 ? Tape::Current().default_float() : x.type;
  };
  DType type = type_of(operands[0]);
  int highest = standing(operands[0]);
  for (const Array& x : operands) {
    const DType own = type_of(x);
    if (standing(x) < highest || (standing(x) == highest && own == type)) continue;
    if (standing(x) > highest || (x.is_float() && Holds(own, type))) {
      type = own;
    } else if (!x.is_float() || !Holds(type, own)) {
      type = x.is_float() ? DType::kF32 : DType::kI64;
    }
    highest = standing(x);
  }
  return type;
}

DType KeptIn(DType type) { return IsFloat(type) && SizeOf(type) == 1 ? DType::kF32 : type; }

Array Apply(Op op, const Arrays& operands) {
  if (std::ranges::none_of(operands, &Array::is_float)) {
    if (IsStaircase(op)) return operands[0];
    const auto* form = std::ranges::find(kIntegerForms, op, &IntegerForm::op);
    if (form != kIntegerForms.end()) return OnIntegers(*form, operands);
  }
  return OnReals(op, operands);
}

Array Cast(const Array& x, DType type) {
  if (type == DType::kBool) return NonZero(x);
  if (!x.is_float() && !IsFloat(type)) return Wrap(x, type);
  if (x.is_float() && IsFloat(type) && Holds(type, x.type)) return Retyped(x, type);
  if (x.number && !IsFloat(type) && std::fabs(x.number->value) < 0x1p63) {
    return Expand(Wrap(static_cast<int64_t>(x.number->value), type), x.shape());
  }
  if (x.Scalar() && IsFloat(type) && SizeOf(type) >= 4) {
    return Retyped(x.number ? x : Array(*x.Scalar()), type);
  }
  Tape& tape = Tape::Current();
  return {tape.Apply(x.is_bool() ? Op::kCopy : Op::kCast, {x}, type), type};
}

Array AsFloat(const Array& x) {
  if (x.is_float()) return x;
  if (const std::optional<double> number = x.Scalar()) return *number;
  Tape& tape = Tape::Current();
  return {tape.Lower(x, tape.default_float()), tape.default_float()};
}

Array operator-(const Array& x) { return Apply(Op::kNeg, {x}); }
Array operator+(const Array& a, const Array& b) { return Apply(Op::kAdd, {a, b}); }
Array operator-(const Array& a, const Array& b) { return Apply(Op::kSub, {a, b}); }
Array operator*(const Array& a, const Array& b) { return Apply(Op::kMul, {a, b}); }
Array operator/(const Array& a, const Array& b) { return Apply(Op::kDiv, {a, b}); }

Array Power(const Array& base, const Array& exponent) {
  if (!base.is_float() && !exponent.is_float() &&
      std::ranges::none_of(Pin(exponent).values.Values(), [](int64_t n) { return n < 0; })) {
    return Combine(IntegerPower, base, exponent);
  }
  const std::optional<double> n = exponent.Scalar();
  if (!n)
    return base.Scalar() == 2 ? Apply(Op::kExp2, {exponent}) : OnReals(Op::kPow, {base, exponent});
  if (std::fabs(*n) == 0.5) return Apply(*n > 0 ? Op::kSqrt : Op::kRsqrt, {base});
  if (*n != std::floor(*n) || *n == 0 || std::fabs(*n) > kLongestProduct || !base.is_float()) {
    return OnReals(Op::kPow, {base, *n == std::floor(*n) ? Array(*n) : exponent});
  }
  if (*n < 0) return 1 / Power(base, -*n);
  if (*n == 1) return base;
  const Array half = Power(base, std::floor(*n / 2));
  return std::fmod(*n, 2) == 0 ? half * half : half * half * base;
}

// An integer quotient by zero is unjudged rather than an error, so that a `where` can hide it.
Array Quotient(const Array& a, const Array& b, Op rounding) {
  if (a.is_float() || b.is_float()) {
    return Apply(rounding, {rounding == Op::kFloor ? RatioToFloor(a, b) : a / b});
  }
  Require(b.Scalar() != 0, "division by zero");
  return Provided(Combine(rounding == Op::kFloor ? Floored : Truncated, a, b), NonZero(b));
}

Array Remainder(const Array& a, const Array& b, Op rounding) {
  const Array times = Quotient(a, b, rounding);
  // Taking an infinity away no times leaves `a`.
  return a - times * (MayBeInfinite(b) ? Where(Minimum(IsInfinite(b), Not(times)), 0, b) : b);
}

Array Scaled(const Array& x, const Array& factor) { return factor.Scalar() == 1 ? x : x * factor; }

Array Abs(const Array& x) { return Apply(Op::kAbs, {x}); }
Array Maximum(const Array& a, const Array& b) { return Apply(Op::kMax, {a, b}); }
Array Minimum(const Array& a, const Array& b) { return Apply(Op::kMin, {a, b}); }
Array Less(const Array& a, const Array& b) { return Apply(Op::kLess, {a, b}); }
Array LessEqual(const Array& a, const Array& b) { return Apply(Op::kLessEqual, {a, b}); }

Array Equal(const Array& a, const Array& b) {
  const auto in_graph = [](const Array& x) { return !x.is_exact() && !x.number; };
  if (in_graph(a) && in_graph(b) && SameElements(a.view, b.view)) {
    return Not(IsNan(a));
  }
  return Apply(Op::kEqual, {a, b});
}

Array IsNan(const Array& x) { return Apply(Op::kIsNan, {x}); }
Array IsInfinite(const Array& x) { return Equal(Abs(x), kInfinity); }
Array Not(const Array& x) { return Equal(x, 0); }
Array NonZero(const Array& x) { return x.is_bool() ? x : Not(Not(x)); }

Array Where(const Array& condition, const Array& a, const Array& b) {
  const Array mask = NonZero(condition);
  const DType type = Promoted({a, b});
  if (IsFloat(type)) {
    return {Tape::Current().Apply(Op::kWhere, {mask, a, b}, KeptIn(type)), type};
  }
  if (!(mask.is_exact() && a.is_exact() && b.is_exact()) && FitsInGraph(a) && FitsInGraph(b)) {
    return {Tape::Current().Apply(Op::kWhere, {mask, a, b}, type), type};
  }
  return Combine(WrappingAdd, Combine(WrappingMultiply, mask, a),
                 Combine(WrappingMultiply, Not(mask), b), type);
}

Array IsExact(const Array& x) {
  return Not({Tape::Current().Apply(Op::kError, {x}, KeptIn(x.type)), DType::kF64});
}

}  // namespace kwitness::expr
