#include "oracles/judge/tolerance.h"

#include <cmath>

#include "engine/core/vectorize.h"

namespace kwitness::inline oracles {
namespace {

constexpr Deviation kUnjudged{kNaN, 0};

Deviation RightIf(bool right, double limit = 0) { return {limit, right ? 0 : kInfinity}; }

// The largest error over limit. Infinite if any element is wrong or needs Measure's slow path.
[[gnu::flatten]] KWITNESS_VECTORIZED double WorstRatio(Run truths, const double* actual,
                                                       double most, double largest, Limits limits) {
  const auto ratio = [=](int64_t i) {
    const Estimate truth = truths[i];
    const double limit = limits.Derive(truth, actual[i] > truth.value);
    const double error = std::fabs(actual[i] - truth.value);
    const double quotient = error / limit;
    const double in_range = std::fabs(actual[i]) < largest ? quotient : kInfinity;
    const double telling = limit <= most ? in_range : kInfinity;
    return telling <= 1 ? telling : kInfinity;
  };
  return Fold(truths.size, 0, ratio, [](double a, double b) { return Greater(a, b); });
}

[[gnu::flatten]] KWITNESS_VECTORIZED double LeastShare(Run truths, Limits limits) {
  const auto share = [=](int64_t i) {
    const Estimate truth = truths[i];
    const double limit = Greater(limits.Derive(truth, false), limits.Derive(truth, true));
    return limit / FiniteSize(truth.value);
  };
  // A NaN, as of an unknown interval, never wins.
  return Fold(truths.size, kInfinity, share, [](double a, double b) { return Lesser(a, b); });
}

}  // namespace

Tolerance::Tolerance(DType type, const Rounding& call, std::optional<double> within,
                     bool nan_matters)
    : within_(within), nan_matters_(nan_matters) {
  if (!IsFloat(type)) return;
  const Rounding stored = Rounding::Of(type);
  saturates_ = SizeOf(type) == 1;  // As GPUs convert to fp8.
  largest_ = FormatOf(type).max;
  limits_ = {2, 2 * (stored.w + 8 * call.u), 2 * std::max(stored.eta, call.flushed())};
}

std::optional<double> Tolerance::MeasureOrdinary(Run truths, const double* actual,
                                                 double most) const {
  if (within_ || largest_ == kInfinity) return std::nullopt;
  const double worst = WorstRatio(truths, actual, most, largest_, limits_);
  return worst <= 1 ? std::optional(worst) : std::nullopt;
}

double Tolerance::Sharpness(Run truths) const {
  return LeastShare(truths, within_ ? Limits{.margin = 0, .absolute = *within_} : limits_);
}

Deviation Tolerance::MeasureEdge(Estimate truth, double actual) const {
  if (truth.is_unknown()) return kUnjudged;
  if (truth.is_nan()) {
    return nan_matters_ && largest_ < kInfinity ? RightIf(std::isnan(actual)) : kUnjudged;
  }
  const bool overflowed = !std::isfinite(actual) || (saturates_ && std::fabs(actual) == largest_);

  if (std::isinf(truth.value)) {
    if (largest_ == kInfinity) return kUnjudged;  // No integer is right.
    const bool same_side = std::signbit(actual) == std::signbit(truth.value);
    if (truth.is_point()) {
      return RightIf(actual == truth.value ||
                     (saturates_ && overflowed && (same_side || std::isnan(actual))));
    }
    // float64 overflowed, or took the logarithm of an underflow. Only the finite end is known.
    const double end = truth.value > 0 ? truth.lo : -truth.hi;
    const double toward = truth.value > 0 ? actual : -actual;
    if (std::isnan(actual) || (overflowed && same_side) || toward >= end - std::fabs(end) / 2) {
      return end > largest_ ? RightIf(true) : kUnjudged;
    }
    return RightIf(false);
  }

  const double below = Limit(truth, false);
  const double above = Limit(truth, true);
  const double limit = actual < truth.value ? below : above;
  if (overflowed) {
    const bool upward = truth.value + above >= largest_ && !(actual < 0);
    const bool downward = truth.value - below <= -largest_ && !(actual > 0);
    if (upward || downward || !std::isfinite(actual)) return RightIf(upward || downward, limit);
  }
  const double error = std::fabs(actual - truth.value);
  return {limit, error > 0 && limit < kInfinity ? error / limit : 0};
}

}  // namespace kwitness::inline oracles
