// The GPU's approximate instructions, for both interpreters. Those that take a builder emit code.
#pragma once

#include <string_view>

#include "engine/machine/arithmetic/lane_builder.h"

namespace kwitness::inline machine {

enum class Subnormals : bool { kKept, kFlushed };

// `name` is rcp, sqrt, rsqrt, exp2, log2, sin, cos or tanh. Not for doubles. A 16-bit result is
// truncated.
LaneValue Approximate(LaneBuilder& builder, std::string_view name, LaneValue x,
                      Subnormals subnormals);

// A division of f32 by div.full or div.approx, which multiply by the divisor's reciprocal.
struct Division {
  bool is_full = true;  // Otherwise the quotient is 0 once the divisor passes 2^126.
  Subnormals subnormals = Subnormals::kKept;
  bool is_by_constant = false;  // The compiler then works the reciprocal out, to nearest.
};

struct Quotient {
  LaneValue value;
  LaneValues factors;  // The two whose product it is, which can be fused into a sum. Or none.
};

Quotient DivideApproximately(LaneBuilder& builder, LaneValue a, LaneValue b, const Division& how);

// The lane functions of one instruction.
struct ApproximateLanes {
  std::string_view name;
  LaneFunction flushing = nullptr;
  // Null, or what keeps subnormals: scale(x, x) goes in, and restore(result, x) comes out.
  LaneFunction scale = nullptr;
  LaneFunction restore = nullptr;
};

// Null if there is none.
const ApproximateLanes* FindApproximation(std::string_view name);
// a, scaled as it must be when b is a divisor.
LaneFunction DivisorScaleLanes(bool is_full);

}  // namespace kwitness::inline machine
