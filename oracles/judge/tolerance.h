// How far one element of a result may be from the truth.
#pragma once

#include <optional>

#include "engine/core/dtype.h"
#include "oracles/bounds/enclosure.h"
#include "oracles/bounds/estimate.h"
#include "oracles/bounds/rounding.h"

namespace kwitness::inline oracles {

struct Deviation {
  // What is allowed on the side that the element lies on. NaN if nothing can be said.
  double limit = 0;
  // The error over the limit. Above 1, the element is wrong.
  double ratio = 0;
};

// The limit on one side of a truth, from its interval.
struct Limits {
  double margin = 1;
  double relative = 0;  // These two allow for rounding the result to its own type.
  double absolute = 0;

  double Derive(Estimate truth, bool above) const {
    const double reach = above ? truth.hi - truth.value : truth.value - truth.lo;
    return margin * Greater(reach, 0.0) + relative * std::fabs(truth.value) + absolute;
  }
};

class Tolerance {
 public:
  // For a result of type `type`. `within` replaces the derived bound. Unless `nan_matters`, a NaN
  // in the truth is taken for a hole in the reference, as in a softmax with every logit masked.
  Tolerance(DType type, const Rounding& call, std::optional<double> within, bool nan_matters);

  // Allows this much more than rounding explains.
  void Widen(double relative, double absolute) {
    limits_.relative += relative;
    limits_.absolute += absolute;
  }

  Deviation Measure(Estimate truth, double actual) const {
    const double error = std::fabs(actual - truth.value);
    if (!(error < kInfinity) || !(std::fabs(actual) < largest_)) return MeasureEdge(truth, actual);
    const double limit = Limit(truth, actual > truth.value);
    return {limit, error > 0 && limit >= 0 ? error / limit : 0};
  }

  // A fast path for Measure: the largest ratio in a run where all is finite, nothing is wrong and
  // no limit is above `most`. Empty for any other run, and for integers or `within`.
  std::optional<double> MeasureOrdinary(Run truths, const double* actual, double most) const;

  // The least share of its truth that any element may be off by.
  double Sharpness(Run truths) const;

  // The absolute part of every limit: what underflow may lose when the result is stored.
  double floor() const { return limits_.absolute; }

 private:
  double Limit(Estimate truth, bool above) const {
    if (within_ && !truth.is_unknown()) return *within_;
    return limits_.Derive(truth, above);
  }

  // Measure, for when the truth or the element is not finite, or the element is its type's largest.
  Deviation MeasureEdge(Estimate truth, double actual) const;

  std::optional<double> within_;
  bool nan_matters_;
  bool saturates_ = false;
  double largest_ = kInfinity;
  Limits limits_;
};

}  // namespace kwitness::inline oracles
