// Most symbols are a name from the lane tables with an "f" or a rounding mode after it. The rest
// are in the table here.
#include "engine/machine/ttir/libdevice.h"

#include <algorithm>
#include <numbers>

#include "engine/core/errors.h"
#include "engine/machine/ttir/arithmetic.h"
#include "engine/machine/ttir/decoder.h"

namespace kwitness::ttir {
namespace {

using enum DType;

constexpr std::string_view kPrefix = "__nv_";

// On hardware these keep subnormals, or are erratic with them. Not flushing raises no false alarm.
constexpr std::string_view kUnflushed[] = {"copysign", "nextafter", "exp",   "exp10", "log",
                                           "log2",     "log10",     "logb",  "ldexp", "scalbn",
                                           "cbrt",     "rcbrt",     "erfinv"};

Values FlushAll(Builder& builder, Values values) {
  for (Value& value : values) value = Flush(builder, value);
  return values;
}

Value Function(const Op& op, std::string_view name) {
  return LibraryFunction(op.builder, name, op.operands);
}

Value Flushing(const Op& op, std::string_view name, const Value& x) {
  return Approximate(op.builder, name, x, Subnormals::kFlushed);
}

Value Fast(const Op& op, std::string_view name) { return Flushing(op, name, op.operand(0)); }

double Log2OfBase(std::string_view base) {
  return base == "e" ? std::numbers::log2e : std::numbers::ln10 / std::numbers::ln2;
}

Value FastExp(const Op& op, std::string_view base) {
  return Flushing(op, "exp2", Times(op.builder, op.operand(0), Log2OfBase(base)));
}

Value FastLog(const Op& op, std::string_view base) {
  return Times(op.builder, Fast(op, "log2"), 1 / Log2OfBase(base));
}

Value FastDivide(const Op& op, std::string_view what) {
  const Values in = what == "tan" ? Values{Fast(op, "sin"), Fast(op, "cos")}
                                  : Values{op.operand(0), op.operand(1)};
  const Division how = {.is_full = false,
                        .subnormals = Subnormals::kFlushed,
                        .is_by_constant = op.decoder.lowering().HasConstantDivisor(op.syntax)};
  return DivideApproximately(op.builder, in[0], in[1], how)[0];
}

Value IntegerFunction(const Op& op, std::string_view name) {
  return Convert(op.builder, IntegerOp(op.builder, name, op.operands), op.type().element);
}

Value Classify(const Op& op, std::string_view name) {
  return Convert(op.builder, FloatTest(op.builder, name, op.operands), op.type().element,
                 Sign::kUnsigned);
}

Value ToInteger(const Op& op, std::string_view name) {
  return Convert(op.builder, Function(op, name), op.type().element);
}

Value SameBits(const Op& op, std::string_view /*name*/) {
  return Bitcast(op.builder, op.operand(0), op.type());
}

Value ShiftBy32(Builder& builder, std::string_view shift, const Value& value) {
  return IntegerOp(builder, shift, {value, Constant(builder, value.type, {int64_t{32}})});
}

Value HalfOfDouble(const Op& op, std::string_view half) {
  const Value bits = Bitcast(op.builder, op.operand(0), op.type().With(kI64));
  return Convert(op.builder, half == "high" ? ShiftBy32(op.builder, "ushr", bits) : bits, kI32);
}

Value DoubleFromHalves(const Op& op, std::string_view /*name*/) {
  const Value high = ShiftBy32(op.builder, "shl", Convert(op.builder, op.operand(0), kI64));
  const Value low = Convert(op.builder, op.operand(1), kI64, Sign::kUnsigned);
  return Bitcast(op.builder, IntegerOp(op.builder, "or", {high, low}), op.type());
}

// Unlike PTX's prmt, it ignores the top bit of each selector.
Value BytePermutation(const Op& op, std::string_view /*name*/) {
  const Value selector = IntegerOp(
      op.builder, "and", {op.operand(2), Constant(op.builder, op.type(), {int64_t{0x7777}})});
  return IntegerOp(op.builder, "prmt", {op.operand(0), op.operand(1), selector});
}

// `last` is the function that takes the last operand: hypot, or its reciprocal.
Value Norm(const Op& op, std::string_view last) {
  Value norm = Convert(op.builder, op.operand(0), kF64);
  for (size_t i = 1; i < op.operands.size(); ++i) {
    norm = MathOp(op.builder, i + 1 < op.operands.size() ? "hypot" : last, {norm, op.operand(i)});
  }
  return Convert(op.builder, norm, op.type().element);
}

// 2^(y log2 x), so NaN for every negative base.
Value FastPower(const Op& op, std::string_view /*name*/) {
  return Flushing(op, "exp2", FloatOp(op.builder, "mul", {op.operand(1), Fast(op, "log2")}));
}

struct Symbol {
  std::string_view name;  // Without "__nv_" and, if a form for doubles has the same name, the "f".
  Value (*decode)(const Op&, std::string_view variant);
  std::string_view variant;
};

constexpr Symbol kSymbols[] = {
    {"fabs", Function, "abs"},
    {"fmin", Function, "min"},
    {"fmax", Function, "max"},
    {"nearbyint", Function, "rint"},
    {"rcp64h", Function, "rcp"},
    {"fast_exp", FastExp, "e"},
    {"fast_exp10", FastExp, "10"},
    {"fast_log", FastLog, "e"},
    {"fast_log2", Fast, "log2"},
    {"fast_log10", FastLog, "10"},
    {"fast_sin", Fast, "sin"},
    {"fast_cos", Fast, "cos"},
    {"fast_tan", FastDivide, "tan"},
    {"fast_tanh", Fast, "tanh"},
    {"fast_fdivide", FastDivide},
    {"fast_pow", FastPower},
    {"norm3d", Norm, "hypot"},
    {"norm4d", Norm, "hypot"},
    {"rnorm3d", Norm, "rhypot"},
    {"rnorm4d", Norm, "rhypot"},

    {"llrint", ToInteger, "rint"},
    {"llround", ToInteger, "round"},
    {"ilogb", ToInteger, "ilogb"},
    {"isnan", Classify, "isnan"},
    {"isnand", Classify, "isnan"},
    {"isinf", Classify, "isinf"},
    {"isinfd", Classify, "isinf"},
    {"finite", Classify, "isfinite"},
    {"isfinited", Classify, "isfinite"},
    {"signbit", Classify, "signbit"},
    {"signbitd", Classify, "signbit"},

    {"float_as_int", SameBits},
    {"float_as_uint", SameBits},
    {"int_as_float", SameBits},
    {"uint_as_float", SameBits},
    {"double_as_longlong", SameBits},
    {"longlong_as_double", SameBits},
    {"double2hiint", HalfOfDouble, "high"},
    {"double2loint", HalfOfDouble, "low"},
    {"hiloint2double", DoubleFromHalves},

    {"llabs", IntegerFunction, "abs"},
    {"brevll", IntegerFunction, "brev"},
    {"clzll", IntegerFunction, "clz"},
    {"ffsll", IntegerFunction, "ffs"},
    {"popcll", IntegerFunction, "popc"},
    {"mul64hi", IntegerFunction, "mulhi"},
    {"umul64hi", IntegerFunction, "umulhi"},
    {"byte_perm", BytePermutation},
};

// Named as in kSymbols. Diagnosis cannot recompute any other function.
constexpr std::pair<std::string_view, Verb> kVerbs[] = {
    {"exp", Verb::kExp},     {"fast_exp", Verb::kExp}, {"exp2", Verb::kExp2},
    {"log", Verb::kLog},     {"fast_log", Verb::kLog}, {"log2", Verb::kLog2},
    {"log1p", Verb::kLog1p}, {"tanh", Verb::kTanh},    {"erf", Verb::kErf},
    {"floor", Verb::kFloor}, {"sqrt", Verb::kSqrt},    {"rsqrt", Verb::kRsqrt},
    {"fma", Verb::kDot},     {"abs", Verb::kAbs},      {"fabs", Verb::kAbs},
    {"max", Verb::kMax},     {"fmax", Verb::kMax},     {"umax", Verb::kMax},
    {"min", Verb::kMin},     {"fmin", Verb::kMin},     {"umin", Verb::kMin},
};

constexpr std::pair<std::string_view, int> kRoundings[] = {
    {"_rn", FE_TONEAREST}, {"_rz", FE_TOWARDZERO}, {"_rd", FE_DOWNWARD}, {"_ru", FE_UPWARD}};

// `name` is a symbol without its rounding suffix: "fadd", "dsqrt", "fmaf" or "float2uint".
Value Rounded(const Op& op, std::string_view name, int rounding) {
  const Values operands = FlushAll(op.builder, op.operands);
  if (name.find('2') != std::string_view::npos) {
    const bool is_unsigned = name.starts_with('u') || name.find("2u") != std::string_view::npos;
    return Flush(op.builder, Convert(op.builder, operands[0], op.type().element,
                                     is_unsigned ? Sign::kUnsigned : Sign::kSigned, rounding));
  }
  name = name.starts_with("fma") ? "fma" : name.substr(1);
  return Flush(op.builder, FloatOp(op.builder, name, operands, rounding));
}

Value DecodeSymbol(const Op& op, std::string_view name) {
  for (const auto& [suffix, rounding] : kRoundings) {
    if (name.size() > suffix.size() && name.ends_with(suffix)) {
      return Rounded(op, name.substr(0, name.size() - suffix.size()), rounding);
    }
  }
  if (name.ends_with('f') && op.operands.back().type.element != kF64 &&
      op.operand(0).type.element != kF64) {
    name.remove_suffix(1);
  }
  for (const Symbol& symbol : kSymbols) {
    if (symbol.name == name) return symbol.decode(op, symbol.variant);
  }
  return IsFloat(op.type().element) ? Function(op, name) : IntegerFunction(op, name);
}

Values Extern(const Op& op) {
  const std::string symbol = op.String("symbol");
  if (!symbol.starts_with(kPrefix) || symbol.size() < kPrefix.size() + 2 || op.operands.empty()) {
    throw Unsupported("the function " + symbol + " is not modelled");
  }
  return {DecodeSymbol(op, std::string_view(symbol).substr(kPrefix.size()))};
}

constexpr Rule kLibdeviceRules[] = {{"tt.extern_elementwise", Extern}};

}  // namespace

Value LibraryFunction(Builder& builder, std::string_view name, Values operands) {
  const DType type = operands[0].type.element;
  if (type == kF32 && (name == "exp2" || name == "sqrt" || name == "rsqrt")) {
    return Approximate(builder, name, operands[0], Subnormals::kFlushed);
  }
  const bool flushes = std::ranges::count(kUnflushed, name) == 0;
  if (flushes) operands = FlushAll(builder, std::move(operands));
  const Value result = FloatLanes(name, type) != nullptr ? FloatOp(builder, name, operands)
                                                         : MathOp(builder, name, operands);
  return flushes ? Flush(builder, result) : result;
}

ops::Semantics SemanticsOfSymbol(std::string_view symbol) {
  for (const auto& [name, verb] : kVerbs) {
    const std::string of_doubles = std::string(kPrefix).append(name);
    if (symbol == of_doubles || symbol == of_doubles + "f") {
      return {.verb = verb, .is_unsigned = name.starts_with('u')};
    }
  }
  return {};
}

std::span<const Rule> LibdeviceRules() { return kLibdeviceRules; }

}  // namespace kwitness::ttir
