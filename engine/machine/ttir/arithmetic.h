// Arithmetic on values of any type, built from lane functions: widen, operate, put back in range.
// Operations are named as in the tables of engine/machine/arithmetic. Each function emits code.
#pragma once

#include <string_view>

#include "engine/machine/arithmetic/conversions.h"
#include "engine/machine/ttir/values.h"

namespace kwitness::ttir {

// An operation whose name starts with "u" reads its operands as unsigned.
Value IntegerOp(Builder& builder, std::string_view name, const Values& operands);
Value IntegerTest(Builder& builder, std::string_view name, const Value& a, const Value& b);
Value Not(Builder& builder, const Value& bools);

Value FloatOp(Builder& builder, std::string_view name, const Values& operands,
              int rounding = FE_TONEAREST);
Value FloatTest(Builder& builder, std::string_view name, const Values& operands);
// A function of the maths library. Integer operands are converted to doubles.
Value MathOp(Builder& builder, std::string_view name, const Values& operands);
// Turns subnormal f32 lanes into zeros.
Value Flush(Builder& builder, const Value& value);

// Between any two types. `sign` is that of the integers involved. Floats are truncated on their way
// to integers, unless `rounding` is given.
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
