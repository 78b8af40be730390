#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/core/findings/results.h"
#include "oracles/judge/compare.h"

namespace kwitness::inline oracles {
namespace {

using Style = Simulation::Style;

// How many times the reference's error a kernel may have.
constexpr double kMostTimes = 3;
// The bias that a kernel may have, in unit roundoffs. Truncating in place of rounding gives 0.72.
constexpr double kMostBias = 0.4;
// tf32 is truncated, and a kernel may have more products in a row than its reference. Four of them
// make a result this much too small.
constexpr double kTf32Bias = 0.72 * 0x1p-8;
constexpr double kStandardErrors = 3;
// The least roundoff assumed. Below it f32 kernels differ by algorithm, and the intervals suffice.
constexpr double kFinestRoundoff = 0x1p-17;
// The RMS of a rounding, relative to the value and the unit roundoff.
constexpr double kUsualRounding = 0.43;
// This share of the largest errors is left out: rounding may tip a decision here and there.
constexpr double kTrimmedShare = 0.02;

// The simulations to run, in order. The first is enough unless the kernel comes near a limit.
constexpr Style kStyles[] = {Style::kDithered, Style::kNearest, Style::kDithered, Style::kDithered,
                             Style::kRoundedNumbers};
constexpr double kNearLimit = 0.5;

constexpr uint64_t kWorkPerSample = 30;

double TrimmedRms(std::vector<double> values) {
  for (double& value : values) value *= value;
  const auto kept = values.end() - static_cast<int64_t>(kTrimmedShare * values.size());
  if (kept != values.end()) std::nth_element(values.begin(), kept, values.end());
  return std::sqrt(std::accumulate(values.begin(), kept, 0.0) / (kept - values.begin()));
}

struct Errors {
  double rms = 0;
  double slope = 0;  // The regression slope of the error on the truth: a bias of scale.
  double standard_error = 0;
};

// The elements of a result that the test looks at.
struct Sample {
  std::vector<int64_t> positions;
  std::vector<double> truths;

  // Summarises `error(position, truth)` over the sample.
  Errors Measure(auto error) const {
    std::vector<double> errors;
    double size = 0;
    double along = 0;
    double spread = 0;
    for (size_t i = 0; i < truths.size(); ++i) {
      const double e = error(positions[i], truths[i]);
      errors.push_back(std::isfinite(e) ? e : 0);
      size += truths[i] * truths[i];
      along += errors[i] * truths[i];
      spread += std::pow(errors[i] * truths[i], 2);
    }
    if (size == 0) return {TrimmedRms(errors)};
    return {TrimmedRms(errors), along / size, std::sqrt(spread) / size};
  }

