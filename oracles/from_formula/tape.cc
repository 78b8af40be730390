#include "oracles/from_formula/tape.h"

#include <algorithm>
#include <utility>

#include "engine/core/errors.h"
#include "oracles/bounds/enclose.h"
#include "oracles/bounds/numbers.h"

namespace kwitness::expr {
namespace {

constexpr uint64_t kMaxWork = uint64_t{1} << 28;
constexpr uint64_t kWorkPerNode = 500;

thread_local Tape* current = nullptr;

Tensor I64Tensor(const Integers& values, Shape shape) {
  const auto bytes = std::as_bytes(std::span(values));
  return {DType::kI64, std::move(shape), {bytes.begin(), bytes.end()}};
}

bool SameStep(const Node& a, const Node& b) {
  return a.op == b.op && a.type == b.type && a.axis == b.axis && a.argument == b.argument &&
         a.shape == b.shape && std::ranges::equal(a.operands, b.operands, SameElements) &&
         a.table == b.table;
}

}  // namespace

Tape::Tape(Reference& reference, const Input& input, bool has_ties, DType default_float)
    : reference_(reference),
      graph_(reference.graph),
      input_(input),
      first_(graph_.size()),
      has_ties_(has_ties),
      default_float_(default_float) {
  current = this;
}

Tape::~Tape() { current = nullptr; }

Tape& Tape::Current() { return *current; }

bool Tape::IsSampled() { return current != nullptr && current->input_.sampled; }

Array Tape::Argument(int argument) {
  const Tensor& values = input_.arguments[argument].tensor()->values;
  if (!IsFloat(values.type)) return ExactArray(values);
  return {graph_.Argument(argument, values.type, values.shape), values.type};
}

View Tape::Lower(const Array& x, DType type) {
  graph_.KeepIn(type);
  View view = x.view;
  if (x.number) {
    view.node = IsPlainNumber(*x.number) ? Intern(graph_.Constant(x.number->value)).node
                                         : AddEstimates(graph_, {&*x.number, 1}).node;
  } else if (x.is_exact()) {
    view.node = Intern(graph_.Constant(I64Tensor(*x.integers, {std::ssize(*x.integers)}))).node;
  }
  return view;
}

std::vector<View> Tape::LowerAll(const Arrays& arrays, DType type) {
  std::vector<View> views;
  views.reserve(arrays.size());
  for (const Array& x : arrays) views.push_back(Lower(x, type));
  return views;
}

View Tape::Apply(Op op, const Arrays& operands, DType type) {
  return Intern(graph_.Apply(op, LowerAll(operands, type)));
}

View Tape::Along(Op op, const Array& x, int axis, DType type) {
  return Intern(graph_.Along(op, Lower(x, type), axis));
}

View Tape::Dot(const Array& left, const Array& right, DType type) {
  const std::vector<View> views = LowerAll({left, right}, type);
  return Intern(graph_.Dot(views[0], views[1]));
}

View Tape::Gather(const Arrays& sources, const Array& positions, DType type) {
  return Intern(graph_.Gather(LowerAll(sources, type), ToTensor(positions)));
}

// A repeated step stays in the graph, where nothing depends on it.
View Tape::Intern(View added) {
  const Node& node = graph_.Under(added);
  CheckedSize(node.shape, /*held=*/false);
  Spend(kWorkPerNode + node.table.size());
  for (NodeId id = first_; id < added.node; ++id) {
    if (SameStep(graph_[id], node)) added.node = id;
  }
  return added;
}

void Tape::MarkStored(const Array& x) {
  // Where the types differ, the step has only widened values, or has given integers.
  if (!x.is_exact() && !x.number && Under(x).type == x.type) graph_.MarkStored(x.view.node);
}

std::vector<double> Tape::Truth(const Array& x) {
  const View view = Lower(x, x.type);
  const Enclosed enclosed = Enclose(graph_, input_, Rounding::Of(DType::kF32), {&view, 1});
  work_ += enclosed.work;
  CheckedSize(view.shape);
  return enclosed.Truths(view);
}

void Tape::Assume(const Array& condition) {
  reference_.assumptions.push_back(Lower(condition, DType::kBool));
}

void Tape::Spend(uint64_t work) {
  work_ += work;
  if (work_ > kMaxWork) throw TooCostly("the reference takes too many steps");
}

Array ExactArray(const Tensor& tensor) {
  Integers values(tensor.size());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = std::get<int64_t>(tensor.Get(i));
  return {std::move(values), tensor.shape, tensor.type};
}

Tensor ToTensor(const Array& exact) { return I64Tensor(exact.Values(), exact.shape()); }

}  // namespace kwitness::expr
