// The oracle's three tests of one result: against its intervals, of its wide run, and of its
// accuracy. Each describes the mismatch that it finds.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/core/findings/results.h"
#include "oracles/bounds/enclose.h"
#include "oracles/bounds/precise.h"
#include "oracles/bounds/simulation.h"
#include "oracles/graph/graph.h"
#include "oracles/judge/allowance.h"
#include "oracles/judge/judge.h"
#include "oracles/judge/tolerance.h"

namespace kwitness::inline oracles {

// A result that has the right signature, beside what it should be.
struct ResultPair {
  size_t result;
  std::string name;
  const Expected& expected;
  const Tensor& actual;
  std::optional<double> within;
  Tolerance tolerance;
  std::vector<Allowance>* allowances = nullptr;  // If set, it gets one for each element.
  // If `actual` is only a sample: the whole result, and where each element lies in it.
  const Tensor* whole = nullptr;
  std::span<const int64_t> positions;

  // An element of `actual`, as one of the whole result.
  findings::WrongElement InWhole(int64_t flat, const Number& truth = {}) const {
    if (whole == nullptr) return {name, actual, flat, truth};
    return {name, *whole, positions[flat], truth};
  }
};

struct Agreement {
  std::optional<Finding> finding;  // About the first wrong element.
  int64_t judged = 0;
  int64_t unjudged = 0;
  double worst_ratio = 0;
  double sharpness = kInfinity;  // The least relative error that would have been a finding.
};

// "y[0, 1]"
std::string ElementName(const ResultPair& pair, int64_t flat);
// Whether it is made of floats, which are held to what rounding explains.
bool IsRoundedResult(const ResultPair& pair);

// With `precise`, a wrong element must also be wrong against its 50-digit truth. Throws Unsupported
// if the graph and PyTorch disagree on the reference's value.
Agreement Compare(const ResultPair& pair, const Enclosed& enclosed, PreciseTruth* precise);

// The error as an ordinary test measures it, which never decides a verdict. Raises `error` to that
// of this result, where that is greater.
void AddPlainError(const ResultPair& pair, const Enclosed& enclosed, PlainError& error);

// For `ties`: the argmax or sort that `indices` come from. Throws Unsupported if there is none.
const Node& RankingBehind(const Graph& graph, const ResultPair& indices);

// `enclosed` must hold the ranking's operand. Throws Unsupported if the reference's own indices are
// not those of the ranking.
Agreement CompareTies(const ResultPair& indices, const Node& ranking, const Enclosed& enclosed);

// Is the formula right? Holds a wide run's result to the intervals of a kernel that narrows
// nothing.
//
// An element is wrong only if the real run has it wrong too, on the same side and by more than
// storing it explains. So an approximation too small for the result's type to show is accepted, and
// so is an error that only the wide run has.
class WideComparison {
 public:
  // IsRoundedResult(pair) must hold, and `tight` must be enclosed with Rounding::Wide().
  WideComparison(const ResultPair& pair, const Enclosed& tight, const Rounding& rounding);

  // Whether an element of the real run is outside `tight`. If none is, no wide run is needed.
  bool Strays() const { return !strays_.empty(); }
  double sharpness() const { return sharpness_; }

  // Gives only a finding and a ratio.
  Agreement Compare(const Tensor& wide, PreciseTruth* precise) const;

 private:
  struct Stray {
    int64_t position;
    Estimate truth;
  };

  // The limit on one side of the truth, plus `ulps` units in the result's last place.
  double Limit(Estimate truth, bool above, double ulps) const;
  double Ratio(Estimate truth, double actual, double wide) const;

  const ResultPair& pair_;
  const FloatFormat& format_;
  Limits limits_;
  std::vector<Stray> strays_;
  double sharpness_ = kInfinity;
};

struct Accuracy : Agreement {
  int bias = 0;  // For a finding that the result is too large or too small as a whole: 1 or -1.
};

// Is the rounding acceptable? Compares the error of a whole result with that of the reference as it
// is written, on ordinary values. docs/internals/oracle.md gives the limits and their reasons.
//
// One measurement may fail by chance, so engine/check/trial/resampling.h repeats it on other
// values.
class AccuracyTest {
 public:
  // The arguments are those of Simulation's constructor.
  AccuracyTest(const Graph& graph, const MeasuredInput& input, const Rounding& stored,
               const Rounding& allowed, std::span<const View> results);

  // Fills in only the finding, ratio, sharpness and bias. `enclosed` must use `allowed`.
  Accuracy Measure(const ResultPair& pair, const Enclosed& enclosed);

  uint64_t work() const { return work_; }

 private:
  const Enclosed& Simulated(size_t run);

  Simulation simulation_;
  Rounding stored_;
  Rounding allowed_;
  std::vector<Enclosed> runs_;
  uint64_t work_ = 0;
};

}  // namespace kwitness::inline oracles
