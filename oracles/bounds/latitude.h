// Extra error that depends on a step's neighbours in the graph, which its own rule cannot see.
//
// A kernel that multiplies matrices may group a chain of sums and products in any way, and round
// whatever it holds in between. So along such a chain each sum is charged for the size of its terms
// and not of its result, which bounds the error by the chain's expanded absolute value.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "oracles/bounds/rounding.h"
#include "oracles/bounds/rules/rule.h"
#include "oracles/graph/graph.h"

namespace kwitness::inline oracles {

// Whether the op only puts its operands' elements in other places.
constexpr bool OnlyMoves(Op op) {
  return op == Op::kCopy || op == Op::kGather || op == Op::kScatter;
}

class Latitude {
 public:
  Latitude(const Graph& graph, std::span<const View> results);

  // The call's rounding, adjusted for this node's type and uses.
  Rounding RoundingAt(NodeId id, const Rounding& call) const;

  // For an addition or a sum: more error, relative to the size of its terms.
  double Slack(NodeId id, const Rounding& rounding) const;

  // For an addition that updates a recurrence's state: more error for each operand, relative to
  // that operand.
  std::array<double, 2> TermSlack(NodeId id, const Rounding& rounding) const;

  // The error that a kernel may add to an operand of a matrix product, as by narrowing it.
  OperandError DotOperandError(NodeId dot, const View& operand, const Rounding& rounding) const;

  // Whether the node reaches a result through moves and narrowing casts alone.
  bool IsResult(NodeId id) const { return facts_[id].result; }
  // Whether the node holds only the values of narrow arguments, moved or widened.
  bool IsNarrowInput(NodeId id) const { return facts_[id].narrow_input; }
  // Whether a matrix product has narrow arguments as operands and nothing to be regrouped with.
  bool IsPlainProduct(NodeId id) const;
  // Whether the node brings a third or later factor to a sum of products. A kernel may multiply
  // such factors in any order.
  bool ExtendsChain(NodeId id) const {
    return facts_[id].third_factor && (facts_[id].contracted || graph_[id].op == Op::kDot);
  }

 private:
  struct Facts {
    // Facts about a node that follow from its operands. "Moved" includes casts.
    double terms = 0;   // If a sum or a matrix product, perhaps moved: how many terms it adds.
    double weight = 0;  // If a multiple of a constant: that constant. Otherwise 0.
    bool narrow_input = false;
    bool product = false;       // A sum of products, or linear in one.
    bool two_factors = false;   // A product of two tensors, or linear in one.
    bool third_factor = false;  // A `two_factors` value times another tensor.
    bool power = false;         // An exp, perhaps moved.
    bool sum = false;           // An addition, perhaps moved.
    bool decayed = false;       // A `sum` times a `power`, as exp(g) * h in a recurrence.

    // Facts that follow from the node's uses.
    bool result = false;
    bool contracted = false;  // Feeds a sum of products through linear steps.
    bool logit = false;       // Feeds a softmax through elementwise steps.
    bool mixed = false;       // Is next multiplied, or added to another sum of products.
    double scale = 1;         // The smallest constant that next multiplies it, or 1.
  };

  void LearnFromOperands(NodeId id);
  void LearnRecurrence(NodeId id);
  void TellOperands(NodeId id);

  const Graph& graph_;
  std::vector<Facts> facts_;
};

}  // namespace kwitness::inline oracles
