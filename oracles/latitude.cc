#include "oracles/latitude.h"

#include <algorithm>
#include <cmath>

namespace kwitness {
namespace {

// The size that a chunk's running sum of log decays may reach, times its roundings.
constexpr double kChunkDecay = 1024;

bool OnlyMoves(Op op) { return op == Op::kCopy || op == Op::kGather || op == Op::kScatter; }

bool IsNumber(const Node& node) { return node.op == Op::kConstant && node.table.size() == 1; }

// At most 1, which also stands for any factor that is not a plain number.
double SizeOfFactor(const Node& factor, bool divides) {
  if (!IsNumber(factor)) return 1;
  const double size = std::fabs(AsDouble(factor.table.Get(0)));
  return std::min(1.0, divides ? 1 / size : size);
}

bool IsLinear(Op op) {
  return op == Op::kAdd || op == Op::kSub || op == Op::kMul || op == Op::kCast || OnlyMoves(op);
}

bool IsPointwise(Op op) { return IsElementwise(op) || OnlyMoves(op); }

bool Contracts(const Graph& graph, const Node& node) {
  return node.op == Op::kDot ||
         (node.op == Op::kSum && graph.Under(node.operands[0]).op == Op::kMul);
}

bool Repeats(const View& view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1 || view.strides[axis] == 0) return true;
  }
  return false;
}

// As in a[:, None] * b[None]: each factor is repeated along an axis of its own, other than
// `summed`. If `short_axes`, an axis of length 1 counts, or a shrunk outer product would stop being
// one.
bool IsOuterProduct(const Node& product, bool short_axes, int summed = -1) {
  if (product.op != Op::kMul) return false;
  const auto repeats = [&](size_t factor, int axis) {
    if (axis == summed) return false;
    if (product.shape[axis] == 1) return short_axes;
    return product.operands[factor].strides[axis] == 0 &&
           product.operands[1 - factor].strides[axis] != 0;
  };
  const int rank = product.operands[0].rank();
  for (int i = 0; i < rank; ++i) {
    for (int j = 0; j < rank; ++j) {
      if (i != j && repeats(0, i) && repeats(1, j)) return true;
    }
  }
  return false;
}

}  // namespace

Latitude::Latitude(const Graph& graph) : graph_(graph), facts_(graph.size()) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    LearnFromOperands(id);
    LearnRecurrence(id);
    LearnAttention(id);
  }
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

void Latitude::LearnRecurrence(NodeId id) {
  const Node& node = graph_[id];
  Facts& facts = facts_[id];
  const auto any = [&](bool Facts::*fact) {
    return std::ranges::any_of(node.operands, [&](const View& x) { return facts_[x.node].*fact; });
  };
  const bool keeps = node.op == Op::kCast || OnlyMoves(node.op);
  const bool multiplies = node.op == Op::kMul;
  const bool scales = keeps || (multiplies && std::ranges::any_of(node.operands, Repeats));
  const bool by_number =
      std::ranges::any_of(node.operands, [&](const View& x) { return IsNumber(graph_.Under(x)); });
  facts.outer = (IsOuterProduct(node, true) && !by_number) || (scales && any(&Facts::outer));
  facts.wide = IsOuterProduct(node, false) || (scales && any(&Facts::wide));
  facts.state =
      (node.op == Op::kAdd && any(&Facts::outer)) || (IsLinear(node.op) && any(&Facts::state));
  facts.power = node.op == Op::kExp || (keeps && any(&Facts::power));
  facts.sum = node.op == Op::kAdd || (keeps && any(&Facts::sum));
  facts.decayed = multiplies && any(&Facts::power) && any(&Facts::sum);
  for (size_t k = 0; multiplies && k < 2; ++k) {
    const Node& factor = graph_.Under(node.operands[k]);
    if (IsNumber(factor)) {
      facts.weight = AsDouble(factor.table.Get(0));
      break;
    }
    facts.weight = std::max(facts.weight, facts_[node.operands[k].node].weight);
  }
}

