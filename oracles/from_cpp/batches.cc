// Makes a graph of a C++ reference's trace. Cells of the same op and depth cannot depend on each
// other, so they become one node, and the graph is about as small as a tensor program's.
#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>
#include <utility>

#include "engine/core/bytes.h"
#include "engine/core/errors.h"
#include "engine/core/sound_tensor.h"
#include "oracles/bounds/numbers.h"
#include "oracles/bounds/rounding.h"
#include "oracles/from_cpp/plan.h"
#include "oracles/front_ends.h"
#include "oracles/judge/judge.h"

namespace kwitness::trace {
namespace {

// The most operands in one node. Larger batches would only fall out of the cache.
constexpr size_t kMostInBatch = size_t{1} << 15;
constexpr NodeId kMostNodes = 1 << 17;
// This many constants get a node each, so that Latitude sees their values. The rest share a table.
constexpr size_t kMostLoneNumbers = 64;

// Depth, op, verb, and the length of a row or 0.
using Key = std::tuple<uint32_t, Op, Verb, size_t>;

// Where each cell's value is in the graph.
class Places {
 public:
  Places(const Plan& plan, Graph& graph)
      : plan_(plan), graph_(graph), cells_(plan.cells.size()), rows_(plan.rows.size()) {}

  void SetCell(CellId id, NodeId node, uint32_t position) { cells_[id] = {node, position}; }
  // These cells are the node's values, in order.
  void SetCells(std::span<const CellId> ids, NodeId node) {
    for (uint32_t position = 0; position < ids.size(); ++position)
      SetCell(ids[position], node, position);
  }

  // These rows' results are along the first axis of `results`.
  void SetRows(std::span<const uint32_t> ids, const View& results) {
    for (size_t i = 0; i < ids.size(); ++i) {
      rows_[ids[i]] = {results.node, static_cast<uint32_t>(i * results.strides[0])};
    }
  }

  // The cells as a matrix with `count` rows. That takes a gather unless they are evenly spaced.
  View Collect(std::span<const CellId> ids, int64_t count) {
    const int64_t length = std::ssize(ids) / count;
    if (ids.empty()) return Gathered(ids, {count, length});
    const Place first = PlaceOf(ids[0]);
    const auto step_to = [&](int64_t i) {
      return i < std::ssize(ids) ? int64_t{PlaceOf(ids[i]).position} - first.position : 0;
    };
    const int64_t down = step_to(length);
    const int64_t across = step_to(1);
    for (int64_t row = 0; row < count; ++row) {
      for (int64_t column = 0; column < length; ++column) {
        const Place place = PlaceOf(ids[row * length + column]);
        if (place.node != first.node ||
            place.position != first.position + row * down + column * across) {
          return Gathered(ids, {count, length});
        }
      }
    }
    return {first.node, first.position, {count, length}, {down, across}};
  }

 private:
  struct Place {
    NodeId node = 0;
    uint32_t position = 0;
  };

  Place PlaceOf(CellId id) const {
    const Cell& cell = plan_.cells[id];
    if (!IsAlongAxis(cell.op)) return cells_[id];
    return {rows_[cell.a].node, rows_[cell.a].position + cell.b};
  }

  View Gathered(std::span<const CellId> ids, const Shape& shape) {
    starts_.resize(graph_.size(), -1);
    std::vector<View> sources;
    int64_t total = 0;
    Tensor positions = Tensor::Zeros(DType::kI64, shape);
    for (size_t i = 0; i < ids.size(); ++i) {
      const Place place = PlaceOf(ids[i]);
      if (starts_[place.node] < 0) {
        sources.push_back(View::Whole(place.node, {ElementCount(graph_[place.node].shape)}));
        starts_[place.node] = std::exchange(total, total + sources.back().size());
      }
      const int64_t position = starts_[place.node] + place.position;
      std::memcpy(&positions.bytes[i * sizeof position], &position, sizeof position);
    }
    for (const View& source : sources) starts_[source.node] = -1;
    return graph_.Gather(std::move(sources), std::move(positions));
  }

  const Plan& plan_;
  Graph& graph_;
  std::vector<Place> cells_;
  std::vector<Place> rows_;
  std::vector<int64_t> starts_;  // By node: where it is among a gather's sources, or -1.
};

class Batcher {
 public:
  Batcher(const Plan& plan, const Input& input, DType real, Graph& graph)
      : plan_(plan), input_(input), real_(real), graph_(graph), places_(plan, graph) {
    graph_.KeepIn(real_);
  }

  Places& places() { return places_; }

