#include "oracles/judge/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "engine/core/errors.h"
#include "engine/core/findings/results.h"
#include "engine/core/float_format.h"
#include "engine/core/vectorize.h"
#include "oracles/bounds/enclosure.h"
#include "oracles/bounds/rules/rule.h"

namespace kwitness::inline oracles {
namespace {

// An element with a limit below this counts as judged, even in a result that is all zeros.
constexpr double kTellingLimit = 0x1p-10;

// Elements are tried this many at a time on the fast path, Tolerance::MeasureOrdinary.
constexpr int64_t kStretch = 256;

[[gnu::flatten]] KWITNESS_VECTORIZED double LargestFinite(const double* values, int64_t count) {
  return Fold(
      count, 0, [=](int64_t i) { return FiniteSize(values[i]); },
      [](double a, double b) { return Greater(a, b); });
}

KWITNESS_VECTORIZED bool Encloses(Run truths, const double* values) {
  int64_t inside = 0;
  for (int64_t i = 0; i < truths.size; ++i) {
    inside += static_cast<int64_t>(values[i] >= truths.lo[i]) & (values[i] <= truths.hi[i] ? 1 : 0);
  }
  return inside == truths.size;
}

Finding Describe(const ResultPair& pair, int64_t flat, const Number& truth, double limit) {
  return findings::OutsideInterval(pair.InWhole(flat, truth), pair.within, limit);
}

// As PyTorch converts between integer types.
int64_t Wrapped(int64_t value, DType type) {
  if (type == DType::kBool) return value != 0 ? 1 : 0;
  if (RangeOf(type).min == 0 && SizeOf(type) < 8) return value & RangeOf(type).max;
  const int unused = 64 - 8 * SizeOf(type);
  return static_cast<int64_t>(static_cast<uint64_t>(value) << unused) >> unused;
}

Allowance AroundInteger(int64_t truth, double limit) {
  if (limit == 0) return {truth, truth, truth, false};
  return {truth, static_cast<double>(truth) - limit, static_cast<double>(truth) + limit, false};
}

// The value furthest from `from` towards `towards` that `admits` accepts. Bisecting on the real
// test avoids writing its edge cases twice. A good `guess` saves most of the steps.
double LastAdmitted(double from, double guess, double towards, const auto& admits) {
  if (admits(towards)) return towards;
  const auto ordered = [](int64_t bits) { return bits < 0 ? INT64_MIN - bits : bits; };
  int64_t inside = ordered(std::bit_cast<int64_t>(from));
  int64_t outside = ordered(std::bit_cast<int64_t>(towards));
  const double doubt = (guess - from) * 0x1p-50 + std::copysign(guess * 0x1p-51, towards);
  for (const double near : {guess - doubt, guess + doubt}) {
    if (!std::isfinite(near) || (near < from) != (towards < from)) continue;
    (admits(near) ? inside : outside) = ordered(std::bit_cast<int64_t>(near));
  }
  for (int64_t middle = 0; (middle = std::midpoint(inside, outside)) != inside;) {
    (admits(std::bit_cast<double>(ordered(middle))) ? inside : outside) = middle;
  }
  return std::bit_cast<double>(ordered(inside));
}

Allowance Around(Estimate truth, const Tolerance& tolerance) {
  const auto admits = [&](double actual) { return !(tolerance.Measure(truth, actual).ratio > 1); };
  if (std::isnan(truth.value)) {
    return admits(0) ? Allowance{truth.value} : Allowance{truth.value, kInfinity, -kInfinity};
  }
  const auto end = [&](double towards) {
    const double limit = tolerance.Measure(truth, std::nextafter(truth.value, towards)).limit;
    return LastAdmitted(truth.value, truth.value + std::copysign(limit, towards), towards, admits);
  };
  return {truth.value, end(-kInfinity), end(kInfinity), admits(kNaN)};
}

class Comparer {
 public:
  Comparer(const ResultPair& pair, PreciseTruth* precise) : pair_(pair), precise_(precise) {}

  Agreement CompareIntegers() && {
    if (pair_.allowances == nullptr && pair_.actual == *pair_.expected.computed) {
      return {.judged = pair_.actual.size(), .sharpness = IntegerSharpness()};
    }
    for (int64_t i = 0; i < pair_.actual.size(); ++i) CompareInteger(i);
    agreement_.sharpness = IntegerSharpness();
    return std::move(agreement_);
  }

