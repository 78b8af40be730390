#include "engine/machine/ttir/arithmetic.h"

#include <algorithm>
#include <string>

#include "engine/core/errors.h"

namespace kwitness::ttir {
namespace {

using enum DType;

constexpr int kVectorMathWork = 2;
constexpr int kScalarMathWork = 15;

LaneFunction Required(LaneFunction function, std::string_view name, DType type) {
  if (function != nullptr) return function;
  throw Unsupported(std::string(name) + " of " + std::string(NameOf(type)) + " is not modelled");
}

void RequireAlike(const Values& operands, bool floats) {
  for (const Value& operand : operands) {
    RequireWellFormed(IsFloat(operand.type.element) == floats &&
                      operand.type.width() == operands[0].type.width());
  }
}

Value Cast(Builder& builder, const Value& value, DType to, Sign sign, int rounding = FE_TONEAREST) {
  return Map(builder, CastLanes(value.type.element, to, sign), value.type.With(to), {value},
             {.rounding = rounding});
}

// An integer as kI32 or kI64.
Value Widen(Builder& builder, const Value& value, Sign sign) {
  const DType type = value.type.element;
  if (type == kI64) return value;
  if (type == kBool) return Cast(builder, value, kI32, sign);
  return Map(builder, sign == Sign::kUnsigned ? WrapLanes(type, sign) : nullptr,
             value.type.With(kI32), {value});
}

// A wide result as a value of the type `to`, which has the same lanes or is kBool.
Value Narrow(Builder& builder, const Value& value, DType to) {
  return Map(builder, IsFloat(to) ? RoundLanes(to) : WrapLanes(to, Sign::kSigned),
             value.type.With(to), {value});
}

Values WidenFor(Builder& builder, std::string_view name, Values operands) {
  RequireAlike(operands, /*floats=*/false);
  for (Value& operand : operands) {
    operand = Widen(builder, operand, name[0] == 'u' ? Sign::kUnsigned : Sign::kSigned);
  }
  return operands;
}

Value IntegerToInteger(Builder& builder, const Value& value, DType to, Sign sign) {
  const Value wide = Cast(builder, Widen(builder, value, sign), to == kI64 ? kI64 : kI32, sign);
  return Narrow(builder, wide, to);
}

Value FloatToFloat(Builder& builder, Value value, DType to, int rounding) {
  const DType from = value.type.element;
  if (from == to) return value;
  if (from != kF64) value = value.As(value.type.With(kF32));
  if (to == kF64 || to == kF32) return Cast(builder, value, to, Sign::kSigned, rounding);
  if (from == kF64) value = Map(builder, RoundToOddLanes(), value.type.With(kF32), {value});
  if (rounding == FE_TONEAREST) return Narrow(builder, value, to);
  RequireWellFormed(rounding == FE_TOWARDZERO);
  return Map(builder, RoundTowardZeroLanes(to), value.type.With(to), {value}, {.work_per_lane = 2});
}

Value FloatToInteger(Builder& builder, Value value, DType to, Sign sign, int rounding) {
  if (value.type.element != kF64) value = value.As(value.type.With(kF32));
  if (rounding != FE_TOWARDZERO) {
    const auto* name = rounding == FE_UPWARD ? "ceil" : rounding == FE_DOWNWARD ? "floor" : "rint";
    value = FloatOp(builder, name, {value});
  }
  const Value floats = value;
  value = Cast(builder, floats, to == kI64 ? kI64 : kI32, sign);
  if (to == kI64 || to == kI32) return value;
  // The GPU's narrowest registers have 16 bits: it saturates to those, then drops the rest.
  const auto bound = [&](int64_t limit) { return Constant(builder, value.type, {limit}); };
  if (sign == Sign::kUnsigned) {
    value = IntegerOp(builder, "umin", {value, bound(UINT16_MAX)});
    if (floats.type.element == kF64) {
      value = Select(builder, FloatTest(builder, "isnan", {floats}), bound(0x8000), value);
    }
  } else {
    value = IntegerOp(builder, "min", {value, bound(INT16_MAX)});
    value = IntegerOp(builder, "max", {value, bound(INT16_MIN)});
  }
  return Narrow(builder, value, to);
}

Value MapAddresses(Builder& builder, const Value& value, Type type,
                   Address (Memory::*translate)(Address) const) {
  RequireWellFormed(value.type.element == kI64 && value.type.lanes() == type.lanes());
  const Register out = builder.NewRegister(type.bytes());
  const Register in = value.lanes;
  const int64_t lanes = type.lanes();
  const auto run = [=](Frame& frame) {
    for (int64_t i = 0; i < lanes; ++i) {
      frame.Lanes<Address>(out)[i] =
          (frame.machine().memory().*translate)(frame.Lanes<Address>(in)[i]);
    }
  };
  builder.Emit({run, SpreadLanewise(out, {in}, lanes), {in}, {out}, 4 * lanes, /*pure=*/true});
  return {out, std::move(type)};
}

}  // namespace

Value IntegerOp(Builder& builder, std::string_view name, const Values& operands) {
  const Type& type = operands[0].type;
  MapOptions options;
  if (name == "and" || name == "mul") options.absorbing = 0;
  if (name == "or") options.absorbing = -1;
  if (name.ends_with("div") || name.ends_with("rem")) options.work_per_lane = 2;
  // These keep sign-extended lanes so, and have a form for bools.
  if (name == "and" || name == "or" || name == "xor") {
    RequireAlike(operands, /*floats=*/false);
    return Map(builder, IntegerLanes(name, type.element), type, operands, options);
  }
  const Values wide = WidenFor(builder, name, operands);
  const DType lane = wide[0].type.element;
  const LaneFunction function = Required(IntegerLanes(name, lane), name, type.element);
  return Narrow(builder, Map(builder, function, wide[0].type, wide, options), type.element);
}

Value IntegerTest(Builder& builder, std::string_view name, const Value& a, const Value& b) {
  const Values wide = WidenFor(builder, name, {a, b});
  const DType lane = wide[0].type.element;
  return Map(builder, Required(IntegerLanes(name, lane), name, lane), a.type.With(kBool), wide);
}

Value Not(Builder& builder, const Value& bools) {
  return IntegerOp(builder, "xor", {bools, Constant(builder, bools.type, {int64_t{1}})});
}

Value FloatOp(Builder& builder, std::string_view name, const Values& operands, int rounding) {
  RequireAlike(operands, /*floats=*/true);
  const Type& type = operands[0].type;
  // Rounding to a float first is harmless for every basic operation but this one.
  if (name == "fma" && SizeOf(type.element) < 4) {
    Values doubles;
    for (const Value& operand : operands) doubles.push_back(Convert(builder, operand, kF64));
    return Convert(builder, FloatOp(builder, name, doubles), type.element);
  }
  const LaneFunction function = Required(FloatLanes(name, type.element), name, type.element);
  const int work = name == "ex2" || name == "exp.approx" || name == "rsqrt" ? 1 : 0;
  return Narrow(builder, Map(builder, function, type, operands, {work, rounding}), type.element);
}

Value FloatTest(Builder& builder, std::string_view name, const Values& operands) {
  RequireAlike(operands, /*floats=*/true);
  const Type& type = operands[0].type;
  return Map(builder, Required(FloatLanes(name, type.element), name, type.element),
             type.With(kBool), operands);
}

Value MathOp(Builder& builder, std::string_view name, const Values& operands) {
  const DType first = operands[0].type.element;
  const DType result = IsFloat(first) ? first : operands.back().type.element;
  const bool in_floats =
      MathLanes(name, kF32) != nullptr && std::ranges::all_of(operands, [](const Value& operand) {
        return IsFloat(operand.type.element) && operand.type.element != kF64;
      });
  const DType lane = in_floats ? kF32 : kF64;
  Values converted;
  for (const Value& operand : operands) converted.push_back(Convert(builder, operand, lane));
  const Value value = Map(builder, Required(MathLanes(name, lane), name, result), converted[0].type,
                          converted, {in_floats ? kVectorMathWork : kScalarMathWork});
  return Convert(builder, value, result);
}

Value Flush(Builder& builder, const Value& value) {
  return value.type.element == kF32 ? FloatOp(builder, "flush", {value}) : value;
}

Value Convert(Builder& builder, const Value& value, DType to, Sign sign,
              std::optional<int> rounding) {
  const int mode = rounding.value_or(IsFloat(to) ? FE_TONEAREST : FE_TOWARDZERO);
  if (IsFloat(value.type.element)) {
    if (IsFloat(to)) return FloatToFloat(builder, value, to, mode);
    return FloatToInteger(builder, value, to, sign, mode);
  }
  if (!IsFloat(to)) return IntegerToInteger(builder, value, to, sign);
  // A float holds every integer of 16 bits, so the narrow formats are rounded only once.
  const bool through_float = to == kF32 || (to != kF64 && SizeOf(value.type.element) <= 2);
  const Value wide = Widen(builder, value, sign);
  return FloatToFloat(builder, Cast(builder, wide, through_float ? kF32 : kF64, sign, mode), to,
                      mode);
}

Value Pack(Builder& builder, const Value& value) {
  if (value.type.pointee) return PointerToHost(builder, value);
  return Map(builder, PackLanes(value.type.element), value.type, {value});
}

Value Unpack(Builder& builder, const Value& packed, const Type& type) {
  if (type.pointee) return PointerFromHost(builder, packed, type);
  return Map(builder, UnpackLanes(type.element), type, {packed});
}

Value Bitcast(Builder& builder, const Value& value, const Type& type) {
  RequireWellFormed(SizeOf(value.type.element) == SizeOf(type.element) &&
                    value.type.bytes() == type.bytes());
  if (value.type.element == type.element &&
      value.type.pointee.has_value() == type.pointee.has_value()) {
    return value.As(type);
  }
  return Unpack(builder, Pack(builder, value), type);
}

Value PointerToHost(Builder& builder, const Value& pointers) {
  return MapAddresses(builder, pointers, pointers.type.With(kI64), &Memory::ToHost);
}

Value PointerFromHost(Builder& builder, const Value& addresses, const Type& type) {
  return MapAddresses(builder, addresses, type, &Memory::FromHost);
}

}  // namespace kwitness::ttir
