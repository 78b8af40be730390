#include <cmath>

#include "engine/core/findings/results.h"
#include "oracles/judge/compare.h"

namespace kwitness::inline oracles {
namespace {

constexpr double kStoredUlps = 0.5;
constexpr double kFreeUlps = 0.25;

}  // namespace

WideComparison::WideComparison(const ResultPair& pair, const Enclosed& tight,
                               const Rounding& rounding)
    : pair_(pair),
      format_(FormatOf(pair.actual.type)),
      limits_{2, 2 * (rounding.w + 8 * rounding.u), 2 * rounding.eta} {
  const View& view = pair.expected.view.value();
  Cursor cursor(tight.nodes[view.node], view);
  const Run truths = cursor.Next(pair.actual.size());
  const std::vector<double> actual = pair.actual.ToDoubles();
  for (int64_t i = 0; i < truths.size; ++i) {
    const Estimate truth = truths[i];
    const double limit = Limit(truth, actual[i] > truth.value, kStoredUlps);
    // Overflow and what is unknown are for the intervals.
    if (!(std::fabs(truth.value) + limit < format_.max) || !(truth.lo <= truth.hi)) continue;
    sharpness_ = Lesser(sharpness_, limit / std::fabs(truth.value));
    if (FiniteSize(actual[i] - truth.value) > limit) strays_.push_back({i, truth});
  }
}

double WideComparison::Limit(Estimate truth, bool above, double ulps) const {
  const double reach = limits_.Derive(truth, above);
  return reach + ulps * UlpAt(std::fabs(truth.value) + reach, format_);
}

double WideComparison::Ratio(Estimate truth, double actual, double wide) const {
  const bool above = actual > truth.value;
  if (!std::isfinite(wide) || (wide > truth.value) != above) return 0;
  return Lesser(std::fabs(actual - truth.value) / Limit(truth, above, kStoredUlps),
                std::fabs(wide - truth.value) / Limit(truth, above, kFreeUlps));
}

Agreement WideComparison::Compare(const Tensor& wide, PreciseTruth* precise) const {
  Agreement agreement;
  if (strays_.empty() || wide.shape != pair_.InWhole(0).actual.shape) return agreement;
  const auto actual = [&](const Stray& stray) {
    return AsDouble(pair_.actual.Get(stray.position));
  };
  const auto unrounded = [&](const Stray& stray) {
    return AsDouble(wide.Get(pair_.InWhole(stray.position).flat));
  };
  Stray worst = {};
  for (const Stray& stray : strays_) {
    const double ratio = Ratio(stray.truth, actual(stray), unrounded(stray));
    if (ratio <= agreement.worst_ratio) continue;
    agreement.worst_ratio = ratio;
    worst = stray;
  }
  if (agreement.worst_ratio > 1 && precise != nullptr) {
    Estimate& truth = worst.truth;
    const double value =
        precise->At(pair_.expected.view.value(), worst.position).value_or(truth.value);
    truth = {value, Lesser(truth.lo, value), Greater(truth.hi, value)};
    agreement.worst_ratio = Ratio(truth, actual(worst), unrounded(worst));
  }
  if (!(agreement.worst_ratio > 1)) return agreement;
  agreement.finding =
      findings::WrongWhenWide(pair_.InWhole(worst.position, worst.truth.value), unrounded(worst));
  return agreement;
}

}  // namespace kwitness::inline oracles
