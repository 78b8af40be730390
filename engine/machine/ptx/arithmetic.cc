#include "engine/machine/ptx/arithmetic.h"

#include <algorithm>

#include "engine/core/float_format.h"

namespace kwitness::ptx {
namespace {

using enum DType;

// One statement being decoded. Of a type such as f16x2, it is one half.
struct Step {
  const Statement& statement;
  Registers& registers;
  LaneBuilder& builder;
  std::string_view variant;
  size_t half = 0;

  // That of the sources. The result's comes first, if it differs.
  const Type& type() const { return statement.types.back(); }
  bool is_float() const { return IsFloat(type().element); }

  const std::vector<std::string_view>& Names(size_t source) const {
    RequireWellFormed(source + 1 < statement.operands.size());
    return statement.operands[source + 1].names;
  }
  LaneValue Source(size_t source, DType as) const { return registers.Read(Names(source)[0], as); }
  LaneValue Source(size_t source) const {
    if (type().is_pair) {
      const LaneValue pair = Source(source, IntegerOfSize(2 * SizeOf(type().element)));
      return registers.Split(pair, type().element, 2)[half];
    }
    const LaneValue value = Source(source, type().element);
    return statement.Has("ftz") ? Flush(builder, value) : value;
  }
  LaneValues Sources(size_t count) const {
    LaneValues sources;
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

int RoundingOf(const Statement& statement) {
  if (statement.Has("rz") || statement.Has("rzi")) return FE_TOWARDZERO;
  if (statement.Has("rm") || statement.Has("rmi")) return FE_DOWNWARD;
  if (statement.Has("rp") || statement.Has("rpi")) return FE_UPWARD;
  return FE_TONEAREST;
}

LaneValue Like(const Step& step, LaneValue value, Number number) {
  return step.builder.Constant(value.type, number);
}

template <size_t kSources>
LaneValue Basic(const Step& step) {
  const LaneValues sources = step.Sources(kSources);
  if (!step.is_float()) return IntegerOp(step.builder, step.Signed(step.variant), sources);
  std::string name(step.variant);
  if (step.statement.Has("NaN")) name += ".nan";
  if (name == "div" && step.statement.Has("approx")) name += ".approx";
  return FloatOp(step.builder, name, sources, RoundingOf(step.statement));
}

LaneValue Math(const Step& step) { return MathOp(step.builder, step.variant, step.Sources(1)); }

LaneValue Multiply(const Step& step) {
  if (step.statement.Has("hi"))
    return IntegerOp(step.builder, step.Signed("mulhi"), step.Sources(2));
  if (!step.statement.Has("wide")) return Basic<2>(step);
  LaneValues wide = step.Sources(2);
  for (LaneValue& value : wide) {
    value =
        Convert(step.builder, value, step.type().element == kI16 ? kI32 : kI64, step.type().sign);
  }
  return IntegerOp(step.builder, "mul", wide);
}

LaneValue MultiplyAdd(const Step& step) {
  if (step.is_float())
    return FloatOp(step.builder, "fma", step.Sources(3), RoundingOf(step.statement));
  const LaneValue product = Multiply(step);
  return IntegerOp(step.builder, "add", {product, step.Source(2, product.type)});
}

LaneValue Negate(const Step& step) {
  if (step.is_float()) return Basic<1>(step);
  const LaneValue value = step.Source(0);
  return IntegerOp(step.builder, "sub", {Like(step, value, int64_t{0}), value});
}

LaneValue Invert(const Step& step) {
  const LaneValue value = step.Source(0);
  return IntegerOp(step.builder, "xor", {value, Like(step, value, int64_t{-1})});
}

LaneValue CopySign(const Step& step) {
  return FloatOp(step.builder, "copysign", {step.Source(1), step.Source(0)});
}

LaneValue Shift(const Step& step) {
  const LaneValue amount = step.Source(1, kI32);
  const LaneValue clamped =
      IntegerOp(step.builder, "umin", {amount, Like(step, amount, int64_t{64})});
  return IntegerOp(step.builder, step.Signed(step.variant),
                   {step.Source(0), Convert(step.builder, clamped, step.type().element)});
}

// The low bits of a 64-bit pair, shifted right; or its high bits, shifted left.
LaneValue FunnelShift(const Step& step) {
  const LaneValue pair = step.registers.Join(step.Sources(2));
  LaneValue by = Convert(step.builder, step.Source(2), kI64, Sign::kUnsigned);
  by = step.statement.Has("clamp")
           ? IntegerOp(step.builder, "umin", {by, Like(step, by, int64_t{32})})
           : IntegerOp(step.builder, "and", {by, Like(step, by, int64_t{31})});
  if (step.statement.Has("l"))
    by = IntegerOp(step.builder, "sub", {Like(step, by, int64_t{32}), by});
  return Convert(step.builder, IntegerOp(step.builder, "ushr", {pair, by}), kI32);
}

// The last operand is a truth table: the result is the union of its true rows.
LaneValue Logic3(const Step& step) {
  const LaneValues sources = step.Sources(4);
  const auto op = [&](std::string_view name, LaneValue a, LaneValue b) {
    return IntegerOp(step.builder, name, {a, b});
  };
  const auto number = [&](int64_t n) { return Like(step, sources[0], n); };
  LaneValue result = number(0);
  for (int row = 0; row < 8; ++row) {
    LaneValue term = op("shr", op("shl", sources[3], number(31 - row)), number(31));
    for (int i = 0; i < 3; ++i) {
      term = op("and", term,
                (row >> (2 - i) & 1) != 0 ? sources[i] : op("xor", sources[i], number(-1)));
    }
    result = op("or", result, term);
  }
  return result;
}

LaneValue Move(const Step& step) {
  const std::vector<std::string_view>& names = step.Names(0);
  if (names.size() == 1) return step.Source(0);
  const size_t size = SizeOf(step.type().element) / names.size();
  LaneValues parts;
  for (std::string_view name : names) {
    parts.push_back(step.registers.Read(name, IntegerOfSize(size)));
  }
  return step.registers.Join(parts);
}

LaneValue Choose(const Step& step) {
  return step.builder.Select(step.Source(2, kBool), step.Source(0), step.Source(1));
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

LaneValue SetPredicate(const Step& step) {
  const auto* test = std::ranges::find_if(
      kTests, [&](const Test& row) { return step.statement.Has(row.modifier); });
  RequireWellFormed(test != std::end(kTests) && step.statement.operands.size() == 3);
  const LaneValue a = step.Source(test->swapped ? 1 : 0);
  const LaneValue b = step.Source(test->swapped ? 0 : 1);
  const LaneValue holds = step.is_float()
                              ? FloatTest(step.builder, test->name, {a, b})
                              : IntegerTest(step.builder, step.Signed(test->name), a, b);
  return test->negated ? Not(step.builder, holds) : holds;
}

// To nearest, with ties away from zero.
LaneValue RoundToTf32(const Step& step) {
  const LaneValue value = step.Source(0);
  const LaneValue bits = step.Source(0, kI32);
  const LaneValue raised =
      IntegerOp(step.builder, "add", {bits, Like(step, bits, int64_t{0x1000})});
  const LaneValue finite = FloatTest(step.builder, "isfinite", {value});
  return FloatOp(step.builder, "tf32", {step.builder.Select(finite, raised, bits).As(value.type)});
}

LaneValue ConvertType(const Step& step) {
  const Statement& statement = step.statement;
  if (statement.Has("tf32") && statement.Has("rna")) return RoundToTf32(step);
  RequireWellFormed(statement.types.size() == 2);
  const Type& to = statement.types[0];
  // Two floats become a pair, with the first in the high half.
  LaneValue value = step.Source(to.is_pair && !step.type().is_pair ? 1 - step.half : 0);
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
  LaneValue (*decode)(const Step&);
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

LaneValue ApplyModifiers(const Step& step, LaneValue value) {
  const Statement& statement = step.statement;
  const DType type = value.type;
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

}  // namespace

void DecodeArithmetic(const Statement& statement, Registers& registers) {
  const Row* row = std::ranges::find(kInstructions, statement.opcode, &Row::opcode);
  if (row == std::end(kInstructions) || statement.types.empty() || statement.operands.empty() ||
      !statement.operands[0].predicate.empty() ||
      !std::ranges::all_of(statement.modifiers, IsKnown)) {
    ThrowNotModelled(statement);
  }
  const Type& type = statement.types[0];
  LaneValues halves;
  while (halves.size() < (type.is_pair ? 2U : 1U)) {
    const Step step{statement, registers, registers.builder(), row->variant, halves.size()};
    halves.push_back(ApplyModifiers(step, row->decode(step)));
  }
  const std::vector<std::string_view>& names = statement.operands[0].names;
  const LaneValues parts = registers.Split(
      registers.Join(halves), IntegerOfSize(SizeOf(type.element) / names.size()), names.size());
  for (size_t i = 0; i < names.size(); ++i) registers.Write(names[i], parts[i], type.sign);
}

}  // namespace kwitness::ptx
