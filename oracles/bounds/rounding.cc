#include "oracles/bounds/rounding.h"

#include <algorithm>

namespace kwitness::inline oracles {
namespace {

// The truth and the ends are themselves computed in float64, so an f64 kernel is held to eight
// times its unit roundoff.
constexpr double kFloat64Roundoff = 0x1p-50;

// Tensor cores truncate to tf32, and do so to both factors of a product.
constexpr double kTf32Roundoff = 0x1p-9;
// wgmma cuts each product of 8-bit floats to 13 bits below the greatest exponent, in which a
// subnormal factor counts as the least normal one.
constexpr double kShortSumRoundoff = 0x1p-11;
// A product may be split this many ways and added in 16 bits. More counts as a 16-bit accumulator.
constexpr int64_t kMostSplits = 32;
constexpr double kWideShare = 0x1p-8;

Rounding Coarser(Rounding a, const Rounding& b) {
  a.u = std::max(a.u, b.u);
  a.w = std::max(a.w, b.w);
  a.eta = std::max(a.eta, b.eta);
  return a;
}

}  // namespace

Rounding Rounding::Of(DType type) {
  if (!IsFloat(type)) return {};
  if (type == DType::kF64) return {kFloat64Roundoff, kFloat64Roundoff, 0x1p-1022};
  const FloatFormat& format = FormatOf(type);
  return {0x1p-24, format.unit_roundoff, std::max(format.min_subnormal / 2, 0x1p-126)};
}

Rounding Rounding::OfCall(const Input& input, const Results& results) {
  Rounding rounding;
  const auto include = [&](DType type) {
    rounding = Coarser(rounding, Of(IsFloat(type) && SizeOf(type) == 1 ? DType::kF32 : type));
  };
  for (const Argument& argument : input.arguments) {
    if (const TensorArgument* tensor = argument.tensor()) include(tensor->values.type);
  }
  for (const std::optional<Tensor>& result : results.returned) {
    // A Python float is f64 whatever computed it.
    if (result && (result->type != DType::kF64 || !result->shape.empty())) include(result->type);
  }
  for (const std::optional<Tensor>& gradient : results.gradients) {
    if (gradient) include(gradient->type);
  }
  return rounding.u == 0 ? Of(DType::kF32) : rounding;
}

Rounding Rounding::Allowing(const ObservedPrecision& observed, bool ieee) const {
  Rounding allowed = *this;
  allowed.regroups = observed.ran_dot;
  allowed.truncates = observed.ran_narrow_function;
  if (observed.ran_short_sums) allowed.u_of_short_sums = kShortSumRoundoff;
  allowed.stored_sums = std::min(observed.narrow_adds, kMostSplits);
  if (observed.ran_narrow_dot) allowed.fp8_factors = observed.made_fp8;
  // An f32 call may also feed tensor cores f16, or bf16 in two parts, which lose no more than tf32.
  const bool cuts = observed.ran_tf32 || (observed.ran_narrow_dot && w == u);
  if (cuts && !ieee && u == Of(DType::kF32).u) {
    allowed.w_without_tf32 = w;
    allowed.w = std::max(w, kTf32Roundoff);
  }
  return allowed;
}

Rounding Rounding::WithoutTf32() const {
  Rounding rounding = *this;
  rounding.w = w_without_tf32.value_or(w);
  return rounding;
}

Rounding Rounding::Wide() const {
  return {.u = u,
          .w = std::max(w * kWideShare, u),
          .eta = std::max(eta * kWideShare, flushed()),
          .regroups = regroups,
          .wide = true,
          .any_tie_wins = any_tie_wins};
}

Rounding Rounding::KeptIn(DType type) const {
  if (!IsFloat(type)) return {.any_tie_wins = any_tie_wins};
  return Coarser(*this, wide ? Of(type).Wide() : Of(type));
}

}  // namespace kwitness::inline oracles