  // Adds all that these cells depend on.
  void Add(std::vector<CellId> wanted) {
    std::vector<bool> cells(plan_.cells.size());
    std::vector<bool> rows(plan_.rows.size());
    Mark(std::move(wanted), cells, rows);
    std::map<Key, std::vector<uint32_t>> batches;
    std::vector<CellId> numbers;
    for (CellId id = 0; id < cells.size(); ++id) {
      const Cell& cell = plan_.cells[id];
      if (!cells[id] || IsAlongAxis(cell.op)) continue;
      if (cell.op == Op::kArgument) {
        places_.SetCell(id, ArgumentNode(cell.a, cell.b), cell.b);
      } else {
        (cell.op == Op::kConstant ? numbers : batches[{cell.depth, cell.op, cell.verb, 0}])
            .push_back(id);
      }
    }
    for (uint32_t id = 0; id < rows.size(); ++id) {
      const Row& row = plan_.rows[id];
      if (rows[id]) batches[{row.depth, row.op, Verb::kNumber, row.terms.size()}].push_back(id);
    }
    AddNumbers(numbers);
    for (const auto& [key, members] : batches) {
      const size_t length = std::get<3>(key);
      const size_t most = std::max<size_t>(kMostInBatch / std::max<size_t>(length, 1), 1);
      for (size_t first = 0; first < members.size(); first += most) {
        const auto batch =
            std::span(members).subspan(first, std::min(most, members.size() - first));
        length == 0 ? AddCells(batch) : AddRows(batch);
      }
      if (graph_.size() > kMostNodes) throw TooCostly("the reference takes too many steps");
    }
  }

 private:
  void Mark(std::vector<CellId> stack, std::vector<bool>& cells, std::vector<bool>& rows) const {
    while (!stack.empty()) {
      const CellId id = stack.back();
      stack.pop_back();
      const Cell& cell = plan_.cells[id];
      if (cells[id]) continue;
      cells[id] = true;
      if (cell.op == Op::kConstant || cell.op == Op::kArgument) continue;
      if (!IsAlongAxis(cell.op)) {
        stack.insert(stack.end(), {cell.a, cell.b});
      } else if (!rows[cell.a]) {
        rows[cell.a] = true;
        const Row& row = plan_.rows[cell.a];
        for (const CellId term : row.terms) {
          if (row.op == Op::kDot) stack.push_back(plan_.cells[term].b);
          stack.push_back(row.op == Op::kDot ? plan_.cells[term].a : term);
        }
      }
    }
  }

  NodeId ArgumentNode(uint32_t argument, uint32_t position) {
    if (argument >= input_.arguments.size()) throw MalformedBytes();
    const TensorArgument* tensor = input_.arguments[argument].tensor();
    if (tensor == nullptr || position >= tensor->values.size()) throw MalformedBytes();
    const auto [entry, added] = arguments_.try_emplace(argument);
    if (!added) return entry->second;
    const Tensor& values = tensor->values;
    return entry->second =
               graph_.Argument(static_cast<int>(argument), values.type, values.shape).node;
  }

  void AddNumbers(const std::vector<CellId>& ids) {
    std::vector<double> plain;
    std::vector<Estimate> wide;
    std::vector<CellId> plain_ids;
    std::vector<CellId> wide_ids;
    size_t lone = 0;
    for (const CellId id : ids) {
      const Estimate number = plan_.numbers[plan_.cells[id].a];
      if (!IsPlainNumber(number)) {
        wide.push_back(number);
        wide_ids.push_back(id);
      } else if (lone++ < kMostLoneNumbers) {
        places_.SetCell(id, graph_.Constant(number.value).node, 0);
      } else {
        plain.push_back(number.value);
        plain_ids.push_back(id);
      }
    }
    if (!wide.empty()) places_.SetCells(wide_ids, AddEstimates(graph_, wide).node);
    if (plain.empty()) return;
    places_.SetCells(
        plain_ids,
        graph_.Constant(Tensor::FromDoubles(DType::kF64, {std::ssize(plain)}, plain)).node);
  }

  // One operand of each of `count` rows of cells.
  View Operands(std::span<const CellId> ids, uint32_t Cell::*operand, int64_t count) {
    std::vector<CellId> operands(ids.size());
    std::ranges::transform(ids, operands.begin(),
                           [&](CellId id) { return plan_.cells[id].*operand; });
    return places_.Collect(operands, count);
  }

  View Products(std::span<const CellId> ids, int64_t count) {
    View left = Operands(ids, &Cell::a, count);
    View right = Operands(ids, &Cell::b, count);
    left.shape.insert(left.shape.begin() + 1, 1);
    left.strides.insert(left.strides.begin() + 1, 0);
    right.shape.push_back(1);
    right.strides.push_back(0);
    return graph_.Dot(std::move(left), std::move(right));
  }

  // Rounds ties away from zero: rint, after the smallest push outward.
  View RoundAway(const View& x) {
    graph_.KeepIn(DType::kI64);
    const View even = graph_.Apply(Op::kRound, {x});
    const View fraction = graph_.Apply(Op::kAbs, {graph_.Apply(Op::kSub, {x, even})});
    const View pushed = graph_.Apply(Op::kMul, {x, graph_.Constant(1 + 0x1p-52)});
    return graph_.Apply(Op::kWhere, {graph_.Apply(Op::kEqual, {fraction, graph_.Constant(0.5)}),
                                     graph_.Apply(Op::kRound, {pushed}), even});
  }

