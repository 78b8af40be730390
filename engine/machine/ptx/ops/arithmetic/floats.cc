// Floating-point arithmetic, in every width.
//
// Follows PTX ISA 8.8, sections 9.7.3 to 9.7.5.
#include <cmath>

#include "engine/machine/arithmetic/lanes.h"
#include "engine/machine/arithmetic/lanewise.h"
#include "engine/machine/ptx/ops/arithmetic/arithmetic.h"
#include "engine/machine/ptx/ops/arithmetic/computation.h"

namespace kwitness::ptx {
namespace {

using enum DType;

// The limit is the least that would round up to a normal f16, were all its digits kept.
float FlushHalf(float a) { return std::fabs(a) < 0x1.ffep-15F ? std::copysign(0.0F, a) : a; }

bool IsNarrow(const Computation& op) { return SizeOf(op.type().element) < 4; }

LaneValues FlushedSources(Computation& op, size_t count) {
  LaneValues sources = op.Sources(count);
  for (LaneValue& source : sources) source = FlushIfAsked(op, source);
  return sources;
}

template <size_t kSources>
LaneValue Rounded(Computation& op) {
  const int rounding = op.TakesRounding().value_or(FE_TONEAREST);
  op.Require(rounding == FE_TONEAREST || !IsNarrow(op));
  const std::string flushing = std::string(op.variant) + ".ftz";
  LaneValue value;
  if (op.type().element == kF32 && FloatLanes(flushing, kF32) != nullptr && op.Takes("ftz")) {
    value = FloatOp(op.builder, flushing, op.Sources(kSources), rounding);
  } else if (op.type().element == kF16 && op.statement.Has("ftz")) {
    LaneValues floats = FlushedSources(op, kSources);
    for (LaneValue& source : floats) source = source.As(kF32);
    value = FloatOp(op.builder, kSources == 3 ? "fma.odd" : op.variant, floats);
    value = Convert(op.builder, FlushIfAsked(op, value.As(kF16)).As(kF32), kF16);
  } else {
    value =
        FlushIfAsked(op, FloatOp(op.builder, op.variant, FlushedSources(op, kSources), rounding));
  }
  if (op.Takes("sat")) return FloatOp(op.builder, "saturate", {value});
  return ReluIfAsked(op, value);
}

// As add.f32.f16: all sources but the last are 16-bit floats, which are widened first.
LaneValue OfMixedPrecision(Computation& op, size_t count) {
  op.Require(op.statement.types[0].element == kF32 && IsNarrow(op) && !op.type().is_pair);
  LaneValues sources = op.Sources(count - 1);
  for (LaneValue& source : sources) source = Convert(op.builder, source, kF32);
  sources.push_back(op.Source(count - 1, kF32));
  const LaneValue value =
      FloatOp(op.builder, op.variant, sources, op.TakesRounding().value_or(FE_TONEAREST));
  return op.Takes("sat") ? FloatOp(op.builder, "saturate", {value}) : value;
}

// Plain sums and products of halves work on the registers' bits, in one step.
template <size_t kSources>
LaneValue SumOrProduct(Computation& op) {
  if (op.statement.types.size() == 2) return OfMixedPrecision(op, kSources);
  const Type& type = op.type();
  const LaneFunction packed =
      op.builder.rounder().is_wide() ? nullptr : HalfLanes(op.variant, type.element, type.is_pair);
  if (packed == nullptr || op.statement.modifiers.size() > (op.Takes("rn") ? 1U : 0U)) {
    return ByHalves<Rounded<kSources>>(op);
  }
  LaneValues bits;
  while (bits.size() < kSources) bits.push_back(op.Source(bits.size(), IntegerOfSize(type.size())));
  return op.builder.Map(packed, bits[0].type, bits, {.work_per_lane = 1});
}

LaneValue Divide(Computation& op) {
  const std::optional<Division> how = ApproximateDivisionIn(op.statement);
  if (!how) return Rounded<2>(op);
  op.Takes(how->is_full ? "full" : "approx");
  op.Takes("ftz");
  const LaneValues in = op.Sources(2);
  return DivideApproximately(op.builder, in[0], in[1], *how).value;
}

LaneValue Approximation(Computation& op) {
  op.Require(op.Takes("approx") && !op.is_wide());
  const Subnormals subnormals = op.Takes("ftz") ? Subnormals::kFlushed : Subnormals::kKept;
  return Approximate(op.builder, op.variant, op.Source(0), subnormals);
}

// With .approx.ftz, only the upper word of a double goes in, and only that comes out.
LaneValue RootOrReciprocal(Computation& op) {
  if (op.statement.Has("approx") && !op.is_wide()) return Approximation(op);
  if (!op.Takes("approx") || !op.Takes("ftz")) return Rounded<1>(op);
  const auto upper_word = [&](LaneValue value) {
    const LaneValue bits = value.As(kI64);
    const LaneValue is_tiny = FloatTest(
        op.builder, "lt", {FloatOp(op.builder, "abs", {value}), op.Like(value, 0x1p-1022)});
    const LaneValue mask =
        op.builder.Select(is_tiny, op.Like(bits, INT64_MIN), op.Like(bits, int64_t{-1} << 32));
    return op.Apply("and", bits, mask).As(kF64);
  };
  return upper_word(FloatOp(op.builder, op.variant, {upper_word(op.Source(0))}));
}

LaneValue ChangeSign(Computation& op) {
  return FloatOp(op.builder, op.variant, FlushedSources(op, 1));
}

LaneValue CopySign(Computation& op) {
  return FloatOp(op.builder, "copysign", {op.Source(1), op.Source(0)});
}

LaneValue FloatMinOrMax(Computation& op) {
  const std::string name = std::string(op.variant) + (op.Takes("NaN") ? ".nan" : "");
  LaneValues in = FlushedSources(op, op.statement.operands.size() > 3 ? 3 : 2);
  if (in.size() == 3) {
    for (LaneValue& source : in) {
      if (op.Takes("abs")) source = FloatOp(op.builder, "abs", {source});
    }
    return FloatOp(op.builder, name, {FloatOp(op.builder, name, {in[0], in[1]}), in[2]});
  }
  if (!op.Takes("xorsign")) return FloatOp(op.builder, name, in);
  op.Require(op.Takes("abs") && !op.is_wide());
  const LaneValue magnitude = FloatOp(
      op.builder, name, {FloatOp(op.builder, "abs", {in[0]}), FloatOp(op.builder, "abs", {in[1]})});
  const LaneValue sign = op.Apply("xor", in[0].As(kI32), in[1].As(kI32)).As(magnitude.type);
  return FloatOp(op.builder, "copysign", {magnitude, sign});
}

constexpr Formula kFloatFormulas[] = {
    {"add", SumOrProduct<2>, Verb::kAdd, 2},
    {"sub", SumOrProduct<2>, Verb::kSub, 2},
    {"mul", SumOrProduct<2>, Verb::kMul},
    {"fma", SumOrProduct<3>, Verb::kDot, 2},
    {"mad", SumOrProduct<3>, Verb::kDot, 1, "fma"},
    {"div", Divide, Verb::kDiv},
    {"rcp", RootOrReciprocal, Verb::kReciprocal},
    {"sqrt", RootOrReciprocal, Verb::kSqrt},
    {"rsqrt", RootOrReciprocal, Verb::kRsqrt},
    {"ex2", ByHalves<Approximation>, Verb::kExp2, 1, "exp2"},
    {"lg2", Approximation, Verb::kLog2, 1, "log2"},
    {"sin", Approximation},
    {"cos", Approximation},
    {"tanh", ByHalves<Approximation>, Verb::kTanh},
    {"abs", ByHalves<ChangeSign>, Verb::kAbs},
    {"neg", ByHalves<ChangeSign>, Verb::kNeg},
    {"copysign", CopySign, Verb::kCopySign},
    {"min", ByHalves<FloatMinOrMax>, Verb::kMin},
    {"max", ByHalves<FloatMinOrMax>, Verb::kMax},
};

}  // namespace

std::optional<Division> ApproximateDivisionIn(const Statement& statement) {
  if (statement.opcode != "div" || statement.type().element != kF32 ||
      statement.Has("full") == statement.Has("approx")) {
    return std::nullopt;
  }
  return Division{statement.Has("full"),
                  statement.Has("ftz") ? Subnormals::kFlushed : Subnormals::kKept,
                  IsNumber(statement.name(2))};
}

LaneValue FlushIfAsked(Computation& op, LaneValue value) {
  if (!IsFloat(value.type) || value.type == kF64 || !op.Takes("ftz")) return value;
  if (value.type == kF16) return op.builder.Map(LaneByLane<FlushHalf>, kF16, {value});
  return Flush(op.builder, value.As(kF32)).As(value.type);
}

LaneValue ReluIfAsked(Computation& op, LaneValue value) {
  return op.Takes("relu") ? FloatOp(op.builder, "max.nan", {value, op.Like(value, 0.0)}) : value;
}

std::span<const Formula> FloatFormulas() { return kFloatFormulas; }

}  // namespace kwitness::ptx
