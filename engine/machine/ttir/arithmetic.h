// The shared arithmetic of typed_ops.h on tensors, and what only pointers need. Each function emits
// code.
#pragma once

#include <string_view>

#include "engine/machine/arithmetic/approximate.h"
#include "engine/machine/arithmetic/typed_ops.h"
#include "engine/machine/ttir/values.h"

namespace kwitness::ttir {

// Tensors of one shape, as the shared arithmetic sees them. Pointers come back as integers.
class TensorLanes : public LaneBuilder {
 public:
  TensorLanes(Builder& builder, Shape shape) : builder_(builder), shape_(std::move(shape)) {}

  LaneValue Import(const Value& value);
  Value Export(LaneValue value) const;

  LaneValue Constant(DType type, const Number& number) override;
  LaneValue Select(LaneValue condition, LaneValue if_true, LaneValue if_false) override;
  Rounder& rounder() override { return builder_.rounder; }

 private:
  LaneValue Emit(LaneFunction function, DType result, const LaneValues& operands,
                 const MapOptions& options) override;

  Builder& builder_;
  Shape shape_;
  Values values_;
};

Value IntegerOp(Builder& builder, std::string_view name, const Values& operands);
Value IntegerTest(Builder& builder, std::string_view name, const Value& a, const Value& b);
Value Not(Builder& builder, const Value& bools);

Value FloatOp(Builder& builder, std::string_view name, const Values& operands,
              int rounding = FE_TONEAREST);
Value FloatTest(Builder& builder, std::string_view name, const Values& operands);
Value MathOp(Builder& builder, std::string_view name, const Values& operands);
Value Flush(Builder& builder, const Value& value);

Value Approximate(Builder& builder, std::string_view name, const Value& x, Subnormals subnormals);
// The quotient, and then its factors if it has any.
Values DivideApproximately(Builder& builder, const Value& a, const Value& b, const Division& how);
// x times the f32 nearest to `factor`.
Value Times(Builder& builder, const Value& x, double factor);

Value Convert(Builder& builder, const Value& value, DType to, Sign sign = Sign::kSigned,
              std::optional<int> rounding = std::nullopt);

// To and from elements as memory holds them. A packed value is good for nothing but these.
Value Pack(Builder& builder, const Value& value);
Value Unpack(Builder& builder, const Value& packed, const Type& type);
Value Bitcast(Builder& builder, const Value& value, const Type& type);

// Between pointers, and the host addresses that integers and memory hold.
Value PointerToHost(Builder& builder, const Value& pointers);
Value PointerFromHost(Builder& builder, const Value& addresses, const Type& type);

}  // namespace kwitness::ttir