void Latitude::LearnAttention(NodeId id) {
  const Node& node = graph_[id];
  Facts& facts = facts_[id];
  const auto any = [&](bool Facts::*fact) {
    return std::ranges::any_of(node.operands, [&](const View& x) { return facts_[x.node].*fact; });
  };
  facts.score = Contracts(graph_, node) || (IsPointwise(node.op) && any(&Facts::score));
  facts.attention = (node.op == Op::kSoftmax && any(&Facts::score)) ||
                    ((node.op == Op::kCast || OnlyMoves(node.op)) && any(&Facts::attention));
}

void Latitude::TellOperands(NodeId id) {
  const Node& node = graph_[id];
  for (const View& operand : node.operands) {
    Facts& told = facts_[operand.node];
    told.contracted |= Contracts(graph_, node) || (IsLinear(node.op) && facts_[id].contracted);
    told.logit |= node.op == Op::kSoftmax || (IsPointwise(node.op) && facts_[id].logit);
  }
  const auto scale = [&](const View& operand, double by) {
    double& known = facts_[operand.node].scale;
    if (by > 0) known = known > 0 ? std::min(known, by) : by;
  };
  const auto scale_by = [&](const View& operand, const View& factor) {
    // A factor that the kernel computes from the product cannot be applied before it. But a
    // backward pass may use a saved, rounded result in the product's place, as attention's sum(dO *
    // O) does.
    if (graph_.InBackward(operand.node) || facts_[factor.node].fixed ||
        graph_.Under(factor).op == Op::kArgument) {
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
  if (node.op != Op::kSum) return 0;
  const View& terms = node.operands[0];
  const Node& product = graph_.Under(terms);
  // The programs of a backward pass each store their share of a weight's gradient.
  const double shares = graph_.InBackward(id) ? rounding.w : 0;
  if (product.op != Op::kMul || product.shape != terms.shape || !rounding.sums_may_be_dots) {
    return shares;
  }
  // Triton's compiler turns (a[:, :, None] * b[None]).sum(1) into a tf32 dot, and a chunked kernel
  // reads a state with one. So does attention, though its reference may take one query at a time.
  const View& a = product.operands[0];
  const View& b = product.operands[1];
  const double tf32 = Tf32Error(a, rounding) + Tf32Error(b, rounding);
  if (graph_.InBackward(id) || facts_[id].logit) return tf32 + rounding.w;
  const bool is_dot = IsOuterProduct(product, true, node.axis) || facts_[terms.node].state ||
                      facts_[a.node].attention || facts_[b.node].attention;
  return is_dot ? tf32 : 0;
}

std::array<double, 2> Latitude::TermSlack(NodeId id, const Rounding& rounding) const {
  const Node& node = graph_[id];
  if (node.op != Op::kAdd) return {};
  const auto slack = [&](const View& term, const View& other) {
    const Facts& facts = facts_[term.node];
    // b * m + (1 - b) * g may be computed as (m - g) * b + g, which rounds all of m and g.
    const double rest = facts_[other.node].weight;
    if (facts.weight > 0 && rest > 0 && std::fabs(facts.weight + rest - 1) < 0x1p-40) {
      return 2 * rounding.u / facts.weight;
    }
    // What is carried from step to step is not charged, or the slack would compound.
    if (facts.state || facts.decayed) return 0.0;
    const bool is_dot =
        facts.wide || (facts.outer && (facts_[id].contracted || graph_.InBackward(id)));
    if (is_dot && rounding.sums_may_be_dots) return 2 * Tf32Error(term, rounding);
    // A chunk's decays are differences of a running sum, and so lose what that sum rounds away.
    return facts_[other.node].decayed ? kChunkDecay * rounding.u : 0.0;
  };
  return {slack(node.operands[0], node.operands[1]), slack(node.operands[1], node.operands[0])};
}

bool Latitude::MayBeSplit(NodeId id) const {
  return graph_[id].op == Op::kDot && !facts_[id].contracted && !facts_[id].logit;
}

OperandError Latitude::DotOperandError(NodeId dot, const View& operand,
                                       const Rounding& rounding) const {
  const double scale = facts_[dot].scale;
  if (scale == 0) return {.relative = Tf32Error(operand, rounding)};
  return {.relative = Tf32Error(operand, rounding) + rounding.w, .absolute = rounding.eta / scale};
}

}  // namespace kwitness