  Agreement CompareEstimates(Run truths) && {
    if (pair_.expected.computed) second_opinion_ = pair_.expected.computed->ToDoubles();
    actual_ = pair_.actual.ToDoubles();
    // In e4m3 even a zero that the reference casts has more room than kTellingLimit.
    swamping_ = std::max({swamping_, pair_.within.value_or(0), 2 * pair_.tolerance.floor(),
                          LargestFinite(truths.value, truths.size)});
    agreement_.sharpness = pair_.tolerance.Sharpness(truths);
    for (int64_t first = 0; first < truths.size; first += kStretch) {
      const Run stretch = truths.Slice(first, std::min(kStretch, truths.size - first));
      if (PassesAtOnce(stretch, first)) continue;
      for (int64_t i = first; i < first + stretch.size; ++i) CompareElement(i, truths[i]);
    }
    return std::move(agreement_);
  }

 private:
  double IntegerSharpness() const {
    if (!pair_.within) return 0;
    return pair_.tolerance.Sharpness(EncloseArgument(*pair_.expected.computed, {}).run());
  }

  bool PassesAtOnce(Run truths, int64_t first) {
    if (pair_.allowances != nullptr) return false;
    if (pair_.expected.computed && !Encloses(truths, &second_opinion_[first])) return false;
    const auto worst = pair_.tolerance.MeasureOrdinary(truths, &actual_[first], swamping_);
    if (!worst) return false;
    agreement_.judged += truths.size;
    agreement_.worst_ratio = std::max(agreement_.worst_ratio, *worst);
    return true;
  }

  void CompareElement(int64_t i, Estimate truth) {
    const std::optional<Tensor>& computed = pair_.expected.computed;
    if (computed && !Agree(i, truth, second_opinion_[i])) {
      ++agreement_.unjudged;
      if (pair_.allowances != nullptr) pair_.allowances->push_back({truth.value});
    } else if (computed && !IsFloat(computed->type) && !IsFloat(pair_.actual.type) &&
               truth.is_point()) {
      CompareInteger(i);
    } else {
      CompareEstimate(i, truth, actual_[i]);
    }
  }

  // Never through doubles, which cannot tell large i64 apart.
  void CompareInteger(int64_t i) {
    const int64_t truth =
        Wrapped(std::get<int64_t>(pair_.expected.computed->Get(i)), pair_.actual.type);
    const int64_t actual = std::get<int64_t>(pair_.actual.Get(i));
    const auto error = static_cast<double>(static_cast<uint64_t>(std::max(truth, actual)) -
                                           static_cast<uint64_t>(std::min(truth, actual)));
    const double limit = pair_.within.value_or(0);
    if (pair_.allowances != nullptr) pair_.allowances->push_back(AroundInteger(truth, limit));
    ++agreement_.judged;
    if (error > 0) Note(i, truth, {limit, error / limit});
  }

  void CompareEstimate(int64_t i, Estimate truth, double actual) {
    if (IsOutOfRange(truth.value)) truth = Estimate::Unknown(truth.value);
    if (pair_.allowances != nullptr) pair_.allowances->push_back(Around(truth, pair_.tolerance));
    Deviation deviation = pair_.tolerance.Measure(truth, actual);
    if (deviation.ratio > 1 && !agreement_.finding && precise_ != nullptr && pair_.expected.view) {
      if (const std::optional<double> value = precise_->At(*pair_.expected.view, i)) {
        truth = Recentered(truth, *value);
        deviation = pair_.tolerance.Measure(truth, actual);
      }
    }
    // The other side of a tie is no nearer to a bug, so it must not attract the search.
    if (!IsFloat(pair_.actual.type) && !pair_.within && deviation.ratio <= 1) deviation.ratio = 0;
    ++(deviation.limit <= swamping_ || deviation.ratio > 1 ? agreement_.judged
                                                           : agreement_.unjudged);
    Note(i, truth.value, deviation);
  }

