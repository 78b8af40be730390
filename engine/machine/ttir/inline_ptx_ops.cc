// What each instruction of inline PTX computes.
#include <algorithm>

#include "engine/core/errors.h"
#include "engine/core/float_format.h"
#include "engine/machine/access.h"
#include "engine/machine/ttir/inline_ptx.h"

namespace kwitness::ttir {
namespace {

using enum DType;

// One statement being decoded. Of a type such as f16x2, it is one half.
struct Step {
  const PtxStatement& statement;
  PtxRegisters& registers;
  Builder& builder;
  std::string_view variant;
  size_t half = 0;

  // That of the sources. The result's comes first, if it differs.
  const PtxType& type() const { return statement.types.back(); }
  bool is_float() const { return IsFloat(type().element); }

  const std::vector<std::string_view>& Names(size_t source) const {
    RequireWellFormed(source + 1 < statement.operands.size());
    return statement.operands[source + 1];
  }
  Value Source(size_t source, DType as) const { return registers.Read(Names(source)[0], as); }
  Value Source(size_t source) const {
    if (type().is_pair) return registers.Split(Names(source)[0], type().element, 2)[half];
    const Value value = Source(source, type().element);
    return statement.Has("ftz") ? Flush(builder, value) : value;
  }
  Values Sources(size_t count) const {
    Values sources;
    while (sources.size() < count) sources.push_back(Source(sources.size()));
    return sources;
  }

