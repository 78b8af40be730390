// The error budget's rules: how each primitive maps estimates to estimates.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "engine/core/tensor.h"
#include "engine/core/vectorize.h"
#include "oracles/bounds/enclosure.h"
#include "oracles/bounds/rounding.h"
#include "oracles/graph/graph.h"

namespace kwitness::inline oracles {

struct Step : Rounding {
  double slack = 0;                    // From Latitude::Slack().
  std::array<double, 2> term_slack{};  // From Latitude::TermSlack().
  bool recomputed =
      false;  // A backward pass may compute it again, from what the forward one saved.
  bool is_result = false;
};

// When a result is a whole number in every kernel.
enum class Whole : uint8_t { kNever, kIfOperandsAre, kAlways };

struct Rule {
  Op op;
  // An elementwise rule gets a run of each operand. One along an axis gets a single row.
  void (*apply)(const Run* operands, Run out, Step step);
  Whole whole = Whole::kNever;
  int cost = 3;  // Per element, in the steps of Feedback::work.
  // The rule handles NaN and unknown operands itself, so SpecialOperands::Settle() is skipped.
  bool settles = false;
};

std::span<const Rule> ArithmeticRules();
std::span<const Rule> ElementaryRules();
std::span<const Rule> DecisionRules();
std::span<const Rule> ReductionRules();
std::span<const Rule> SoftmaxRules();

// For the ops that are elementwise or along an axis.
inline const Rule& RuleFor(Op op) {
  static const std::array<const Rule*, kOpCount> kByOp = [] {
    std::array<const Rule*, kOpCount> by_op{};
    for (const auto family : {ArithmeticRules(), ElementaryRules(), DecisionRules(),
                              ReductionRules(), SoftmaxRules()}) {
      for (const Rule& rule : family) by_op[static_cast<size_t>(rule.op)] = &rule;
    }
    return by_op;
  }();
  return *kByOp[static_cast<size_t>(op)];
}

// These turn a function of single estimates into a rule.
template <Estimate (*kRule)(Estimate, const Step&)>
[[gnu::flatten]] KWITNESS_VECTORIZED void Unary(const Run* operands, Run out, Step step) {
  const Run a = operands[0];
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < out.size; ++i) out.Set(i, kRule(a[i], step));
}

template <Estimate (*kRule)(Estimate, Estimate, const Step&)>
[[gnu::flatten]] KWITNESS_VECTORIZED void Binary(const Run* operands, Run out, Step step) {
  const Run a = operands[0];
  const Run b = operands[1];
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < out.size; ++i) out.Set(i, kRule(a[i], b[i], step));
}

// As PyTorch's maximum: NaN wins.
inline double GreaterOrNan(double a, double b) { return b > a || std::isnan(b) ? b : a; }

inline Estimate Larger(Estimate a, Estimate b) {
  return {GreaterOrNan(a.value, b.value), Greater(a.lo, b.lo), Greater(a.hi, b.hi)};
}

// The maximum of a row.
Estimate Largest(Run row);

// The interval that spans four results, or unknown if one of them is NaN.
inline Estimate Spanning(double value, double a, double b, double c, double d) {
  const bool unknown = std::isunordered(a, b) || std::isunordered(c, d);
  return {value, unknown ? kNaN : Lesser(Lesser(a, b), Lesser(c, d)),
          unknown ? kNaN : Greater(Greater(a, b), Greater(c, d))};
}

inline Estimate ExactProduct(Estimate a, Estimate b) {
  return Spanning(a.value * b.value, a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi);
}

// What a kernel may do to a matrix before multiplying by it, such as cutting it to tf32.
struct OperandError {
  double relative = 0;
  double absolute = 0;
  double of_largest = 0;  // Error as a share of the largest element, if the matrix is scaled by it.
};

struct Matrix {
  Run elements;  // Row-major.
  int64_t rows = 0;
  int64_t columns = 0;
  OperandError error;
  bool finite = false;
};

// The rule for matrix products.
void EncloseProduct(const Matrix& left, const Matrix& right, Run out, const Rounding& rounding);

// The rules for values that enter the graph, and for values that meet a type's limits.

// Exact, except that a kernel may flush subnormals to zero.
Enclosure EncloseArgument(const Tensor& values, const Rounding& rounding);

// Exact only where the narrow format holds the value.
Enclosure EncloseConstant(const Tensor& values, const Rounding& rounding);

// Widens the estimates that overflow `type`: a cast may saturate, or give infinity or NaN.
void AllowOverflow(DType type, Run run);

// Moves the ends inward to whole numbers.
void KeepWhole(Run run);

}  // namespace kwitness::inline oracles