  Errors Of(const double* values) const {
    return Measure([values](int64_t position, double truth) { return values[position] - truth; });
  }
};

// Equal magnitudes round alike, so only distinct ones average their errors out.
double CountDistinct(const std::vector<double>& truths) {
  std::vector<float> sizes(truths.size());
  std::ranges::transform(truths, sizes.begin(),
                         [](double x) { return static_cast<float>(std::fabs(x)); });
  std::ranges::sort(sizes);
  return static_cast<double>(std::ranges::unique(sizes).begin() - sizes.begin());
}

Sample SampleOf(Run truths, const std::vector<double>& actual, const FloatFormat& format) {
  Sample sample;
  for (int64_t i = 0; i < truths.size; ++i) {
    const Estimate truth = truths[i];
    const bool in_range = std::fabs(truth.value) < format.max && std::fabs(actual[i]) < format.max;
    if (!in_range || truth.is_unknown() || (truth.value == 0 && actual[i] == 0)) continue;
    sample.positions.push_back(i);
    sample.truths.push_back(truth.value);
  }
  return sample;
}

findings::WrongElement WorstElement(const ResultPair& pair, const Sample& sample,
                                    const std::vector<double>& actual) {
  const auto error = [&](size_t i) {
    return std::fabs(actual[sample.positions[i]] - sample.truths[i]);
  };
  size_t worst = 0;
  for (size_t i = 0; i < sample.truths.size(); ++i) worst = error(i) > error(worst) ? i : worst;
  return {pair.name, pair.actual, sample.positions[worst], sample.truths[worst]};
}

}  // namespace

AccuracyTest::AccuracyTest(const Graph& graph, const MeasuredInput& input, const Rounding& stored,
                           const Rounding& allowed, std::span<const View> results)
    : simulation_(graph, input, stored, allowed, results), stored_(stored), allowed_(allowed) {}

const Enclosed& AccuracyTest::Simulated(size_t run) {
  while (runs_.size() <= run) {
    runs_.push_back(simulation_.Simulate(kStyles[runs_.size()], runs_.size()));
    work_ += runs_.back().work;
  }
  return runs_[run];
}

Accuracy AccuracyTest::Measure(const ResultPair& pair, const Enclosed& enclosed) {
  const DType type = pair.actual.type;
  if (!IsRoundedResult(pair) || type == DType::kF64) return {};
  const View& view = pair.expected.view.value();
  if (!simulation_.Covers(view)) return {};
  const FloatFormat& format = FormatOf(type);
  const std::vector<double> actual = pair.actual.ToDoubles();
  Cursor truths(enclosed.nodes[view.node], view);
  const Sample sample = SampleOf(truths.Next(pair.actual.size()), actual, format);
  // The error of short sums grows with their length, and is no kernel's fault.
  if (sample.truths.empty() || allowed_.u_of_short_sums != 0) return {};
  work_ += kWorkPerSample * actual.size();

  const double distinct = CountDistinct(sample.truths);
  Errors kernel = sample.Of(actual.data());
  kernel.standard_error *= std::sqrt(static_cast<double>(sample.truths.size()) / distinct);
  const double size = TrimmedRms(sample.truths);
  // Whatever tensor cores give is no better than what they take.
  const double roundoff = std::max(allowed_.regroups ? allowed_.w : 0, kFinestRoundoff);
  const double storing =
      sample.Measure([&](int64_t, double truth) { return UlpAt(truth, format); }).rms /
      std::sqrt(12);
  const double unseen = SizeOf(pair.expected.type) > SizeOf(type) ? storing : 0;
  const double atomics = std::sqrt(1 + allowed_.stored_sums);

  // What the hardware truncates, no kernel can round.
  const double truncated =
      (allowed_.w_without_tf32 ? kTf32Bias : 0) + (allowed_.truncates ? stored_.w : 0);
  double coarsest = std::max(format.unit_roundoff, roundoff);
  if (allowed_.fp8_factors) coarsest = std::max(coarsest, Rounding::Of(*allowed_.fp8_factors).w);

  double baseline = std::max({storing, kUsualRounding * roundoff * size, truncated / 2 * size,
                              coarsest * size / std::sqrt(distinct)});
  double drift = std::fabs(
      sample.Measure([&](int64_t, double truth) { return RoundMantissa(truth, format) - truth; })
          .slope);
  double of_numbers = 0;
  const auto most_bias = [&] {
    return atomics * (kMostBias * coarsest + 2 * drift) + truncated + of_numbers;
  };
  const auto noise_ratio = [&] { return kernel.rms / (kMostTimes * atomics * baseline); };
  const auto bias_ratio = [&] {
    return std::fabs(kernel.slope) / (most_bias() + kStandardErrors * kernel.standard_error);
  };
  for (size_t run = 0; run < std::size(kStyles); ++run) {
    if (run > 0 && std::max(noise_ratio(), bias_ratio()) < kNearLimit) break;
    Cursor cursor(Simulated(run).nodes[view.node], view);
    const Errors reference = sample.Of(cursor.Next(pair.actual.size()).value);
    if (kStyles[run] == Style::kRoundedNumbers) {
      of_numbers = std::min(std::fabs(reference.slope), stored_.w);
    } else {
      baseline = std::max(baseline, std::hypot(reference.rms, unseen));
      drift = std::max(drift, std::fabs(reference.slope));
    }
  }

  Accuracy accuracy;
  accuracy.worst_ratio = std::max(noise_ratio(), bias_ratio());
  accuracy.sharpness = std::min(most_bias() + kStandardErrors * kernel.standard_error,
                                kMostTimes * atomics * baseline / size);
  if (noise_ratio() > 1) {
    accuracy.finding =
        findings::TooNoisy(WorstElement(pair, sample, actual), kernel.rms / size, baseline / size);
  } else if (bias_ratio() > 1) {
    accuracy.bias = kernel.slope > 0 ? 1 : -1;
    accuracy.finding =
        findings::Biased(WorstElement(pair, sample, actual), kernel.slope, most_bias());
  }
  return accuracy;
}

}  // namespace kwitness::inline oracles
