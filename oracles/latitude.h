// The liberties that kernels take across neighbouring steps, which no single rule can see.
#pragma once

#include <vector>

#include "oracles/graph.h"
#include "oracles/rounding.h"
#include "oracles/rules/dot.h"

namespace kwitness {

class Latitude {
 public:
  explicit Latitude(const Graph& graph);

  // For an addition to a sum or a matrix product: a kernel may start its accumulator from the other
  // operand, which is then rounded once for each of this many terms.
  double MergedTerms(NodeId id) const { return terms_[id]; }

  // A kernel may cut a matrix to tf32. If the product is then scaled, it may scale the matrix in
  // its place and round that to the narrow format.
  OperandError DotOperandError(NodeId dot, const View& operand, const Rounding& rounding) const;

 private:
  std::vector<double> terms_;
  std::vector<double> scale_;  // What the node is next multiplied by, at most 1; 0 if nothing.
  std::vector<bool> short_;    // Its values are those of 16-bit or 8-bit inputs, which tf32 holds.
};

}  // namespace kwitness
