#include "engine/machine/ttir/arithmetic.h"

#include "engine/machine/ttir/wide_ops.h"

namespace kwitness::ttir {
namespace {

using enum DType;

// The result of `emit(lanes, operands as lane values)`.
Value OnLanes(Builder& builder, const Values& operands, const auto& emit) {
  TensorLanes lanes(builder, operands[0].type.shape);
  LaneValues imported;
  for (const Value& operand : operands) imported.push_back(lanes.Import(operand));
  return lanes.Export(emit(lanes, imported));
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

LaneValue TensorLanes::Import(const Value& value) {
  values_.push_back(value);
  return {static_cast<uint32_t>(values_.size() - 1), value.type.element};
}

Value TensorLanes::Export(LaneValue value) const {
  return values_[value.id].As({value.type, shape_});
}

LaneValue TensorLanes::Constant(DType type, const Number& number) {
  return Import(ttir::Constant(builder_, {type, shape_}, {number}));
}

LaneValue TensorLanes::Select(LaneValue condition, LaneValue if_true, LaneValue if_false) {
  return Import(ttir::Select(builder_, Export(condition), Export(if_true), Export(if_false)));
}

LaneValue TensorLanes::Emit(LaneFunction function, DType result, const LaneValues& operands,
                            const MapOptions& options) {
  Values tensors;
  for (LaneValue operand : operands) {
    const Value& tensor = values_[operand.id];
    tensors.push_back(tensor.As(tensor.type.With(operand.type)));
  }
  return Import(ttir::Map(builder_, function, {result, shape_}, tensors, options));
}

Value IntegerOp(Builder& builder, std::string_view name, const Values& operands) {
  return OnLanes(builder, operands,
                 [&](auto& lanes, auto& in) { return IntegerOp(lanes, name, in); });
}

Value IntegerTest(Builder& builder, std::string_view name, const Value& a, const Value& b) {
  return OnLanes(builder, {a, b},
                 [&](auto& lanes, auto& in) { return IntegerTest(lanes, name, in[0], in[1]); });
}

Value Not(Builder& builder, const Value& bools) {
  return OnLanes(builder, {bools}, [](auto& lanes, auto& in) { return Not(lanes, in[0]); });
}

Value FloatOp(Builder& builder, std::string_view name, const Values& operands, int rounding) {
  return OnLanes(builder, operands,
                 [&](auto& lanes, auto& in) { return FloatOp(lanes, name, in, rounding); });
}

Value FloatTest(Builder& builder, std::string_view name, const Values& operands) {
  return OnLanes(builder, operands,
                 [&](auto& lanes, auto& in) { return FloatTest(lanes, name, in); });
}

Value MathOp(Builder& builder, std::string_view name, const Values& operands) {
  return OnLanes(builder, operands, [&](auto& lanes, auto& in) { return MathOp(lanes, name, in); });
}

Value Flush(Builder& builder, const Value& value) {
  return OnLanes(builder, {value}, [](auto& lanes, auto& in) { return Flush(lanes, in[0]); });
}

Value Approximate(Builder& builder, std::string_view name, const Value& x, Subnormals subnormals) {
  return OnLanes(builder, {x}, [&](auto& lanes, auto& in) {
    return Approximate(lanes, name, in[0], subnormals);
  });
}

Values DivideApproximately(Builder& builder, const Value& a, const Value& b, const Division& how) {
  TensorLanes lanes(builder, a.type.shape);
  const Quotient quotient = DivideApproximately(lanes, lanes.Import(a), lanes.Import(b), how);
  Values values = {lanes.Export(quotient.value)};
  for (const LaneValue factor : quotient.factors) values.push_back(lanes.Export(factor));
  return values;
}

Value Times(Builder& builder, const Value& x, double factor) {
  return FloatOp(builder, "mul", {x, Constant(builder, x.type, {factor})});
}

Value Convert(Builder& builder, const Value& value, DType to, Sign sign,
              std::optional<int> rounding) {
  return OnLanes(builder, {value},
                 [&](auto& lanes, auto& in) { return Convert(lanes, in[0], to, sign, rounding); });
}

Value Pack(Builder& builder, const Value& value) {
  if (value.type.pointee) return PointerToHost(builder, value);
  const DType type = value.type.element;
  // In a wide run the lanes have more digits than the type.
  const Value nearest =
      Map(builder, builder.rounder.is_wide() ? RoundLanes(type) : nullptr, value.type, {value});
  return Map(builder, PackLanes(type), value.type, {nearest});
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
  Value result = Unpack(builder, Pack(builder, value), type);
  if (builder.rounder.is_wide()) WatchBitcast(builder, value, result);
  return result;
}

Value PointerToHost(Builder& builder, const Value& pointers) {
  return MapAddresses(builder, pointers, pointers.type.With(kI64), &Memory::ToHost);
}

Value PointerFromHost(Builder& builder, const Value& addresses, const Type& type) {
  return MapAddresses(builder, addresses, type, &Memory::FromHost);
}

}  // namespace kwitness::ttir
