// Runs a graph in float64, carrying an interval beside every value.
//
// An interval holds whatever a kernel could get by computing the same steps in f32 or better, in
// any order within a sum, and keeping any step's result in the call's narrowest format. It does not
// cover other algebra that cancels where the reference does not, such as a one-pass variance:
// finding those is the point. Intervals forget that errors are correlated, so in a long chain of
// steps they grow until they say nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/input.h"
#include "oracles/bounds/enclosure.h"
#include "oracles/bounds/rounding.h"
#include "oracles/graph/graph.h"

namespace kwitness::inline oracles {

struct Enclosed {
  std::vector<Enclosure> nodes;    // By id. Only the wanted ones are still filled.
  std::vector<uint32_t> features;  // Which ops met which ranges of exponents.
  uint64_t work = 0;

  // The true values that a wanted view shows, in row-major order.
  std::vector<double> Truths(const View& view) const;
};

// An input, with the magnitudes that its bounds depend on, so that its enclosures can share them.
struct MeasuredInput {
  MeasuredInput(const Input& input);

  const Input& input;
  double upstream_size;
  mutable std::optional<double> underflow_gain;  // Empty until an enclosure needs it.
};

// A hook that perturbs values as Enclose computes them. Simulation injects roundings through it.
class Perturbation {
 public:
  virtual ~Perturbation() = default;
  virtual void OfStep(NodeId id, Run result) = 0;
  // May change a copy of one operand of a matrix product, before it is multiplied.
  virtual void OfFactor(NodeId dot, NodeId operand, Run matrix) = 0;
};

// Throws TooCostly.
Enclosed Enclose(const Graph& graph, const MeasuredInput& input, const Rounding& rounding,
                 std::span<const View> wanted, Perturbation* perturbation = nullptr);

}  // namespace kwitness::inline oracles
