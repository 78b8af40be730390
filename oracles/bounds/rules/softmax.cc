// Softmax and logsumexp, each as one step. Taken apart, their intervals would count every logit's
// error in the numerator and again in the denominator, and hide a finite mask value such as -1e4.
//
// The bounds hold for the online forms, which rescale a running sum, and for exp2 with a factor of
// log2(e) on either side of the subtraction.

#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include "oracles/bounds/enclosure.h"
#include "oracles/bounds/rules/rule.h"
#include "oracles/bounds/rules/vector_math.h"

namespace kwitness::inline oracles {
namespace {

// exp() of anything lower is negligible beside every format's underflow, and slow to compute.
constexpr double kLowestExponent = -700;

// A logit is scaled, and its distance from the largest may be kept in the narrow format.
[[gnu::flatten]] KWITNESS_VECTORIZED void WidenLogits(Run row, double top, Run out, Step step) {
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < row.size; ++i) {
    const Estimate x = row[i];
    const double scaling = 2 * step.u * Greater(FiniteSize(x.lo), FiniteSize(x.hi));
    const double distance = step.w + 2 * step.u;
    out.Set(i, {x.value, x.lo - scaling - distance * FiniteSize(top - x.lo),
                x.hi + scaling + distance * FiniteSize(top - x.hi)});
  }
}

// Replaces x by exp(x - shift), and returns the sum. Results too small to compute become `least`,
// but a masked logit gives exactly zero.
[[gnu::flatten]] KWITNESS_VECTORIZED double Exponentiate(double* x, int64_t count, double shift,
                                                         double least) {
  std::array<double, 256> powers;
  for (int64_t first = 0; first < count; first += std::ssize(powers)) {
    double* stretch = x + first;
    const int64_t length = std::min(count - first, std::ssize(powers));
    // In one loop, the compiler would drop the clamp that keeps exp() off its slow path.
    for (int64_t i = 0; i < length; ++i) powers[i] = Greater(stretch[i] - shift, kLowestExponent);
    for (int64_t i = 0; i < length; ++i) powers[i] = std::exp(powers[i]);
    for (int64_t i = 0; i < length; ++i) {
      const double exponent = stretch[i] - shift;
      const double small = exponent == -kInfinity ? 0.0 : least;
      const double power = powers[i];
      stretch[i] = exponent < kLowestExponent ? small : power;
    }
  }
  return Fold(x, count, 0, std::plus());
}

double LogOfSum(double* x, int64_t count, double top) {
  return std::isinf(top) ? top : top + std::log(Exponentiate(x, count, top, 0));
}

// Reused from row to row, as most rows are short.
Run Scratch(int64_t size) {
  thread_local Enclosure scratch;
  if (scratch.size() < size) scratch = Enclosure(size);
  return scratch.run().Slice(0, size);
}

void Logsumexp(const Run* row, Run out, Step step) {
  const Run logits = Scratch(row->size);
  WidenLogits(*row, Largest(*row).hi, logits, step);
  const Estimate top = Largest(logits);
  const auto n = static_cast<double>(row->size);
  out.Set(0, step.Charge({LogOfSum(logits.value, logits.size, top.value),
                          LogOfSum(logits.lo, logits.size, top.lo),
                          LogOfSum(logits.hi, logits.size, top.hi)},
                         0, (2 + std::log(Greater(n, 1))) * step.w + (n + 16) * step.u));
}

// Each end of others[i] is the sum of all but x[i]'s. Subtracting from the total would cancel.
void SumOthers(Run x, Run others) {
  double lo = 0;
  double hi = 0;
  for (int64_t i = 0; i < x.size; ++i) {
    others.lo[i] = std::exchange(lo, lo + x.lo[i]);
    others.hi[i] = std::exchange(hi, hi + x.hi[i]);
  }
  lo = hi = 0;
  for (int64_t i = x.size; i-- > 0;) {
    others.lo[i] += std::exchange(lo, lo + x.lo[i]);
    others.hi[i] += std::exchange(hi, hi + x.hi[i]);
  }
}

// A probability is lowest when its own logit is low and all the others are high.
[[gnu::flatten]] KWITNESS_VECTORIZED void Normalize(Run powers, Run others, double total,
                                                    double drift, Step step) {
  const double relative = 2 * step.w + (powers.size + 16) * step.u;
  KWITNESS_INDEPENDENT
  for (int64_t i = 0; i < powers.size; ++i) {
    const Estimate x = powers[i];
    const double lo = x.lo / (x.lo + others.hi[i]);
    const double hi = x.hi / (x.hi + others.lo[i]);
    powers.Set(i, step.Charge(
                      {x.value / total, x.lo == 0 ? 0.0 : lo / drift, x.hi == 0 ? 0.0 : hi * drift},
                      relative));
  }
}

// A backward pass recomputes a probability as exp(logit - lse), or from its saved logarithm. Its
// logits need not round as those in the saved lse did, so the row no longer sums to 1.
double RecomputedDrift(Run row, const double* powers, double total, const Step& step) {
  double drift = std::log(Greater(static_cast<double>(row.size), 1)) * step.w;
  for (int64_t i = 0; i < row.size; ++i) {
    if (powers[i] > 0) drift += powers[i] / total * (row.hi[i] - row.lo[i]) / 2;
  }
  return drift;
}

void Softmax(const Run* row, Run out, Step step) {
  const Estimate top = Largest(*row);
  WidenLogits(*row, top.hi, out, step);
  const double shift = Largest(out).hi;
  const double total = Exponentiate(out.value, out.size, top.value, 0);
  Exponentiate(out.lo, out.size, shift, 0);
  Exponentiate(out.hi, out.size, shift, std::exp(kLowestExponent));
  const Run others = Scratch(out.size);
  SumOthers(out, others);
  // The maximum may be rounded one way in the numerator and another in the denominator.
  double drift = 2 * step.u * Greater(std::fabs(top.lo), std::fabs(top.hi));
  if (step.recomputed) drift += RecomputedDrift(*row, out.value, total, step);
  Normalize(out, others, total, std::exp(drift), step);
  if (drift < 1) return;
  for (int64_t i = 0; i < out.size; ++i) out.Set(i, Estimate::Unknown(out.value[i]));
}

constexpr auto kSoftmaxRules = std::to_array<Rule>({
    {.op = Op::kLogsumexp, .apply = Logsumexp, .cost = 15},
    {.op = Op::kSoftmax, .apply = Softmax, .cost = 25},
});

}  // namespace

std::span<const Rule> SoftmaxRules() { return kSoftmaxRules; }

}  // namespace kwitness::inline oracles
