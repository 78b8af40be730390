// How much one step of a reasonable kernel may round.
#pragma once

#include <cmath>

#include "engine/core/arithmetic.h"
#include "engine/core/input.h"
#include "oracles/bounds/estimate.h"

namespace kwitness::inline oracles {

struct Rounding {
  double u = 0;    // The unit roundoff of arithmetic: f32's, unless everything is f64.
  double w = 0;    // The unit roundoff of the narrowest format that a step's result may be kept in.
  double eta = 0;  // What underflow in that format may lose.
  // A kernel multiplied matrices, so it may have regrouped a chain of sums and products.
  bool regroups = false;
  std::optional<DType> fp8_factors;  // The 8-bit type that a computed matrix may be rounded to.
  bool wide = false;                 // Narrow types are charged as in Wide().
  // How many partial sums of a matrix product may each be added in the narrow format.
  int64_t stored_sums = 0;
  bool truncates = false;     // A kernel ran a 16-bit approximate instruction.
  bool any_tie_wins = false;  // Otherwise argmax gives the first.
  // Set if a kernel may cut a product's factors to tf32: what `w` would be otherwise.
  std::optional<double> w_without_tf32;
  double u_of_short_sums = 0;  // Set if a tensor core has summed products in less than f32.

  // For values kept in `type`. Integers do not round.
  static Rounding Of(DType type);

  // For the steps of a call, from its narrowest float input or output. fp8 does not count: no
  // kernel computes in it, so it is charged only where a value is stored as fp8.
  static Rounding OfCall(const Input& input, const Results& results);

  // Adds the error that the kernels' observed `methods` justify. `ieee` rules out tf32.
  Rounding Allowing(const ObservedPrecision& observed, bool ieee) const;

  // For a wide run, whose narrow values keep at least eight bits more.
  Rounding Wide() const;

  // For a product's own result: tensor cores truncate their operands, but add in f32.
  Rounding WithoutTf32() const;

  // For a step whose result the reference keeps in `type`.
  Rounding KeptIn(DType type) const;

  // What flushing f32's or f64's subnormals may lose.
  double flushed() const { return u < 0x1p-24 ? 0x1p-1022 : 0x1p-126; }

  // Widens [x.lo, x.hi], a step's exact range, by one rounding and by its algorithm's `relative`
  // and `absolute` error. Rounding never changes a sign, so only `absolute` can cross zero.
  Estimate Charge(Estimate x, double relative = 0, double absolute = 0) const {
    return {x.value, Lower(x.lo - absolute, relative), -Lower(-x.hi - absolute, relative)};
  }

 private:
  double Lower(double end, double relative) const {
    const double moved = end - (std::fabs(end) * (w + u + relative) + eta);
    const double same_sign = Greater(moved, end >= 0 ? 0.0 : -kInfinity);
    // An end that overflowed float64 may stand for a finite number.
    return end == kInfinity ? kLargest : same_sign;
  }
};

}  // namespace kwitness::inline oracles
