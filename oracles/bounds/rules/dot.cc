// Each interval is written as a middle and a radius, which turns the bounds on a product into
// ordinary matrix products (Rump's algorithm, as in src/matmul.jl of IntervalArithmetic.jl):
//
//   middle = mid_a * mid_b
//   radius = |mid_a| * (rad_b + g * mag_b) + rad_a * (1 + g) * mag_b,    g = (K + 2) u
//
// where mag = |mid| + rad. The terms in g are the accumulator's roundings, in any order.
#include <algorithm>
#include <cmath>
#include <vector>

#include "oracles/bounds/rules/rule.h"

namespace kwitness::inline oracles {
namespace {

// c += a * b, for row-major a[m, k] and b[k, n].
KWITNESS_VECTORIZED void MultiplyAdd(const double* a, const double* b, double* __restrict c,
                                     int64_t m, int64_t k, int64_t n) {
  for (int64_t i = 0; i < m; ++i, a += k, c += n) {
    int64_t p = 0;
    for (; p + 4 <= k; p += 4) {
      const double* rows = b + p * n;
      for (int64_t j = 0; j < n; ++j) {
        c[j] += (a[p] * rows[j] + a[p + 1] * rows[n + j]) +
                (a[p + 2] * rows[2 * n + j] + a[p + 3] * rows[3 * n + j]);
      }
    }
    for (; p < k; ++p) {
      for (int64_t j = 0; j < n; ++j) c[j] += a[p] * b[p * n + j];
    }
  }
}

[[gnu::flatten]] KWITNESS_VECTORIZED void Split(Run x, OperandError error, double* middle,
                                                double* radius) {
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < x.size; ++i) {
    const double size = Greater(std::fabs(x.lo[i]), std::fabs(x.hi[i]));
    middle[i] = x.lo[i] / 2 + x.hi[i] / 2;
    radius[i] = (x.hi[i] - x.lo[i]) / 2 + error.relative * size + (size > 0 ? error.absolute : 0.0);
  }
}

struct Ball {
  std::vector<double> middle;
  std::vector<double> radius;
  bool centered;  // The middles are the truths.

  explicit Ball(const Matrix& matrix) : middle(matrix.elements.size), radius(matrix.elements.size) {
    OperandError error = matrix.error;
    double largest = 0;
    for (int64_t i = 0; error.of_largest > 0 && i < matrix.elements.size; ++i) {
      largest = Greater(largest, FiniteSize(matrix.elements.value[i]));
    }
    error.absolute += error.of_largest * largest;
    Split(matrix.elements, error, middle.data(), radius.data());
    centered = std::equal(middle.begin(), middle.end(), matrix.elements.value);
  }
};

// Turns the middles in out.lo and the radii in out.hi into ends.
[[gnu::flatten]] KWITNESS_VECTORIZED void Join(Run out, double underflow, Rounding rounding) {
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < out.size; ++i) {
    const double radius = out.hi[i] > 0 ? out.hi[i] + underflow : out.hi[i];
    out.Set(i, rounding.Charge({out.value[i], out.lo[i] - radius, out.lo[i] + radius}));
  }
}

void Settle(const Matrix& left, const Matrix& right, Run out) {
  std::vector<SpecialOperands> columns(right.columns);
  for (int64_t i = 0; i < right.elements.size; ++i) {
    columns[i % right.columns].Include(right.elements[i]);
  }
  for (int64_t i = 0; i < left.rows; ++i) {
    SpecialOperands row;
    for (int64_t k = 0; k < left.columns; ++k) row.Include(left.elements[i * left.columns + k]);
    for (int64_t j = 0; j < right.columns; ++j) {
      SpecialOperands both = row;
      both.Include(columns[j]);
      out.Set(i * right.columns + j, both.Settle(out[i * right.columns + j]));
    }
  }
}

}  // namespace

void EncloseProduct(const Matrix& left, const Matrix& right, Run out, const Rounding& rounding) {
  const int64_t depth = left.columns;
  const auto multiply_add = [&](const double* a, const double* b, double* c) {
    MultiplyAdd(a, b, c, left.rows, depth, right.columns);
  };
  for (double* numbers : {out.value, out.lo, out.hi}) std::fill_n(numbers, out.size, 0.0);
  multiply_add(left.elements.value, right.elements.value, out.value);

  Ball a(left);
  Ball b(right);
  if (a.centered && b.centered) {
    std::copy_n(out.value, out.size, out.lo);
  } else {
    multiply_add(a.middle.data(), b.middle.data(), out.lo);
  }

  // Each stored partial sum is rounded on its own, and then with the total.
  const auto stored = static_cast<double>(rounding.stored_sums);
  const double growth =
      static_cast<double>(depth + 2) * std::max(rounding.u, rounding.u_of_short_sums) +
      stored * rounding.w;
  for (double& middle : a.middle) middle = std::fabs(middle);
  for (size_t i = 0; i < b.middle.size(); ++i) {
    const double size = std::fabs(b.middle[i]) + b.radius[i];
    b.radius[i] += growth * size;
    b.middle[i] = (1 + growth) * size;
  }
  multiply_add(a.middle.data(), b.radius.data(), out.hi);
  if (std::ranges::any_of(a.radius, [](double radius) { return radius != 0; })) {
    multiply_add(a.radius.data(), b.middle.data(), out.hi);
  }

  Join(out, static_cast<double>(depth) * rounding.flushed() + stored * rounding.eta, rounding);
  if (!left.finite || !right.finite) Settle(left, right, out);
}

}  // namespace kwitness::inline oracles
