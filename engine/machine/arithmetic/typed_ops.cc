#include "engine/machine/arithmetic/typed_ops.h"

#include <algorithm>
#include <string>

#include "engine/core/errors.h"

namespace kwitness::inline machine {
namespace {

using enum DType;

constexpr int kVectorMathWork = 2;
constexpr int kScalarMathWork = 15;

LaneFunction Required(LaneFunction function, std::string_view name, DType type) {
  if (function != nullptr) return function;
  throw Unsupported(std::string(name) + " of " + std::string(NameOf(type)) + " is not modelled");
}

void RequireAlike(const LaneValues& operands, bool floats) {
  for (LaneValue operand : operands) {
    RequireWellFormed(IsFloat(operand.type) == floats &&
                      LaneWidth(operand.type) == LaneWidth(operands[0].type));
  }
}

LaneValue Cast(LaneBuilder& builder, LaneValue value, DType to, Sign sign,
               int rounding = FE_TONEAREST) {
  return builder.Map(CastLanes(value.type, to, sign), to, {value}, {.rounding = rounding});
}

// An integer as kI32 or kI64.
LaneValue Widen(LaneBuilder& builder, LaneValue value, Sign sign) {
  const DType type = value.type;
  if (type == kI64) return value;
  if (type == kBool) return Cast(builder, value, kI32, sign);
  return builder.Map(sign == Sign::kUnsigned ? WrapLanes(type, sign) : nullptr, kI32, {value});
}

// A wide result as a value of the type `to`, which has the same lanes or is kBool.
LaneValue Narrow(LaneBuilder& builder, LaneValue value, DType to) {
  return builder.Map(IsFloat(to) ? builder.rounder().To(to) : WrapLanes(to, Sign::kSigned), to,
                     {value});
}

LaneValues WidenFor(LaneBuilder& builder, std::string_view name, LaneValues operands) {
  RequireAlike(operands, /*floats=*/false);
  for (LaneValue& operand : operands) {
    operand = Widen(builder, operand, name[0] == 'u' ? Sign::kUnsigned : Sign::kSigned);
  }
  return operands;
}

LaneValue IntegerToInteger(LaneBuilder& builder, LaneValue value, DType to, Sign sign) {
  const LaneValue wide = Cast(builder, Widen(builder, value, sign), to == kI64 ? kI64 : kI32, sign);
  return Narrow(builder, wide, to);
}

LaneValue FloatToFloat(LaneBuilder& builder, LaneValue value, DType to, int rounding) {
  const DType from = value.type;
  if (from == to) return value;
  if (from != kF64) value = value.As(kF32);
  if (to == kF64 || to == kF32) return Cast(builder, value, to, Sign::kSigned, rounding);
  if (from == kF64) value = builder.Map(RoundToOddLanes(from, Sign::kSigned), kF32, {value});
  return builder.Map(builder.rounder().To(to, rounding), to, {value},
                     {rounding == FE_TONEAREST ? 0 : 2});
}

LaneValue FloatToInteger(LaneBuilder& builder, LaneValue value, DType to, Sign sign, int rounding) {
  if (value.type != kF64) value = value.As(kF32);
  if (rounding != FE_TOWARDZERO) {
    const auto* name = rounding == FE_UPWARD ? "ceil" : rounding == FE_DOWNWARD ? "floor" : "rint";
    value = FloatOp(builder, name, {value});
  }
  const LaneValue floats = value;
  value = Cast(builder, floats, to == kI64 ? kI64 : kI32, sign);
  if (to == kI64 || to == kI32) return value;
  // The GPU's narrowest registers have 16 bits: it saturates to those, then drops the rest.
  const auto bound = [&](int64_t limit) { return builder.Constant(value.type, limit); };
  if (sign == Sign::kUnsigned) {
    value = IntegerOp(builder, "umin", {value, bound(UINT16_MAX)});
    if (floats.type == kF64) {
      value = builder.Select(FloatTest(builder, "isnan", {floats}), bound(0x8000), value);
    }
  } else {
    value = IntegerOp(builder, "min", {value, bound(INT16_MAX)});
    value = IntegerOp(builder, "max", {value, bound(INT16_MIN)});
  }
  return Narrow(builder, value, to);
}

}  // namespace

LaneValue IntegerOp(LaneBuilder& builder, std::string_view name, const LaneValues& operands) {
  const DType type = operands[0].type;
  MapOptions options;
  if (name == "and" || name == "mul") options.absorbing = 0;
  if (name == "or") options.absorbing = -1;
  if (name.ends_with("div") || name.ends_with("rem")) options.work_per_lane = 2;
  // These keep sign-extended lanes so, and have a form for bools.
  if (name == "and" || name == "or" || name == "xor") {
    RequireAlike(operands, /*floats=*/false);
    return builder.Map(IntegerLanes(name, type), type, operands, options);
  }
  const LaneValues wide = WidenFor(builder, name, operands);
  const DType lane = wide[0].type;
  const LaneFunction function = Required(IntegerLanes(name, lane), name, type);
  return Narrow(builder, builder.Map(function, wide[0].type, wide, options), type);
}

LaneValue IntegerTest(LaneBuilder& builder, std::string_view name, LaneValue a, LaneValue b) {
  const LaneValues wide = WidenFor(builder, name, {a, b});
  const DType lane = wide[0].type;
  return builder.Map(Required(IntegerLanes(name, lane), name, lane), kBool, wide);
}

LaneValue Not(LaneBuilder& builder, LaneValue bools) {
  return IntegerOp(builder, "xor", {bools, builder.Constant(bools.type, int64_t{1})});
}

LaneValue FloatOp(LaneBuilder& builder, std::string_view name, const LaneValues& operands,
                  int rounding) {
  RequireAlike(operands, /*floats=*/true);
  const DType type = operands[0].type;
  // Rounding to a float first is harmless for every basic operation but this one.
  if (name == "fma" && SizeOf(type) < 4) name = "fma.odd";
  const LaneFunction function = Required(FloatLanes(name, type), name, type);
  const int work = name == "rsqrt" ? 1 : 0;
  return Narrow(builder, builder.Map(function, type, operands, {work, rounding}), type);
}

LaneValue FloatTest(LaneBuilder& builder, std::string_view name, const LaneValues& operands) {
  RequireAlike(operands, /*floats=*/true);
  const DType type = operands[0].type;
  return builder.Map(Required(FloatLanes(name, type), name, type), kBool, operands);
}

LaneValue MathOp(LaneBuilder& builder, std::string_view name, const LaneValues& operands) {
  const DType first = operands[0].type;
  const DType result = IsFloat(first) ? first : operands.back().type;
  const bool in_floats =
      MathLanes(name, kF32) != nullptr && std::ranges::all_of(operands, [](LaneValue operand) {
        return IsFloat(operand.type) && operand.type != kF64;
      });
  const DType lane = in_floats ? kF32 : kF64;
  LaneValues converted;
  for (LaneValue operand : operands) converted.push_back(Convert(builder, operand, lane));
  const LaneValue value =
      builder.Map(Required(MathLanes(name, lane), name, result), converted[0].type, converted,
                  {in_floats ? kVectorMathWork : kScalarMathWork});
  const LaneFunction nudge = builder.rounder().AfterApproximation(value.type);
  return Convert(builder, builder.Map(nudge, value.type, {value}), result);
}

LaneValue Flush(LaneBuilder& builder, LaneValue value) {
  return value.type == kF32 ? FloatOp(builder, "flush", {value}) : value;
}

LaneValue Convert(LaneBuilder& builder, LaneValue value, DType to, Sign sign,
                  std::optional<int> rounding) {
  const int mode = rounding.value_or(IsFloat(to) ? FE_TONEAREST : FE_TOWARDZERO);
  if (IsFloat(value.type)) {
    if (IsFloat(to)) return FloatToFloat(builder, value, to, mode);
    return FloatToInteger(builder, value, to, sign, mode);
  }
  if (!IsFloat(to)) return IntegerToInteger(builder, value, to, sign);
  // A float holds every integer of 16 bits, so the narrow formats are rounded only once.
  if (SizeOf(to) < 4 && SizeOf(value.type) > 2) {
    value = builder.Map(RoundToOddLanes(kI64, sign), kF32,
                        {IntegerToInteger(builder, value, kI64, sign)}, {2});
  } else {
    value = Cast(builder, Widen(builder, value, sign), to == kF64 ? kF64 : kF32, sign, mode);
  }
  return FloatToFloat(builder, value, to, mode);
}

LaneValue Bitcast(LaneBuilder& builder, LaneValue value, DType to) {
  RequireWellFormed(SizeOf(value.type) == SizeOf(to));
  if (value.type == to) return value;
  const LaneValue bits = builder.Map(ToBitsLanes(value.type), value.type, {value});
  return builder.Map(FromBitsLanes(to), to, {bits});
}

}  // namespace kwitness::inline machine
