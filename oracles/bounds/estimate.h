// What is known of one element: its true value, and the interval in which a reasonable kernel's
// value lies.
//
// Two states have no ordinary interval. A NaN that every kernel must produce has the empty one.
// NaN ends mean unknown: a kernel may produce anything there, NaN included.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/core/float_format.h"

namespace kwitness::inline oracles {

inline constexpr double kLargest = std::numeric_limits<double>::max();

struct Estimate {
  double value;
  double lo;
  double hi;

  static Estimate Exactly(double value) {
    return std::isnan(value) ? Estimate{value, kInfinity, -kInfinity}
                             : Estimate{value, value, value};
  }
  static Estimate Unknown(double value) { return {value, kNaN, kNaN}; }

  bool is_point() const { return lo == hi; }
  bool is_nan() const { return lo > hi; }
  bool is_unknown() const { return std::isunordered(lo, hi); }
};

// By value, unlike std::min and std::max, which keeps loops free of branches.
inline double Lesser(double a, double b) { return b < a ? b : a; }
inline double Greater(double a, double b) { return b > a ? b : a; }

// |x|, or 0 if x is not finite, so that an infinite end does not turn the other one into NaN.
inline double FiniteSize(double x) { return std::fabs(x) < kInfinity ? std::fabs(x) : 0.0; }

// Every error bound is doubled before anything is decided on it.
inline Estimate WithMargin(Estimate x) {
  const bool finite = std::fabs(x.value) < kInfinity;
  const double lo = x.lo - (x.value - x.lo);
  const double hi = x.hi + (x.hi - x.value);
  return {x.value, finite && lo < x.lo ? lo : x.lo, finite && hi > x.hi ? hi : x.hi};
}

// Notes NaN, unknown, infinite and zero operands of one result. Rules ignore these special cases,
// and Settle() then corrects their result.
class SpecialOperands {
 public:
  void Include(Estimate x) {
    nan_ |= x.is_nan();
    unknown_ |= x.is_unknown();
    inexact_ |= !x.is_point();
    infinity_ |= x.is_point() && std::isinf(x.lo);
    zero_ |= x.is_point() && x.lo == 0;
  }

  void Include(const SpecialOperands& other) {
    nan_ |= other.nan_;
    unknown_ |= other.unknown_;
    inexact_ |= other.inexact_;
    infinity_ |= other.infinity_;
    zero_ |= other.zero_;
  }

  Estimate Settle(Estimate result) const {
    const double value = result.value;
    // With inexact operands, NaN may only mean that float64 overflowed on the way.
    if (std::isnan(value)) {
      return nan_ || !inexact_ ? Estimate::Exactly(value) : Estimate::Unknown(value);
    }
    if (nan_ || unknown_) return Estimate::Unknown(value);
    if (std::isinf(value)) {
      // Likewise, an infinity is certain only if it comes from another one, or from a pole.
      const bool whole_interval = result.lo == kLargest || result.hi == -kLargest;
      const bool certain = infinity_ ? whole_interval || !inexact_ : whole_interval && zero_;
      if (certain) return Estimate::Exactly(value);
    }
    return result.lo <= result.hi ? result : Estimate::Unknown(value);
  }

 private:
  bool nan_ = false;
  bool unknown_ = false;
  bool inexact_ = false;
  bool infinity_ = false;
  bool zero_ = false;
};

}  // namespace kwitness::inline oracles
