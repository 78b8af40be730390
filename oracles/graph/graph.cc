#include "oracles/graph/graph.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace kwitness::inline oracles {
namespace {

[[noreturn]] void FailToBroadcast(const Shape& a, const Shape& b) {
  throw std::invalid_argument("shapes " + ToText(a) + " and " + ToText(b) + " do not broadcast");
}

void Require(bool condition, const char* complaint) {
  if (!condition) throw std::invalid_argument(complaint);
}

size_t ArityOf(Op op) {
  if (op == Op::kWhere) return 3;
  return op >= Op::kAdd ? 2 : 1;
}

Shape WithMatrix(Shape batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

bool IsFilled(const Tensor& tensor) {
  return static_cast<int64_t>(tensor.bytes.size()) ==
         ElementCount(tensor.shape) * SizeOf(tensor.type);
}

}  // namespace

View View::Whole(NodeId node, const Shape& shape) {
  return {node, 0, shape, RowMajorStrides(shape)};
}

int64_t View::PositionOf(int64_t flat) const {
  int64_t position = offset;
  for (int axis = rank(); axis-- > 0;) {
    position += flat % shape[axis] * strides[axis];
    flat /= shape[axis];
  }
  return position;
}

bool View::FitsIn(int64_t count) const {
  if (strides.size() != shape.size()) return false;
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; })) return false;
  if (size() == 0) return true;
  int64_t first = offset;
  int64_t last = offset;
  for (int axis = 0; axis < rank(); ++axis) {
    (strides[axis] < 0 ? first : last) += (shape[axis] - 1) * strides[axis];
  }
  return first >= 0 && last < count;
}

bool SameElements(const View& a, const View& b) {
  if (a.node != b.node || a.offset != b.offset || a.shape != b.shape) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

Shape BroadcastShapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return BroadcastShapes(b, a);
  Shape shape = a;
  for (size_t axis = 0; axis < b.size(); ++axis) {
    int64_t& extent = shape[a.size() - b.size() + axis];
    if (extent == 1) extent = b[axis];
    if (b[axis] != 1 && b[axis] != extent) FailToBroadcast(a, b);
  }
  return shape;
}

View BroadcastTo(View view, const Shape& shape) {
  if (view.shape == shape) return view;
  if (BroadcastShapes(view.shape, shape) != shape) FailToBroadcast(view.shape, shape);
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 1) view.strides[axis] = 0;
  }
  view.strides.insert(view.strides.begin(), shape.size() - view.shape.size(), 0);
  view.shape = shape;
  return view;
}

View MoveAxisLast(View view, int axis) {
  for (Shape* list : {&view.shape, &view.strides}) {
    std::rotate(list->begin() + axis, list->begin() + axis + 1, list->end());
  }
  return view;
}

View Graph::Argument(int argument, DType type, const Shape& shape) {
  View view = Add({.op = Op::kArgument, .shape = shape, .argument = argument});
  nodes_.back().type = type;
  return view;
}

View Graph::Constant(double value) {
  return Constant(Tensor::FromDoubles(DType::kF64, {}, {&value, 1}));
}

View Graph::Constant(Tensor values, std::string loose_op) {
  Require(IsFilled(values), "a constant's values do not fill its shape");
  Node node{.op = Op::kConstant, .shape = values.shape, .loose_op = std::move(loose_op)};
  node.table = std::move(values);
  return Add(std::move(node));
}

View Graph::Apply(Op op, std::vector<View> operands) {
  Require(IsElementwise(op) && operands.size() == ArityOf(op), "wrong number of operands");
  Shape shape;
  for (const View& operand : operands) shape = BroadcastShapes(shape, operand.shape);
  for (View& operand : operands) operand = BroadcastTo(std::move(operand), shape);
  // Intervals forget that both factors are off in the same way.
  if (op == Op::kMul && SameElements(operands[0], operands[1])) {
    op = Op::kSquare;
    operands.pop_back();
  }
  return Add({.op = op, .shape = std::move(shape), .operands = std::move(operands)});
}

View Graph::Along(Op op, View operand, int axis) {
  Require(IsAlongAxis(op) && axis >= 0 && axis < operand.rank(), "no such axis");
  Shape shape = operand.shape;
  if (IsReduction(op)) shape[axis] = 1;
  return Add({.op = op, .shape = std::move(shape), .operands = {std::move(operand)}, .axis = axis});
}

View Graph::Dot(View left, View right) {
  Require(left.rank() >= 2 && right.rank() >= 2, "a product needs matrices");
  const int64_t rows = left.shape[left.rank() - 2];
  const int64_t depth = left.shape.back();
  const int64_t columns = right.shape.back();
  Require(right.shape[right.rank() - 2] == depth, "the matrices' inner sizes differ");
  const Shape batch = BroadcastShapes({left.shape.begin(), left.shape.end() - 2},
                                      {right.shape.begin(), right.shape.end() - 2});
  return Add({.op = Op::kDot,
              .shape = WithMatrix(batch, rows, columns),
              .operands = {BroadcastTo(std::move(left), WithMatrix(batch, rows, depth)),
                           BroadcastTo(std::move(right), WithMatrix(batch, depth, columns))}});
}

View Graph::Gather(std::vector<View> sources, Tensor positions) {
  Require(positions.type == DType::kI64 && IsFilled(positions), "positions must be i64");
  int64_t count = 0;
  for (const View& source : sources) count += source.size();
  for (size_t at = 0; at < positions.bytes.size(); at += sizeof(int64_t)) {
    int64_t position = 0;
    std::memcpy(&position, &positions.bytes[at], sizeof position);
    Require(position >= 0 && position < count, "a gather reaches outside its sources");
  }
  Node node{.op = Op::kGather, .shape = positions.shape, .operands = std::move(sources)};
  node.table = std::move(positions);
  return Add(std::move(node));
}

View Graph::Scatter(View base, View region, View values) {
  Require(region.FitsIn(base.size()), "a scatter reaches outside its base");
  Node node{.op = Op::kScatter, .shape = base.shape};
  node.operands = {std::move(base), BroadcastTo(std::move(values), region.shape)};
  node.region = std::move(region);
  return Add(std::move(node));
}

void Graph::Restate(NodeId id, Op op, std::vector<View> operands, int axis) {
  Node& node = nodes_[id];
  node.op = op;
  node.operands = std::move(operands);
  node.axis = axis;
}

void Graph::Check(const View& view) const {
  Require(view.node >= 0 && view.node < size() && view.FitsIn(ElementCount(Under(view).shape)),
          "a view reaches outside its node");
}

View Graph::Add(Node node) {
  for (const View& operand : node.operands) Check(operand);
  node.type = type_;
  nodes_.push_back(std::move(node));
  return View::Whole(size() - 1, nodes_.back().shape);
}

}  // namespace kwitness::inline oracles
