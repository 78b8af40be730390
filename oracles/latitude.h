// The liberties that kernels take across neighbouring steps, which no single rule can see.
#pragma once

#include <array>
#include <vector>

#include "oracles/graph.h"
#include "oracles/rounding.h"
#include "oracles/rules/dot.h"

namespace kwitness {

class Latitude {
 public:
  explicit Latitude(const Graph& graph);

  // For an addition or a sum: more error, relative to the size of its terms.
  double Slack(NodeId id, const Rounding& rounding) const;

  // For an addition that updates a recurrence's state: more error for each operand, relative to
  // that operand. A chunked kernel adds many steps' terms at once, with a matrix product, and a
  // moving average may be computed from a difference.
  std::array<double, 2> TermSlack(NodeId id, const Rounding& rounding) const;

  // A kernel may cut a matrix to tf32. If the product is then scaled, it may scale the matrix in
  // its place and round that to the narrow format.
  OperandError DotOperandError(NodeId dot, const View& operand, const Rounding& rounding) const;

  // Whether it is a matrix product that atomics could add up in the result, as split-K does.
  bool MayBeSplit(NodeId id) const;

 private:
  struct Facts {
    double terms = 0;         // It is, or only moves, the result of adding this many terms.
    double scale = 0;         // What it is next multiplied by, at most 1; 0 if nothing.
    double weight = 0;        // The number that it is a multiple of; 0 if none.
    bool fixed = false;       // It depends on no argument.
    bool narrow = false;      // Its values come straight from 16-bit arguments, so tf32 holds them.
    bool outer = false;       // It is an outer product, perhaps scaled. Axes of length 1 count.
    bool wide = false;        // The same, and they do not.
    bool state = false;       // It comes from a sum of outer products.
    bool power = false;       // It is an exp, perhaps moved.
    bool sum = false;         // It is an addition, perhaps moved.
    bool decayed = false;     // It is a sum times a power.
    bool contracted = false;  // It reaches a sum of products, by linear steps.
    bool score = false;       // It comes from a sum of products, element by element.
    bool logit = false;       // It reaches a softmax, element by element.
    bool attention = false;   // It is a softmax of scores, perhaps moved.
  };

  void LearnFromOperands(NodeId id);
  void LearnRecurrence(NodeId id);
  void LearnAttention(NodeId id);
  void TellOperands(NodeId id);
  double Tf32Error(const View& operand, const Rounding& rounding) const;

  const Graph& graph_;
  std::vector<Facts> facts_;
};

}  // namespace kwitness
