// Sums, products and order statistics of a row. The bound on a sum, n u sum|x|, holds for any order
// of adding, so it covers trees, blocks, running totals and atomics alike. For the analysis of such
// orders see Higham, "The Accuracy of Floating Point Summation" (1993).

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "oracles/bounds/enclosure.h"
#include "oracles/bounds/rules/rule.h"

namespace kwitness::inline oracles {
namespace {

// A row's exact sum, and the sums of the sizes of each end.
struct Totals {
  Estimate sum{0, 0, 0};
  double lo_size = 0;
  double hi_size = 0;

  Estimate Widen(Estimate x, double slack) const {
    return {x.value, x.lo - slack * lo_size, x.hi + slack * hi_size};
  }
};

[[gnu::flatten]] KWITNESS_VECTORIZED Totals TotalsOf(Run row) {
  const auto sum = [&](const double* x) { return Fold(x, row.size, 0, std::plus()); };
  const auto size = [&](const double* x) {
    return Fold(
        row.size, 0, [x](int64_t i) { return FiniteSize(x[i]); }, std::plus());
  };
  return {{sum(row.value), sum(row.lo), sum(row.hi)}, size(row.lo), size(row.hi)};
}

// A sum's error bound, relative to sum|x|. Small whole numbers add up exactly in any order, but
// that is used only for a result: a kernel may never form an intermediate sum as such.
double SumSlack(Run row, const Totals& totals, const Step& step) {
  bool exact = step.is_result && totals.hi_size <= 0x1p24;
  for (int64_t i = 0; exact && i < row.size; ++i) {
    exact = row[i].is_point() && row.lo[i] == std::floor(row.lo[i]);
  }
  return (exact ? 0 : row.size * step.u) + step.slack;
}

void Sum(const Run* row, Run out, Step step) {
  const Totals totals = TotalsOf(*row);
  out.Set(0, step.Charge(totals.Widen(totals.sum, SumSlack(*row, totals, step))));
}

void Accumulate(const Run* row, Run out, Step step) {
  const Totals totals = TotalsOf(*row);
  const double slack = row->size * (step.u + step.w);
  out.Set(0, step.Charge(totals.Widen(totals.sum, slack), 0, row->size * step.eta));
}

void Mean(const Run* row, Run out, Step step) {
  const Totals totals = TotalsOf(*row);
  const auto n = static_cast<double>(row->size);
  const Estimate sum = totals.Widen(totals.sum, n * step.u + step.slack);
  out.Set(0, step.Charge({sum.value / n, sum.lo / n, sum.hi / n}, 4 * step.u));
}

// Every prefix is charged for the whole row: kernels get reversed and exclusive scans by
// subtracting from the total.
void Cumsum(const Run* row, Run out, Step step) {
  const Totals totals = TotalsOf(*row);
  const double slack = SumSlack(*row, totals, step);
  Estimate sum{0, 0, 0};
  for (int64_t i = 0; i < row->size; ++i) {
    sum = {sum.value + row->value[i], sum.lo + row->lo[i], sum.hi + row->hi[i]};
    out.Set(i, step.Charge(totals.Widen(sum, slack)));
  }
}

// A kernel may compute exp(cumsum(log(x))), where the sum's absolute error becomes a relative one.
void Cumprod(const Run* row, Run out, Step step) {
  const Rounding arithmetic{.u = step.u, .eta = step.u == 0 ? 0 : step.flushed()};
  Estimate product{1, 1, 1};
  double logarithms = 0;
  for (int64_t i = 0; i < row->size; ++i) {
    product = arithmetic.Charge(ExactProduct(product, (*row)[i]));
    logarithms += FiniteSize(std::log(std::fabs(row->value[i])));
    const auto factors = static_cast<double>(i + 1);
    out.Set(i, step.Charge(product, ((factors + 12) * logarithms + 8 * factors + 8) * step.u));
  }
}

void Amax(const Run* row, Run out, Step /*step*/) { out.Set(0, Largest(*row)); }

void Cummax(const Run* row, Run out, Step /*step*/) {
  Estimate top = Estimate::Exactly(-kInfinity);
  for (int64_t i = 0; i < row->size; ++i) out.Set(i, top = Larger(top, (*row)[i]));
}

// Spans every position that could be the first of the largest. A NaN counts as the largest.
void Argmax(const Run* operand, Run out, Step step) {
  const Run row = *operand;
  int64_t best = 0;
  int64_t surest = 0;  // The first with the highest lower end.
  bool unknown = false;
  for (int64_t i = 0; i < row.size; ++i) {
    if (row[i].is_nan() && !unknown) return out.Set(0, Estimate::Exactly(i));
    unknown |= row[i].is_unknown();
    if (row.value[i] > row.value[best]) best = i;
    if (WithMargin(row[i]).lo > WithMargin(row[surest]).lo) surest = i;
  }
  Estimate position = Estimate::Exactly(best);
  for (int64_t i = 0; i < row.size; ++i) {
    const double reach = WithMargin(row[i]).hi;
    const double bar = WithMargin(row[surest]).lo;
    if (unknown || reach > bar || (reach == bar && (i <= surest || step.any_tie_wins))) {
      position = {position.value, Lesser(position.lo, i), Greater(position.hi, i)};
    }
  }
  out.Set(0, position);
}

// The k-th smallest grows with every element, so the ends can be sorted on their own.
void Sort(const Run* row, Run out, Step /*step*/) {
  for (int64_t i = 0; i < out.size; ++i) out.Set(i, (*row)[i]);
  for (double* numbers : {out.value, out.lo, out.hi}) {
    std::sort(numbers,
              std::partition(numbers, numbers + out.size, [](double x) { return !std::isnan(x); }));
  }
}

constexpr auto kReductionRules = std::to_array<Rule>({
    {Op::kSum, Sum, Whole::kIfOperandsAre},
    {Op::kAccumulate, Accumulate, Whole::kIfOperandsAre},
    {Op::kMean, Mean},
    {Op::kCumsum, Cumsum, Whole::kIfOperandsAre, 8},
    {Op::kCumprod, Cumprod, Whole::kIfOperandsAre, 25},
    {Op::kAmax, Amax, Whole::kIfOperandsAre},
    {Op::kCummax, Cummax, Whole::kIfOperandsAre},
    {.op = Op::kArgmax, .apply = Argmax, .whole = Whole::kAlways, .cost = 10, .settles = true},
    {Op::kSort, Sort, Whole::kIfOperandsAre, 150},
});

}  // namespace

[[gnu::flatten]] KWITNESS_VECTORIZED Estimate Largest(Run row) {
  const auto greater = [](double a, double b) { return Greater(a, b); };
  return {
      Fold(row.value, row.size, -kInfinity, [](double a, double b) { return GreaterOrNan(a, b); }),
      Fold(row.lo, row.size, -kInfinity, greater), Fold(row.hi, row.size, -kInfinity, greater)};
}

std::span<const Rule> ReductionRules() { return kReductionRules; }

}  // namespace kwitness::inline oracles
