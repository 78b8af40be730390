// Constants, conversions, and the ops that work on each lane alone.
#include <charconv>
#include <numbers>

#include "engine/core/float_format.h"
#include "engine/machine/ttir/arithmetic.h"
#include "engine/machine/ttir/decoder.h"
#include "engine/machine/ttir/libdevice.h"
#include "engine/machine/ttir/observe.h"
#include "engine/machine/ttir/scanner.h"
#include "engine/machine/ttir/wide_ops.h"

namespace kwitness::ttir {
namespace {

// Floats that have no short decimal are written as their bits.
Number ParseNumber(Scanner& in, DType type) {
  if (in.Takes("true")) return int64_t{1};
  if (in.Takes("false")) return int64_t{0};
  if (!IsFloat(type)) return in.Integer();
  const bool is_bits = in.Takes("0x");
  const std::string_view word = in.Word();
  const char* end = word.data() + word.size();
  uint64_t bits = 0;
  double number = 0;
  const auto parsed = is_bits ? std::from_chars(word.data(), end, bits, 16)
                              : std::from_chars(word.data(), end, number);
  if (parsed.ptr != end) in.Fail("a number");
  return is_bits ? DecodeFloat(type, bits) : number;
}

Values Literal(const Op& op) {
  Scanner in(op.Attribute("value"));
  in.Takes("dense<");
  std::vector<Number> numbers;
  do {
    while (in.Takes("[")) continue;
    numbers.push_back(ParseNumber(in, op.type().element));
    while (in.Takes("]")) continue;
  } while (in.Takes(","));
  if (op.builder.rounder.is_wide()) WatchConstant(op.builder, op.type().element, numbers);
  return {Constant(op.builder, op.type(), numbers)};
}

// The front end's placeholder for a loop variable that is set before it is read.
Values Placeholder(const Op& op) { return {Constant(op.builder, op.type(), {int64_t{0}})}; }

const Values& Exactly(size_t count, const Op& op) {
  RequireWellFormed(op.operands.size() == count);
  return op.operands;
}

template <size_t kOperands>
Values Integer(const Op& op) {
  return {IntegerOp(op.builder, op.variant, Exactly(kOperands, op))};
}

template <size_t kOperands>
Values Float(const Op& op) {
  return {FloatOp(op.builder, op.variant, Exactly(kOperands, op))};
}

Values Multiply(const Op& op) {
  op.decoder.factors[&op.syntax] = op.operands;
  return Float<2>(op);
}

// Triton divides f32 with div.full, or with div.approx if the variant says so.
Values Divide(const Op& op) {
  if (op.type().element != DType::kF32) return {FloatOp(op.builder, "div", Exactly(2, op))};
  const Division how = {.is_full = op.variant == "full",
                        .is_by_constant = op.decoder.lowering().HasConstantDivisor(op.syntax)};
  const Values quotient = DivideApproximately(op.builder, op.operand(0), op.operand(1), how);
  op.decoder.factors[&op.syntax] = {quotient.begin() + 1, quotient.end()};
  return {quotient[0]};
}

Values AddOrSubtract(const Op& op) {
  const auto fusion = op.decoder.lowering().FusionIn(op.syntax);
  Values fused;
  if (fusion && op.builder.rounder.fuses()) fused = op.decoder.factors[fusion->product];
  if (fused.empty()) return Float<2>(op);
  fused.push_back(op.operand(1 - fusion->term));
  const auto negate = [&](Value& value) { value = FloatOp(op.builder, "neg", {value}); };
  const bool subtracts = op.variant == "sub";
  if (fusion->is_negated != (subtracts && fusion->term == 1)) negate(fused[0]);
  if (subtracts && fusion->term == 0) negate(fused[2]);
  return {FloatOp(op.builder, "fma", fused)};
}

template <Values kDecode(const Op&), Comparison::Op kKind>
Values Observed(const Op& op) {
  ObserveOperands(op, kKind);
  return kDecode(op);
}

Values And(const Op& op) {
  Values result = Integer<2>(op);
  ObserveLowBits(op);
  return result;
}

// A comparison in terms of one that the lane tables have.
struct Predicate {
  std::string_view test;
  bool swapped = false;
  bool negated = false;
};

// In the order of MLIR's enums.
constexpr Predicate kIntegerPredicates[] = {
    {"eq"},       {"ne"},  {"lt"},  {"le"},        {"lt", true},
    {"le", true}, {"ult"}, {"ule"}, {"ult", true}, {"ule", true},
};
constexpr Predicate kFloatPredicates[] = {
    {},                    // false
    {"eq"},                // oeq
    {"lt", true},          // ogt
    {"le", true},          // oge
    {"lt"},                // olt
    {"le"},                // ole
    {"ne"},                // one
    {"nan", false, true},  // ord
    {"ne", false, true},   // ueq
    {"le", false, true},   // ugt
    {"lt", false, true},   // uge
    {"le", true, true},    // ult
    {"lt", true, true},    // ule
    {"neu"},               // une
    {"nan"},               // uno
};

Values Compare(const Op& op) {
  const bool floats = IsFloat(op.operand(0).type.element);
  const auto table = floats ? std::span<const Predicate>(kFloatPredicates) : kIntegerPredicates;
  const auto index = static_cast<size_t>(op.Integer("predicate"));
  RequireWellFormed(index < table.size() && !table[index].test.empty());
  const auto [test, swapped, negated] = table[index];
  const Value& a = op.operand(swapped ? 1 : 0);
  const Value& b = op.operand(swapped ? 0 : 1);
  Value outcome =
      floats ? FloatTest(op.builder, test, {a, b}) : IntegerTest(op.builder, test, a, b);
  if (negated) outcome = Not(op.builder, outcome);
  const bool equality = test == "eq" || test.starts_with("ne");
  ObserveOperands(op, equality ? Comparison::Op::kEquality : Comparison::Op::kOrder);
  ObserveOutcome(op, outcome);
  return {outcome};
}

Values Where(const Op& op) {
  return {Select(op.builder, op.operand(0), op.operand(1), op.operand(2))};
}

Values Clamp(const Op& op) {
  const bool keeps_nan = op.Integer("propagateNan") != 0;
  const auto raise = [&](const Value& x) {
    return FloatOp(op.builder, keeps_nan ? "max.nan" : "max", {x, op.operand(1)});
  };
  const auto lower = [&](const Value& x) {
    return FloatOp(op.builder, keeps_nan ? "min.nan" : "min", {x, op.operand(2)});
  };
  // A NaN gives way to the bound that it meets first.
  const Value& x = op.operand(0);
  return {op.decoder.lowering().ClampsBySize(op.syntax) ? raise(lower(x)) : lower(raise(x))};
}

// Triton lowers these to libdevice.
Values Library(const Op& op) {
  RequireWellFormed(!op.operands.empty());
  return {LibraryFunction(op.builder, op.variant, op.operands)};
}

Values Exp(const Op& op) {
  if (op.type().element != DType::kF32) return Library(op);
  const Value exponent = Times(op.builder, op.operand(0), std::numbers::log2e);
  return {Approximate(op.builder, "exp2", exponent, Subnormals::kKept)};
}

Values Cast(const Op& op) {
  const Sign sign = op.variant == "unsigned" ? Sign::kUnsigned : Sign::kSigned;
  return {Convert(op.builder, op.operand(0), op.type().element, sign)};
}

Values CastFloat(const Op& op) {
  const bool toward_zero = op.syntax.Find("rounding") && op.Integer("rounding") == 0;
  return {Convert(op.builder, op.operand(0), op.type().element, Sign::kSigned,
                  toward_zero ? FE_TOWARDZERO : FE_TONEAREST)};
}

Values Reinterpret(const Op& op) { return {Bitcast(op.builder, op.operand(0), op.type())}; }

constexpr auto kOrder = Comparison::Op::kOrder;
constexpr auto kRemainder = Comparison::Op::kRemainder;

constexpr Rule kArithmeticRules[] = {
    {"arith.constant", Literal, Class::kConstant},
    {"ub.poison", Placeholder, Class::kConstant},

    {"arith.addi", Integer<2>, Verb::kAdd, "add"},
    {"arith.subi", Integer<2>, Verb::kSub, "sub"},
    {"arith.muli", Integer<2>, Verb::kMul, "mul"},
    {"tt.mulhiui", Integer<2>, Verb::kUnknown, "umulhi"},
    {"arith.divsi", Observed<Integer<2>, kRemainder>, Verb::kDiv, "div"},
    {"arith.divui", Observed<Integer<2>, kRemainder>, Verb::kDiv, "udiv"},
    {"arith.remsi", Observed<Integer<2>, kRemainder>, Verb::kUnknown, "rem"},
    {"arith.remui", Observed<Integer<2>, kRemainder>, Verb::kUnknown, "urem"},
    {"arith.minsi", Observed<Integer<2>, kOrder>, Verb::kMin, "min"},
    {"arith.minui", Observed<Integer<2>, kOrder>, Verb::kMin, "umin"},
    {"arith.maxsi", Observed<Integer<2>, kOrder>, Verb::kMax, "max"},
    {"arith.maxui", Observed<Integer<2>, kOrder>, Verb::kMax, "umax"},
    {"math.absi", Integer<1>, Verb::kAbs, "abs"},
    {"arith.andi", And, Verb::kAnd, "and"},
    {"arith.ori", Integer<2>, Verb::kOr, "or"},
    {"arith.xori", Integer<2>, Verb::kXor, "xor"},
    {"arith.shli", Integer<2>, Verb::kShiftLeft, "shl"},
    {"arith.shrsi", Integer<2>, Verb::kShiftRight, "shr"},
    {"arith.shrui", Integer<2>, Verb::kShiftRight, "ushr"},

    {"arith.addf", AddOrSubtract, Verb::kAdd, "add"},
    {"arith.subf", AddOrSubtract, Verb::kSub, "sub"},
    {"arith.mulf", Multiply, Verb::kMul, "mul"},
    {"arith.divf", Divide, Verb::kDiv, "full"},
    {"arith.remf", Float<2>, Verb::kUnknown, "rem"},
    {"tt.precise_divf", Float<2>, Verb::kDiv, "div"},
    {"tt.approx_divf", Divide, Verb::kDiv, "approx"},
    {"tt.precise_sqrt", Float<1>, Verb::kSqrt, "sqrt"},
    {"arith.negf", Float<1>, Verb::kNeg, "neg"},
    {"math.absf", Float<1>, Verb::kAbs, "abs"},
    {"math.fma", Float<3>, Verb::kDot, "fma"},
    {"arith.minnumf", Observed<Float<2>, kOrder>, Verb::kMin, "min"},
    {"arith.maxnumf", Observed<Float<2>, kOrder>, Verb::kMax, "max"},
    {"arith.minimumf", Observed<Float<2>, kOrder>, Verb::kMin, "min.nan"},
    {"arith.maximumf", Observed<Float<2>, kOrder>, Verb::kMax, "max.nan"},
    {"tt.clampf", Clamp},

    {"math.exp", Exp, Verb::kExp, "exp"},
    {"math.exp2", Library, Verb::kExp2, "exp2"},
    {"math.log", Library, Verb::kLog, "log"},
    {"math.log2", Library, Verb::kLog2, "log2"},
    {"math.sqrt", Library, Verb::kSqrt, "sqrt"},
    {"math.rsqrt", Library, Verb::kRsqrt, "rsqrt"},
    {"math.sin", Library, Verb::kUnknown, "sin"},
    {"math.cos", Library, Verb::kUnknown, "cos"},
    {"math.erf", Library, Verb::kErf, "erf"},
    {"math.floor", Library, Verb::kFloor, "floor"},
    {"math.ceil", Library, Verb::kUnknown, "ceil"},

    {"arith.cmpi", Compare, Class::kCompare},
    {"arith.cmpf", Compare, Class::kCompare},
    {"arith.select", Where, Class::kSelect},

    {"arith.extsi", Cast, Class::kConvert},
    {"arith.extui", Cast, Class::kConvert, "unsigned"},
    {"arith.trunci", Cast, Class::kConvert},
    {"arith.sitofp", Cast, Class::kConvert},
    {"arith.uitofp", Cast, Class::kConvert, "unsigned"},
    {"arith.fptosi", Cast, Class::kConvert},
    {"arith.fptoui", Cast, Class::kConvert, "unsigned"},
    {"arith.extf", Cast, Class::kConvert},
    {"arith.truncf", Cast, Class::kConvert},
    {"tt.fp_to_fp", CastFloat, Class::kConvert},
    {"tt.bitcast", Reinterpret, Verb::kCopy},
    {"arith.bitcast", Reinterpret, Verb::kCopy},
    {"tt.int_to_ptr", Reinterpret},
    {"tt.ptr_to_int", Reinterpret},
};

}  // namespace

std::span<const Rule> ArithmeticRules() { return kArithmeticRules; }

}  // namespace kwitness::ttir
