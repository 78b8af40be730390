#include "oracles/latitude.h"

#include <algorithm>
#include <cmath>

namespace kwitness {
namespace {

bool OnlyMoves(Op op) { return op == Op::kCopy || op == Op::kGather || op == Op::kScatter; }

bool IsNumber(const Node& node) { return node.op == Op::kConstant && node.table.size() == 1; }

// At most 1, which also stands for any factor that is not a plain number.
double SizeOfFactor(const Node& factor, bool divides) {
  if (!IsNumber(factor)) return 1;
  const double size = std::fabs(AsDouble(factor.table.Get(0)));
  return std::min(1.0, divides ? 1 / size : size);
}

// As in (a[:, :, None] * b[None]).sum(1): each factor is repeated along an axis of its own. An axis
// of length 1 counts, or a shrunk matrix product would stop being one.
bool IsMatrixProduct(const Graph& graph, const Node& sum) {
  const Node& product = graph.Under(sum.operands[0]);
  if (product.op != Op::kMul || product.shape != sum.operands[0].shape) return false;
  const auto repeats = [&](size_t factor, int axis) {
    return axis != sum.axis &&
           (product.shape[axis] == 1 || product.operands[factor].strides[axis] == 0);
  };
  const int rank = sum.operands[0].rank();
  for (int i = 0; i < rank; ++i) {
    for (int j = 0; j < rank; ++j) {
      if (i != j && repeats(0, i) && repeats(1, j)) return true;
    }
  }
  return false;
}

}  // namespace

Latitude::Latitude(const Graph& graph) : graph_(graph), facts_(graph.size()) {
  for (NodeId id = 0; id < graph.size(); ++id) LearnFromOperands(id);
  for (NodeId id = graph.size(); id-- > 0;) TellOperands(id);
}

void Latitude::LearnFromOperands(NodeId id) {
  const Node& node = graph_[id];
  Facts& facts = facts_[id];
  const auto all = [&](bool Facts::*fact) {
    return std::ranges::all_of(node.operands, [&](const View& x) { return facts_[x.node].*fact; });
  };
  facts.fixed = node.op != Op::kArgument && all(&Facts::fixed);
  facts.narrow = (node.op == Op::kArgument && SizeOf(node.type) == 2 && IsFloat(node.type)) ||
                 (IsNumber(node) && AsDouble(node.table.Get(0)) == 0) ||
                 (OnlyMoves(node.op) && all(&Facts::narrow));
  if (node.op == Op::kDot) {
    facts.terms = node.operands[0].shape.back();
  } else if (node.op == Op::kSum || node.op == Op::kCumsum) {
    facts.terms = node.operands[0].shape[node.axis];
  } else if (node.op == Op::kCast || OnlyMoves(node.op)) {
    for (const View& x : node.operands) facts.terms = std::max(facts.terms, facts_[x.node].terms);
  }
}

void Latitude::TellOperands(NodeId id) {
  const Node& node = graph_[id];
  const auto scale = [&](const View& operand, double by) {
    double& known = facts_[operand.node].scale;
    if (by > 0) known = known > 0 ? std::min(known, by) : by;
  };
  const auto scale_by = [&](const View& operand, const View& factor) {
    // A factor that the kernel computes from the product cannot be applied before it.
    if (facts_[factor.node].fixed || graph_.Under(factor).op == Op::kArgument) {
      scale(operand, SizeOfFactor(graph_.Under(factor), node.op == Op::kDiv));
    }
  };
  if (node.op == Op::kMul || node.op == Op::kDiv) scale_by(node.operands[0], node.operands[1]);
  if (node.op == Op::kMul) scale_by(node.operands[1], node.operands[0]);
  // Masks and biases may come between a product and its scale.
  if (node.op == Op::kCast || node.op == Op::kWhere || node.op == Op::kAdd || OnlyMoves(node.op)) {
    for (const View& operand : node.operands) scale(operand, facts_[id].scale);
  }
  // A softmax is scaled too, by log2(e), in a kernel that uses exp2.
  if (node.op == Op::kSoftmax || node.op == Op::kLogsumexp) scale(node.operands[0], 1);
}

// Tensor cores truncate, so this is twice tf32's unit roundoff.
double Latitude::Tf32Error(const View& operand, const Rounding& rounding) const {
  return rounding.u == Rounding::Of(DType::kF32).u && !facts_[operand.node].narrow ? 0x1p-10 : 0;
}

double Latitude::Slack(NodeId id, const Rounding& rounding) const {
  const Node& node = graph_[id];
  if (node.op == Op::kAdd || node.op == Op::kSub) {
    // An accumulator may start from the other operand, which is then rounded once for each term.
    return rounding.u *
           std::max(facts_[node.operands[0].node].terms, facts_[node.operands[1].node].terms);
  }
  if (node.op == Op::kSum && IsMatrixProduct(graph_, node)) {
    // Triton's compiler turns this very pattern into a tf32 dot.
    const std::vector<View>& factors = graph_.Under(node.operands[0]).operands;
    return Tf32Error(factors[0], rounding) + Tf32Error(factors[1], rounding);
  }
  return 0;
}

OperandError Latitude::DotOperandError(NodeId dot, const View& operand,
                                       const Rounding& rounding) const {
  const double scale = facts_[dot].scale;
  if (scale == 0) return {.relative = Tf32Error(operand, rounding)};
  return {.relative = Tf32Error(operand, rounding) + rounding.w, .absolute = rounding.eta / scale};
}

}  // namespace kwitness
