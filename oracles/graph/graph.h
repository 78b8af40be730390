// A reference, for one input, as a list of primitive operations over the reals.
//
//   Graph graph;
//   const View x = graph.Argument(0, DType::kF16, {2, 8});
//   const View square = graph.Along(Op::kMean, graph.Apply(Op::kMul, {x, x}), 1);
//   const View y = graph.Apply(Op::kMul, {x, graph.Apply(Op::kRsqrt, {square})});
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/tensor.h"

namespace kwitness::inline oracles {

using NodeId = int32_t;

// A strided window on one node's values. Slicing, transposing and broadcasting cost no node.
struct View {
  NodeId node = 0;
  int64_t offset = 0;
  Shape shape;
  Shape strides;

  static View Whole(NodeId node, const Shape& shape);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return ElementCount(shape); }

  // Where the view's element number `flat` is among the node's values.
  int64_t PositionOf(int64_t flat) const;

  // Whether it reaches only positions from 0 to `count` - 1.
  bool FitsIn(int64_t count) const;
};

// Whether two views show the same values in the same places.
bool SameElements(const View& a, const View& b);

// These follow PyTorch's rules, and throw std::invalid_argument where it would raise.
Shape BroadcastShapes(const Shape& a, const Shape& b);
View BroadcastTo(View view, const Shape& shape);

View MoveAxisLast(View view, int axis);

// python/kwitness/reference/tape.py lists these in the same order.
enum class Op : uint8_t {
  kArgument,
  kConstant,
  kGather,
  kScatter,
  kDot,

  // Elementwise, with one operand.
  kCopy,
  kCast,  // A rounding to the node's type. To an integer type it truncates.
  kNeg,
  kAbs,
  kSquare,
  kSqrt,
  kRsqrt,
  kExp,
  kExp2,
  kExpm1,
  kExpMinusOne,  // As kExpm1, inside a function for which kernels write exp(x) - 1.
  kLog,
  kLog2,
  kLog1p,
  kLogOfOnePlus,  // As kLog1p, inside a function for which kernels write log(1 + x).
  kSigmoid,
  kTanh,
  kErf,
  kAsin,
  kAtan,
  kSin,
  kCos,
  kFloor,
  kCeil,
  kTrunc,
  kRound,
  kIsNan,
  kError,  // Zero, give or take as much as the operand may be off by.

  // With two.
  kAdd,
  kSub,
  kMul,
  kDiv,
  kPow,
  kMax,
  kMin,
  kLess,
  kLessEqual,
  kEqual,
  kGuard,   // The first operand, unknown unless the second is certainly true.
  kEither,  // The first operand, though a kernel may give the second or anything between them.

  // With three.
  kWhere,

  // Along an axis, which shrinks to one element.
  kSum,
  kAccumulate,  // A sum whose partial sums are stored, as by atomic adds.
  kMean,
  kAmax,
  kArgmax,
  kLogsumexp,

  // Along an axis, which keeps its length.
  kSoftmax,
  kSort,
  kCumsum,
  kCumprod,
  kCummax,
};

inline constexpr int kOpCount = static_cast<int>(Op::kCummax) + 1;

constexpr bool IsElementwise(Op op) { return op >= Op::kCopy && op <= Op::kWhere; }
constexpr bool IsAlongAxis(Op op) { return op >= Op::kSum; }
constexpr bool IsReduction(Op op) { return op >= Op::kSum && op <= Op::kLogsumexp; }
constexpr bool IsScan(Op op) { return op >= Op::kCumsum; }

// One operation. Its values are dense and row-major.
struct Node {
  Op op = Op::kConstant;
  // The type that the reference keeps the values in. It may widen the budget, but not the truth.
  DType type = DType::kF64;
  Shape shape;
  std::vector<View> operands;  // Of earlier nodes, already broadcast.

  int axis = 0;      // For the ops along an axis.
  int argument = 0;  // For kArgument: its place, as in Input::At.
  Tensor table;      // A constant's values, or a gather's i64 positions.
  View region;       // For kScatter: the positions that it overwrites.
  // For a constant that holds PyTorch's result of an op that has no rule: the op's name.
  std::string loose_op;
  // The node is the result of one op of the reference, so eager PyTorch would write it to memory,
  // rounded to `type`. The steps inside a fused op, such as silu or layer_norm, are not. A move or
  // a constant may be stored too, and may be the only node that rounds its values.
  bool stored = false;
};

// The builders throw std::invalid_argument on operands that do not fit.
class Graph {
 public:
  // The type of the nodes added from now on.
  void KeepIn(DType type) { type_ = type; }

  // The nodes added from now on belong to the backward pass.
  void BeginBackward() { backward_ = backward_.value_or(size()); }
  bool has_backward() const { return backward_.has_value(); }
  bool InBackward(NodeId id) const { return backward_ && id >= *backward_; }

  View Argument(int argument, DType type, const Shape& shape);
  View Constant(double value);
  View Constant(Tensor values, std::string loose_op = "");

  View Apply(Op op, std::vector<View> operands);
  View Along(Op op, View operand, int axis);
  // [..., M, K] times [..., K, N]; the leading axes broadcast.
  View Dot(View left, View right);

  // Picks from the elements of `sources`, laid end to end.
  View Gather(std::vector<View> sources, Tensor positions);
  // A copy of `base` with `values` written at the positions that `region` describes.
  View Scatter(View base, View region, View values);

  // Makes a node compute the same values in a way that has a tighter or fairer budget.
  void Restate(NodeId id, Op op, std::vector<View> operands, int axis = 0);

  void MarkStored(NodeId id) { nodes_.at(id).stored = true; }

  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  const std::vector<Node>& nodes() const { return nodes_; }
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  const Node& Under(const View& view) const { return nodes_[view.node]; }

  // Throws unless `view` lies within a node of this graph.
  void Check(const View& view) const;

 private:
  View Add(Node node);

  std::vector<Node> nodes_;
  DType type_ = DType::kF64;
  std::optional<NodeId> backward_;
};

// One result of a reference. At least one of `view` and `computed` is set.
struct Expected {
  DType type = DType::kF64;
  Shape shape;
  std::optional<View> view;  // Empty for integers that depend on no float.
  // What PyTorch got, in f64 or an integer type: the truth without `view`, else a cross-check.
  std::optional<Tensor> computed;
};

struct Reference {
  Graph graph;
  std::vector<std::optional<Expected>> returned;  // As in Results.
  std::vector<std::optional<Expected>> updated;
  // The reference branched or indexed on computed values. Unless all of these are certainly true,
  // rounding could have sent a kernel another way, and nothing is judged.
  std::vector<View> assumptions;
  std::vector<std::optional<Expected>> gradients;

  // Numbered as in Results::At.
  std::optional<Expected>& At(size_t result) {
    if (result < returned.size()) return returned[result];
    result -= returned.size();
    return result < updated.size() ? updated[result] : gradients.at(result - updated.size());
  }
};

// Finds softmax where a reference spells it out, so that its spelling does not loosen the budget.
// Turns each of these into one kSoftmax, where e = exp(x) or exp(x - anything constant in a row):
//
//   e / sum(e)        e * (1 / sum(e))        exp(x - logsumexp(x))
//
// Other spellings stay as they are, which is sound but may hide small errors.
void RestateSoftmax(Graph& graph);

}  // namespace kwitness::inline oracles
