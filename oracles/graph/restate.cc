// RestateSoftmax: the spellings of softmax that are recognised in a graph.
#include <optional>

#include "oracles/graph/graph.h"

namespace kwitness::inline oracles {
namespace {

// The node under `view`, if it is an `op` and the view shows all of it as it is.
const Node* Plain(const Graph& graph, const View& view, Op op) {
  const Node& node = graph.Under(view);
  return node.op == op && SameElements(view, View::Whole(view.node, node.shape)) ? &node : nullptr;
}

// If `total` is `op` of each row of `rows`, broadcast back over that row: the rows' axis.
std::optional<int> AxisOfTotal(const Graph& graph, const View& total, Op op, const View& rows) {
  const Node& node = graph.Under(total);
  if (node.op != op || !SameElements(node.operands[0], rows)) return std::nullopt;
  const View spread = BroadcastTo(View::Whole(total.node, node.shape), rows.shape);
  return SameElements(total, spread) ? std::optional(node.axis) : std::nullopt;
}

// If `view` shows 1 / d: the same view of d.
std::optional<View> Inverted(const Graph& graph, View view) {
  const Node& node = graph.Under(view);
  if (node.op != Op::kDiv) return std::nullopt;
  const Node& numerator = graph.Under(node.operands[0]);
  const View& divisor = node.operands[1];
  if (numerator.op != Op::kConstant || numerator.table.size() != 1 ||
      AsDouble(numerator.table.Get(0)) != 1 ||
      !SameElements(divisor, View::Whole(divisor.node, divisor.shape))) {
    return std::nullopt;
  }
  view.node = divisor.node;
  return view;
}

// Softmax does not change when a row is shifted.
View Unshifted(const Graph& graph, const View& logits, int axis) {
  const Node* difference = Plain(graph, logits, Op::kSub);
  if (difference == nullptr) return logits;
  const View& shift = difference->operands[1];
  const bool constant_in_row = shift.shape[axis] == 1 || shift.strides[axis] == 0;
  return constant_in_row ? difference->operands[0] : logits;
}

bool RestateQuotient(Graph& graph, NodeId id, const View& powers, const View& total) {
  const Node* exp = Plain(graph, powers, Op::kExp);
  const std::optional<int> axis = AxisOfTotal(graph, total, Op::kSum, powers);
  if (exp == nullptr || !axis) return false;
  graph.Restate(id, Op::kSoftmax, {Unshifted(graph, exp->operands[0], *axis)}, *axis);
  return true;
}

void RestateProduct(Graph& graph, NodeId id) {
  for (size_t k = 0; k < 2; ++k) {
    const std::optional<View> total = Inverted(graph, graph[id].operands[1 - k]);
    if (total && RestateQuotient(graph, id, graph[id].operands[k], *total)) return;
  }
}

void RestatePower(Graph& graph, NodeId id) {
  const Node* difference = Plain(graph, graph[id].operands[0], Op::kSub);
  if (difference == nullptr) return;
  // Here the backward pass subtracts a saved logsumexp, which a kernel may have rounded.
  if (graph.InBackward(graph[id].operands[0].node)) return;
  const View& logits = difference->operands[0];
  if (const auto axis = AxisOfTotal(graph, difference->operands[1], Op::kLogsumexp, logits)) {
    graph.Restate(id, Op::kSoftmax, {logits}, *axis);
  }
}

}  // namespace

void RestateSoftmax(Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op == Op::kDiv) {
      RestateQuotient(graph, id, node.operands[0], node.operands[1]);
    } else if (node.op == Op::kMul) {
      RestateProduct(graph, id);
    } else if (node.op == Op::kExp) {
      RestatePower(graph, id);
    }
  }
}

}  // namespace kwitness::inline oracles
