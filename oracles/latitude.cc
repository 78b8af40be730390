#include "oracles/latitude.h"

#include <algorithm>
#include <cmath>

namespace kwitness {
namespace {

// Tensor cores truncate, so this is twice tf32's unit roundoff.
constexpr double kTf32Error = 0x1p-10;

bool OnlyMoves(Op op) { return op == Op::kCopy || op == Op::kGather || op == Op::kScatter; }

double TermsOf(const Graph& graph, const Node& node, const std::vector<double>& terms) {
  if (node.op == Op::kDot) return 1 + node.operands[0].shape.back();
  if (node.op == Op::kSum || node.op == Op::kCumsum) return 1 + node.operands[0].shape[node.axis];
  double most = 1;
  if (node.op == Op::kAdd || node.op == Op::kSub || node.op == Op::kCast || OnlyMoves(node.op)) {
    for (const View& operand : node.operands) {
      // Only the first addition: a chain of them is charged link by link.
      const Op op = graph.Under(operand).op;
      if (op != Op::kAdd && op != Op::kSub) most = std::max(most, terms[operand.node]);
    }
  }
  return most;
}

bool IsShort(const Node& node, const std::vector<bool>& is_short) {
  if (node.op == Op::kArgument) return IsFloat(node.type) && SizeOf(node.type) == 2;
  if (node.op == Op::kConstant) return node.table.size() == 1 && AsDouble(node.table.Get(0)) == 0;
  return OnlyMoves(node.op) &&
         std::ranges::all_of(node.operands, [&](const View& view) { return is_short[view.node]; });
}

// At most 1, which also stands for any factor that is not a plain number.
double SizeOfFactor(const Node& factor, bool divides) {
  if (factor.op != Op::kConstant || factor.table.size() != 1) return 1;
  const double size = std::fabs(AsDouble(factor.table.Get(0)));
  return std::min(1.0, divides ? 1 / size : size);
}

}  // namespace

Latitude::Latitude(const Graph& graph)
    : terms_(graph.size()), scale_(graph.size()), short_(graph.size()) {
  std::vector<bool> fixed(graph.size());  // Computed from constants alone.
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    terms_[id] = TermsOf(graph, node, terms_);
    short_[id] = IsShort(node, short_);
    fixed[id] = node.op != Op::kArgument &&
                std::ranges::all_of(node.operands, [&](const View& x) { return fixed[x.node]; });
  }
  for (NodeId id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    const auto scale = [&](const View& view, double by) {
      double& known = scale_[view.node];
      if (by > 0) known = known > 0 ? std::min(known, by) : by;
    };
    if (node.op == Op::kMul || node.op == Op::kDiv) {
      for (size_t k = 0; k < (node.op == Op::kMul ? 2 : 1); ++k) {
        const View& factor = node.operands[1 - k];
        if (!fixed[factor.node] && graph.Under(factor).op != Op::kArgument) continue;
        scale(node.operands[k], SizeOfFactor(graph.Under(factor), node.op == Op::kDiv));
      }
    } else if (node.op == Op::kCast || node.op == Op::kWhere || node.op == Op::kAdd ||
               OnlyMoves(node.op)) {
      // Masks and biases may come between a product and its scale.
      for (const View& operand : node.operands) scale(operand, scale_[id]);
    }
  }
}

OperandError Latitude::DotOperandError(NodeId dot, const View& operand,
                                       const Rounding& rounding) const {
  OperandError error;
  if (rounding.u == Rounding::Of(DType::kF32).u && !short_[operand.node]) {
    error.relative = kTf32Error;
  }
  if (scale_[dot] > 0) {
    error.relative += rounding.w;
    error.absolute = rounding.eta / scale_[dot];
  }
  return error;
}

}  // namespace kwitness
