// Holds a call's results to the reference, within the error that rounding can explain.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/contract/contract.h"
#include "engine/core/finding.h"
#include "engine/core/input.h"
#include "oracles/graph.h"

namespace kwitness {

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

// What the kernels were seen to do, where that bears on the budget.
struct Methods {
  bool ran_dot = true;      // If not, sums are not taken for tensor-core products.
  int64_t narrow_adds = 0;  // The most 16-bit atomics that any one element took.
};

// How far results lie from the reference's float64 values, with no regard to rounding. A NaN or an
// infinity that is not matched is infinitely far.
struct PlainError {
  double absolute = 0;
  double relative = 0;  // The least `rtol` with which torch.allclose passes.
};

struct Judgement {
  std::optional<Finding> finding;  // mismatch, non_finite or wrong_signature, without marks.
  ResultNumber result = 0;         // The result that the finding is about.

  int64_t judged = 0;      // Elements held to a limit that says something.
  int64_t unjudged = 0;    // Elements whose limit is not a number, or allows anything.
  double worst_ratio = 0;  // The largest error over its limit; above 1 is a finding.
  // For each gradient that should not be all zeros: whether most of its elements were judged.
  std::map<std::string, bool> gradients;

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
                const Results& results, Precision precision, Methods methods = {});

// The same, for a reference that was built as a graph.
Judgement Judge(const Contract& contract, const Input& input, Reference reference,
                const Results& results, Precision precision, Methods methods = {});

}  // namespace kwitness
