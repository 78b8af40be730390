// Holds a call's results to the reference, within the error that rounding can explain.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/contract/contract.h"
#include "engine/core/arithmetic.h"
#include "engine/core/finding.h"
#include "engine/core/input.h"
#include "oracles/graph/graph.h"

namespace kwitness::inline oracles {

// Where a result is, as in Results::At.
using ResultNumber = size_t;

// The name that reports use: the contract's, or else "y" for a lone result and "y0", "y1", ...
// A gradient is "x.grad".
std::string ResultName(const Contract& contract, const Results& results, ResultNumber result);

// Whether the contract says that a result is not compared.
bool IsIgnored(const Contract& contract, ResultNumber result);

enum class Precision : uint8_t {
  kFloat64,
  kMultiprecision,  // Slow: for confirming a witness.
};

// What else is known of the call whose results are judged.
struct Evidence {
  ObservedPrecision observed;
  // Gives the results of a wide run on the same input, or null if there are none. It may be empty,
  // and is called only if they could matter.
  std::function<const Results*()> wide_results;
  bool partial = false;  // As in Reply.
};

// How far results lie from the reference's float64 values, with no regard to rounding. A NaN or an
// infinity that is not matched is infinitely far.
struct PlainError {
  double absolute = 0;
  double relative = 0;  // The least `rtol` with which torch.allclose passes.
};

// How closely one result was checked. There is none for a gradient that should be all zeros.
struct ResultCoverage {
  std::string name;
  bool is_gradient = false;
  double roundoff = 0;  // The unit roundoff of the call's narrowest type, or of the result's own.
  double judged_share = 0;
  double sharpness = 0;  // The least relative error that would have been a finding.
};

struct Judgement {
  std::optional<Finding> finding;  // mismatch, non_finite or wrong_signature, without marks.
  ResultNumber result = 0;         // The result that the finding is about.

  int64_t judged = 0;      // Elements whose limit is tight enough to catch an error.
  int64_t unjudged = 0;    // Elements whose limit is not a number, or allows anything.
  double worst_ratio = 0;  // The largest error over its limit; above 1 is a finding.
  bool sampled = false;    // Some elements were not looked at.
  std::vector<ResultCoverage> results;
  // On an ordinary input: the accuracy test's error over its limit, and Accuracy::bias.
  std::optional<double> accuracy_ratio;
  int bias = 0;

  std::vector<uint32_t> features;  // Buckets of the ratio and of exponent ranges.
  uint64_t work = 0;               // In the steps of Feedback::work.

  // Reference ops that have no budget rule and were given a looser bound.
  std::vector<std::string> loose_ops;
  // Under kMultiprecision: what had to stay in float64, and why. Empty if nothing did.
  std::string float64_reason;
  PlainError plain_error;  // Under kMultiprecision.
};

// `recording` is what the Python recorder returned for this input; it is empty for a contract
// without `ref`. Throws UserError if the reference contradicts the contract's `out` lines,
// Unsupported if it cannot be judged, and TooCostly.
Judgement Judge(const Contract& contract, const Input& input, std::span<const std::byte> recording,
                const Results& results, Precision precision, const Evidence& evidence = {});

// Judges against a reference that is already a graph.
Judgement Judge(const Contract& contract, const Input& input, Reference reference,
                const Results& results, Precision precision, const Evidence& evidence = {});

// A judgement with a wrong_signature finding, if the results have one. Throws UserError if the
// reference itself contradicts the contract's `out` lines.
std::optional<Judgement> CheckSignature(const Contract& contract, const Input& input,
                                        const Reference& reference, const Results& results);

// The `inout` parameter that a result after the returned ones stands for.
const Parameter& UpdatedParameter(const Contract& contract, size_t updated);

}  // namespace kwitness::inline oracles
