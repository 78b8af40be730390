#include "oracles/rounding.h"

#include <algorithm>

namespace kwitness {
namespace {

// The truth and the ends are themselves computed in float64, so an f64 kernel is held to eight
// times its unit roundoff.
constexpr double kFloat64Roundoff = 0x1p-50;

Rounding Coarser(const Rounding& a, const Rounding& b) {
  return {std::max(a.u, b.u), std::max(a.w, b.w), std::max(a.eta, b.eta),
          a.sums_may_be_dots, a.stored_sums,      a.any_tie_wins};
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

Rounding Rounding::KeptIn(DType type) const {
  return IsFloat(type) ? Coarser(*this, Of(type)) : Rounding{.any_tie_wins = any_tie_wins};
}

}  // namespace kwitness