  // Integer operations that depend on the sign have a second form.
  std::string Signed(std::string_view name) const {
    const std::string other = "u" + std::string(name);
    const bool has_other = type().sign == Sign::kUnsigned && IntegerLanes(other, kI32) != nullptr;
    return has_other ? other : std::string(name);
  }
};

int RoundingOf(const PtxStatement& statement) {
  if (statement.Has("rz") || statement.Has("rzi")) return FE_TOWARDZERO;
  if (statement.Has("rm") || statement.Has("rmi")) return FE_DOWNWARD;
  if (statement.Has("rp") || statement.Has("rpi")) return FE_UPWARD;
  return FE_TONEAREST;
}

Value Like(const Step& step, const Value& value, Number number) {
  return Constant(step.builder, value.type, {number});
}

template <size_t kSources>
Value Basic(const Step& step) {
  const Values sources = step.Sources(kSources);
  if (!step.is_float()) return IntegerOp(step.builder, step.Signed(step.variant), sources);
  std::string name(step.variant);
  if (step.statement.Has("NaN")) name += ".nan";
  if (name == "div" && step.statement.Has("approx")) name += ".approx";
  return FloatOp(step.builder, name, sources, RoundingOf(step.statement));
}

Value Math(const Step& step) { return MathOp(step.builder, step.variant, step.Sources(1)); }

Value Multiply(const Step& step) {
  if (step.statement.Has("hi"))
    return IntegerOp(step.builder, step.Signed("mulhi"), step.Sources(2));
  if (!step.statement.Has("wide")) return Basic<2>(step);
  Values wide = step.Sources(2);
  for (Value& value : wide) {
    value =
        Convert(step.builder, value, step.type().element == kI16 ? kI32 : kI64, step.type().sign);
  }
  return IntegerOp(step.builder, "mul", wide);
}

Value MultiplyAdd(const Step& step) {
  if (step.is_float())
    return FloatOp(step.builder, "fma", step.Sources(3), RoundingOf(step.statement));
  const Value product = Multiply(step);
  return IntegerOp(step.builder, "add", {product, step.Source(2, product.type.element)});
}

Value Negate(const Step& step) {
  if (step.is_float()) return Basic<1>(step);
  const Value value = step.Source(0);
  return IntegerOp(step.builder, "sub", {Like(step, value, int64_t{0}), value});
}

Value Invert(const Step& step) {
  const Value value = step.Source(0);
  return IntegerOp(step.builder, "xor", {value, Like(step, value, int64_t{-1})});
}

Value CopySign(const Step& step) {
  return FloatOp(step.builder, "copysign", {step.Source(1), step.Source(0)});
}

Value Shift(const Step& step) {
  const Value amount = step.Source(1, kI32);
  const Value clamped = IntegerOp(step.builder, "umin", {amount, Like(step, amount, int64_t{64})});
  return IntegerOp(step.builder, step.Signed(step.variant),
                   {step.Source(0), Convert(step.builder, clamped, step.type().element)});
}

// The low bits of a 64-bit pair, shifted right; or its high bits, shifted left.
Value FunnelShift(const Step& step) {
  const Value pair = step.registers.Join(step.Sources(2));
  Value by = Convert(step.builder, step.Source(2), kI64, Sign::kUnsigned);
  by = step.statement.Has("clamp")
           ? IntegerOp(step.builder, "umin", {by, Like(step, by, int64_t{32})})
           : IntegerOp(step.builder, "and", {by, Like(step, by, int64_t{31})});
  if (step.statement.Has("l"))
    by = IntegerOp(step.builder, "sub", {Like(step, by, int64_t{32}), by});
  return Convert(step.builder, IntegerOp(step.builder, "ushr", {pair, by}), kI32);
}

// The last operand is a truth table: the result is the union of its true rows.
Value Logic3(const Step& step) {
  const Values sources = step.Sources(4);
  const auto op = [&](std::string_view name, const Value& a, const Value& b) {
    return IntegerOp(step.builder, name, {a, b});
  };
  const auto number = [&](int64_t n) { return Like(step, sources[0], n); };
  Value result = number(0);
  for (int row = 0; row < 8; ++row) {
    Value term = op("shr", op("shl", sources[3], number(31 - row)), number(31));
    for (int i = 0; i < 3; ++i) {
      term = op("and", term,
                (row >> (2 - i) & 1) != 0 ? sources[i] : op("xor", sources[i], number(-1)));
    }
    result = op("or", result, term);
  }
  return result;
}

Value Move(const Step& step) {
  const std::vector<std::string_view>& names = step.Names(0);
  if (names.size() == 1) return step.Source(0);
  const size_t size = SizeOf(step.type().element) / names.size();
  Values parts;
  for (std::string_view name : names) {
    parts.push_back(step.registers.Read(name, size == 1 ? kI8 : size == 2 ? kI16 : kI32));
  }
  return step.registers.Join(parts);
}

Value Choose(const Step& step) {
  return Select(step.builder, step.Source(2, kBool), step.Source(0), step.Source(1));
}

struct Test {
  std::string_view modifier;
  std::string_view name;
  bool swapped = false;
  bool negated = false;
};

constexpr Test kTests[] = {
    {"eq", "eq"},
    {"ne", "ne"},
    {"lt", "lt"},
    {"le", "le"},
    {"gt", "lt", true},
    {"ge", "le", true},
    {"lo", "lt"},
    {"ls", "le"},
    {"hi", "lt", true},
    {"hs", "le", true},
    {"equ", "ne", false, true},
    {"neu", "neu"},
    {"ltu", "le", true, true},
    {"leu", "lt", true, true},
    {"gtu", "le", false, true},
    {"geu", "lt", false, true},
    {"nan", "nan"},
    {"num", "nan", false, true},
};

Value SetPredicate(const Step& step) {
  const auto* test = std::ranges::find_if(
      kTests, [&](const Test& row) { return step.statement.Has(row.modifier); });
  RequireWellFormed(test != std::end(kTests) && step.statement.operands.size() == 3);
  const Value a = step.Source(test->swapped ? 1 : 0);
  const Value b = step.Source(test->swapped ? 0 : 1);
  const Value holds = step.is_float() ? FloatTest(step.builder, test->name, {a, b})
                                      : IntegerTest(step.builder, step.Signed(test->name), a, b);
  return test->negated ? Not(step.builder, holds) : holds;
}

// To nearest, with ties away from zero.
Value RoundToTf32(const Step& step) {
  const Value value = step.Source(0);
  const Value bits = step.Source(0, kI32);
  const Value raised = IntegerOp(step.builder, "add", {bits, Like(step, bits, int64_t{0x1000})});
  const Value finite = FloatTest(step.builder, "isfinite", {value});
  return FloatOp(step.builder, "tf32", {Select(step.builder, finite, raised, bits).As(value.type)});
}

Value ConvertType(const Step& step) {
  const PtxStatement& statement = step.statement;
  if (statement.Has("tf32") && statement.Has("rna")) return RoundToTf32(step);
  RequireWellFormed(statement.types.size() == 2);
  const PtxType& to = statement.types[0];
  // Two floats become a pair, with the first in the high half.
  Value value = step.Source(to.is_pair && !step.type().is_pair ? 1 - step.half : 0);
  const int rounding = RoundingOf(statement);
  if (step.is_float() && IsFloat(to.element) && !statement.modifiers.empty() &&
      statement.modifiers[0].ends_with('i')) {
    value = FloatOp(step.builder, "rint", {value}, rounding);
  }
  if (!step.is_float() || IsFloat(to.element)) {
    return Convert(step.builder, value, to.element, step.type().sign, rounding);
  }
  // Unlike Triton's own conversion to 8 bits, this one saturates.
  if (to.element == kI8) {
    const bool is_signed = to.sign == Sign::kSigned;
    value = Convert(step.builder, value, kI32, Sign::kSigned, rounding);
    value =
        IntegerOp(step.builder, "max", {value, Like(step, value, int64_t{is_signed ? -128 : 0})});
    return IntegerOp(step.builder, "min",
                     {value, Like(step, value, int64_t{is_signed ? 127 : 255})});
  }
  return Convert(step.builder, value, to.element, to.sign, rounding);
}

struct Row {
  std::string_view opcode;
  Value (*decode)(const Step&);
  std::string_view variant = opcode;
};

constexpr Row kInstructions[] = {
    {"mov", Move},          {"cvt", ConvertType},
    {"setp", SetPredicate}, {"selp", Choose},
    {"add", Basic<2>},      {"sub", Basic<2>},
    {"mul", Multiply},      {"mad", MultiplyAdd, "mul"},
    {"fma", MultiplyAdd},   {"div", Basic<2>},
    {"rem", Basic<2>},      {"min", Basic<2>},
    {"max", Basic<2>},      {"abs", Basic<1>},
    {"neg", Negate},        {"copysign", CopySign},
    {"rcp", Basic<1>},      {"sqrt", Basic<1>},
    {"rsqrt", Basic<1>},    {"ex2", Basic<1>},
    {"lg2", Math, "log2"},  {"sin", Math},
    {"cos", Math},          {"tanh", Math},
    {"and", Basic<2>},      {"or", Basic<2>},
    {"xor", Basic<2>},      {"not", Invert},
    {"lop3", Logic3},       {"shl", Shift},
    {"shr", Shift},         {"shf", FunnelShift},
    {"prmt", Basic<3>},     {"popc", Basic<1>},
    {"clz", Basic<1>},      {"brev", Basic<1>},
};

// Any other modifier might change the result, so it is refused.
constexpr std::string_view kKnownModifiers[] = {
    "rn",   "rz",  "rm",  "rp",   "rni", "rzi", "rmi",  "rpi", "rna",   "tf32", "approx",
    "full", "ftz", "sat", "relu", "NaN", "l",   "wide", "r",   "clamp", "wrap", "satfinite"};

bool IsKnown(std::string_view modifier) {
  return std::ranges::count(kKnownModifiers, modifier) > 0 ||
         std::ranges::count(kTests, modifier, &Test::modifier) > 0;
}

Value ApplyModifiers(const Step& step, Value value) {
  const PtxStatement& statement = step.statement;
  const DType type = value.type.element;
  if (!IsFloat(type)) {
    RequireWellFormed(!statement.Has("sat") || step.is_float());
    return value;
  }
  if (statement.Has("ftz")) value = Flush(step.builder, value);
  if (statement.Has("sat")) value = FloatOp(step.builder, "saturate", {value});
  if (statement.Has("relu"))
    value = FloatOp(step.builder, "max.nan", {value, Like(step, value, 0.0)});
  if (statement.Has("satfinite")) {
    value = FloatOp(step.builder, "min.nan", {value, Like(step, value, FormatOf(type).max)});
    value = FloatOp(step.builder, "max.nan", {value, Like(step, value, -FormatOf(type).max)});
  }
  return value;
}

// Returns false if the statement is not one that only orders things.
bool DecodeOrdering(const PtxStatement& statement, Builder& builder) {
  constexpr std::string_view kWaits[] = {"griddepcontrol", "bar", "barrier", "nanosleep"};
  if (std::ranges::count(kWaits, statement.opcode) > 0)
    return statement.types.size() <= 1 && !statement.Has("red");
  if (statement.opcode != "fence" && statement.opcode != "membar") return false;
  if (statement.Has("gl") || statement.Has("gpu") || statement.Has("sys")) {
    builder.Emit({.run = [](Frame& frame) { Fence(frame.machine()); }});
  }
  return true;
}

}  // namespace

void DecodePtx(const PtxStatement& statement, PtxRegisters& registers) {
  if (DecodeOrdering(statement, registers.builder())) return;
  const Row* row = std::ranges::find(kInstructions, statement.opcode, &Row::opcode);
  if (row == std::end(kInstructions) || statement.types.empty() || statement.operands.empty() ||
      !std::ranges::all_of(statement.modifiers, IsKnown)) {
    throw Unsupported("the PTX instruction " + std::string(statement.text) + " is not modelled");
  }
  Values halves;
  while (halves.size() < (statement.types[0].is_pair ? 2U : 1U)) {
    const Step step{statement, registers, registers.builder(), row->variant, halves.size()};
    halves.push_back(ApplyModifiers(step, row->decode(step)));
  }
  const std::vector<std::string_view>& names = statement.operands[0];
  registers.Write(names[0], registers.Join(halves), statement.guard);
  if (names.size() == 1) return;
  const size_t size = SizeOf(statement.types[0].element) / names.size();
  const Values parts = registers.Split(names[0],
                                       size == 1   ? kI8
                                       : size == 2 ? kI16
                                                   : kI32,
                                       names.size());
  for (size_t i = 0; i < names.size(); ++i) registers.Write(names[i], parts[i], statement.guard);
}

}  // namespace kwitness::ttir