  // Converting a float to an integer type that cannot hold it is undefined, so nothing is right.
  bool IsOutOfRange(double truth) const {
    if (IsFloat(pair_.actual.type)) return false;
    const IntegerRange range = RangeOf(pair_.actual.type);
    const double reach = pair_.within.value_or(0);
    return truth + reach < static_cast<double>(range.min) ||
           truth - reach > static_cast<double>(range.max);
  }

  static Estimate Recentered(Estimate truth, double value) {
    if (std::isnan(value) != truth.is_nan()) return Estimate::Unknown(value);
    if (truth.is_nan()) return truth;
    return {value, std::min(truth.lo, value), std::max(truth.hi, value)};
  }

  void Note(int64_t i, const Number& truth, Deviation deviation) {
    agreement_.worst_ratio = std::max(agreement_.worst_ratio, deviation.ratio);
    if (deviation.ratio > 1 && !agreement_.finding) {
      agreement_.finding = Describe(pair_, i, truth, deviation.limit);
    }
  }

  // PyTorch in float64 is one more reasonable implementation, so it must lie within the interval.
  // Its algorithms overflow and make NaN in their own ways, which leaves such elements open.
  bool Agree(int64_t i, Estimate truth, double computed) const {
    if (computed == truth.value || (computed >= truth.lo && computed <= truth.hi)) return true;
    if (truth.is_unknown() || (truth.is_nan() && std::isnan(computed))) return true;
    if (!std::isfinite(computed) || !std::isfinite(truth.value)) return false;
    const double slack = (truth.hi - truth.lo) + 0x1p-40 * std::fabs(truth.value) + 0x1p-1000;
    if (std::fabs(computed - truth.value) <= slack) return true;
    throw Unsupported(fmt::format("the reference gives {} = {} in PyTorch, but {} as recorded",
                                  ElementName(pair_, i), computed, truth.value));
  }

  const ResultPair& pair_;
  PreciseTruth* precise_;
  std::vector<double> actual_;
  std::vector<double> second_opinion_;
  double swamping_ = kTellingLimit;  // A limit above the result's largest value says nothing.
  Agreement agreement_;
};

constexpr double kAllcloseAtol = 1e-8;

}  // namespace

std::string ElementName(const ResultPair& pair, int64_t flat) {
  const findings::WrongElement element = pair.InWhole(flat);
  const Shape& shape = element.actual.shape;
  return shape.empty() ? pair.name : pair.name + ToText(Unflatten(element.flat, shape));
}

bool IsRoundedResult(const ResultPair& pair) {
  return IsFloat(pair.actual.type) && pair.expected.view && !pair.within;
}

Agreement Compare(const ResultPair& pair, const Enclosed& enclosed, PreciseTruth* precise) {
  const Expected& expected = pair.expected;
  Comparer comparer(pair, precise);
  if (expected.view) {
    Cursor cursor(enclosed.nodes[expected.view->node], *expected.view);
    return std::move(comparer).CompareEstimates(cursor.Next(pair.actual.size()));
  }
  if (!IsFloat(expected.computed->type) && !IsFloat(pair.actual.type)) {
    return std::move(comparer).CompareIntegers();
  }
  return std::move(comparer).CompareEstimates(EncloseArgument(*expected.computed, {}).run());
}

void AddPlainError(const ResultPair& pair, const Enclosed& enclosed, PlainError& error) {
  const std::vector<double> actual = pair.actual.ToDoubles();
  const Expected& expected = pair.expected;
  const std::vector<double> truths =
      expected.view ? enclosed.Truths(*expected.view) : expected.computed->ToDoubles();
  for (size_t i = 0; i < actual.size(); ++i) {
    // A test rounds its reference to the result's type before it compares.
    const double stored =
        IsFloat(pair.actual.type) ? RoundTo(pair.actual.type, truths[i]) : std::rint(truths[i]);
    if (!std::isfinite(actual[i]) || !std::isfinite(stored)) {
      const bool matched = actual[i] == stored || (std::isnan(actual[i]) && std::isnan(stored));
      if (!matched) error = {INFINITY, INFINITY};
      continue;
    }
    error.absolute = std::max(error.absolute, std::fabs(actual[i] - truths[i]));
    const double excess = std::fabs(actual[i] - stored) - kAllcloseAtol;
    if (excess > 0) error.relative = std::max(error.relative, excess / std::fabs(stored));
  }
}

}  // namespace kwitness::inline oracles
