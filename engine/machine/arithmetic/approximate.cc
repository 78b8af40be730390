#include "engine/machine/arithmetic/approximate.h"

#include "engine/machine/arithmetic/lanewise.h"
#include "engine/machine/arithmetic/narrow_floats.h"
#include "engine/machine/arithmetic/typed_ops.h"

namespace kwitness::inline machine {
namespace {

constexpr MapOptions kInterpolation = {.work_per_lane = 1};

float TruncateToHalf(float x) { return x >= 0x1p16F ? kInfinite : HalfFloat::RoundTowardZero(x); }

LaneValue FlushIf(Subnormals subnormals, LaneBuilder& builder, LaneValue x) {
  if (subnormals == Subnormals::kKept) return x;
  return Flush(builder, x.As(DType::kF32)).As(x.type);
}

LaneValue Accurate(LaneBuilder& builder, std::string_view name, LaneValue x) {
  return FloatLanes(name, x.type) != nullptr ? FloatOp(builder, name, {x})
                                             : MathOp(builder, name, {x});
}

}  // namespace

LaneValue Approximate(LaneBuilder& builder, std::string_view name, LaneValue x,
                      Subnormals subnormals) {
  const ApproximateLanes* lanes = FindApproximation(name);
  const DType type = x.type;
  RequireWellFormed(lanes != nullptr && IsFloat(type) && (SizeOf(type) == 2 || SizeOf(type) == 4));
  Rounder& rounder = builder.rounder();
  if (!rounder.approximates()) {
    return FlushIf(subnormals, builder, Accurate(builder, name, FlushIf(subnormals, builder, x)));
  }
  const bool scales = subnormals == Subnormals::kKept && lanes->scale != nullptr;
  const auto map = [&](LaneFunction function, const LaneValues& operands, MapOptions options = {}) {
    return builder.Map(function, DType::kF32, operands, options);
  };
  x = x.As(DType::kF32);
  LaneValue y = map(lanes->flushing, {scales ? map(lanes->scale, {x, x}) : x}, kInterpolation);
  if (scales) y = map(lanes->restore, {y, x});
  if (type == DType::kF32) return map(rounder.AfterApproximation(type), {y});
  if (!rounder.TruncatesFunction()) return y.As(type);
  return builder.Map(
      type == DType::kF16 ? Lanewise<TruncateToHalf> : RoundLanes(type, FE_TOWARDZERO), type, {y});
}

Quotient DivideApproximately(LaneBuilder& builder, LaneValue a, LaneValue b, const Division& how) {
  RequireWellFormed(a.type == DType::kF32 && b.type == DType::kF32);
  const bool flushes = how.subnormals == Subnormals::kFlushed;
  if (!builder.rounder().approximates()) {
    return {FloatOp(builder, flushes ? "div.ftz" : "div", {a, b})};
  }
  if (how.is_full || !flushes) {
    a = FlushIf(how.subnormals, builder, a);
    b = FlushIf(how.subnormals, builder, b);
    a = builder.Map(DivisorScaleLanes(how.is_full), a.type, {a, b});
    b = builder.Map(DivisorScaleLanes(how.is_full), b.type, {b, b});
  }
  const LaneValue reciprocal = how.is_by_constant
                                   ? builder.Map(builder.rounder().AfterApproximation(b.type),
                                                 b.type, {FloatOp(builder, "rcp", {b})})
                                   : Approximate(builder, "rcp", b, Subnormals::kFlushed);
  const LaneValues factors = {a, reciprocal};
  return {FloatOp(builder, flushes ? "mul.ftz" : "mul", factors), factors};
}

}  // namespace kwitness::inline machine