  View Elementwise(std::span<const CellId> ids) {
    const Cell& cell = plan_.cells[ids[0]];
    if (cell.op == Op::kDot) return Products(ids, std::ssize(ids));
    const auto flat = [&](uint32_t Cell::*operand) {
      const View row = Operands(ids, operand, 1);
      return View{row.node, row.offset, {row.shape[1]}, {row.strides[1]}};
    };
    std::vector<View> operands = {flat(&Cell::a)};
    if (cell.op >= Op::kAdd) operands.push_back(flat(&Cell::b));
    if (cell.verb == Verb::kRound) return RoundAway(operands[0]);
    if (cell.op == Op::kCast)
      graph_.KeepIn(cell.verb == Verb::kToHalf ? DType::kF16 : DType::kBF16);
    return graph_.Apply(cell.op, std::move(operands));
  }

  void AddCells(std::span<const CellId> ids) {
    const NodeId node = Elementwise(ids).node;
    graph_.MarkStored(node);
    places_.SetCells(ids, node);
    graph_.KeepIn(real_);
  }

  void AddRows(std::span<const uint32_t> ids) {
    std::vector<CellId> terms;
    for (const uint32_t id : ids) {
      terms.insert(terms.end(), plan_.rows[id].terms.begin(), plan_.rows[id].terms.end());
    }
    const Op op = plan_.rows[ids[0]].op;
    const int64_t count = std::ssize(ids);
    const View results = op == Op::kDot ? Products(terms, count)
                                        : graph_.Along(op, places_.Collect(terms, count), 1);
    graph_.MarkStored(results.node);
    places_.SetRows(ids, results);
  }

  const Plan& plan_;
  const Input& input_;
  const DType real_;
  Graph& graph_;
  Places places_;
  std::map<uint32_t, NodeId> arguments_;
};

std::optional<Expected> ExpectedOf(const std::optional<Result>& result, DType type,
                                   Places& places) {
  if (!result) return std::nullopt;
  Expected expected{.type = type, .shape = result->shape, .computed = result->integers};
  if (const std::optional<Tensor>& integers = result->integers) {
    if (!IsSound(*integers) || integers->shape != result->shape) throw MalformedBytes();
    return expected;
  }
  if (!IsSound(result->shape) || ElementCount(result->shape) != std::ssize(result->steps)) {
    throw MalformedBytes();
  }
  View view = places.Collect(result->steps, 1);
  const int64_t step = view.strides[1];
  view.shape = result->shape;
  view.strides = RowMajorStrides(result->shape);
  for (int64_t& stride : view.strides) stride *= step;
  expected.view = std::move(view);
  return expected;
}

Reference Build(const Contract& contract, const Input& input, const Trace& trace, Setting setting) {
  if (trace.returned.size() > contract.outputs.size() ||
      std::ssize(trace.updated) >
          std::ranges::count(contract.parameters, true, &Parameter::inout)) {
    throw MalformedBytes();
  }
  const Plan plan = MakePlan(trace, setting);
  std::vector<CellId> wanted = trace.held;
  std::ranges::copy(trace.failed, std::back_inserter(wanted));
  for (const auto* results : {&trace.returned, &trace.updated}) {
    for (const std::optional<Result>& result : *results) {
      if (result) std::ranges::copy(result->steps, std::back_inserter(wanted));
    }
  }
  Reference reference;
  Graph& graph = reference.graph;
  Batcher batcher(plan, input, setting.real, graph);
  batcher.Add(std::move(wanted));
  Places& places = batcher.places();
  if (!trace.held.empty()) reference.assumptions.push_back(places.Collect(trace.held, 1));
  if (!trace.failed.empty()) {
    reference.assumptions.push_back(
        graph.Apply(Op::kEqual, {places.Collect(trace.failed, 1), graph.Constant(0)}));
  }
  for (size_t i = 0; i < trace.returned.size(); ++i) {
    const DType type = ResolveType(contract.outputs.at(i).type, input.types);
    reference.returned.push_back(ExpectedOf(trace.returned[i], type, places));
  }
  for (size_t i = 0; i < trace.updated.size(); ++i) {
    const DType type = ResolveType(UpdatedParameter(contract, i).type, input.types);
    reference.updated.push_back(ExpectedOf(trace.updated[i], type, places));
  }
  return reference;
}

}  // namespace
}  // namespace kwitness::trace

namespace kwitness::inline oracles {

Reference ReadTrace(const Contract& contract, const Input& input, const Results& results,
                    std::span<const std::byte> recording, bool ran_dot) {
  const Rounding rounding = Rounding::OfCall(input, results);
  const DType real = rounding.u < Rounding::Of(DType::kF32).u ? DType::kF64 : DType::kF32;
  try {
    return trace::Build(contract, input, FromBytes<trace::Trace>(recording),
                        {ran_dot, rounding.w > rounding.u, real});
  } catch (const MalformedBytes&) {
    throw Unsupported("the reference's trace cannot be read; does it write outside its tensors?");
  }
}

}  // namespace kwitness::inline oracles
