#include "oracles/graph/part.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

namespace kwitness::inline oracles {
namespace {

// Every sum of one term from each, which must be less than the extent.
Indices Sums(const Indices& a, const Indices& b) {
  if (a.is_all() || b.is_all() || a.size() * b.size() > 4 * a.extent()) return Indices(a.extent());
  std::vector<int64_t> sums;
  sums.reserve(a.size() * b.size());
  for (int64_t i = 0; i < a.size(); ++i) {
    for (int64_t j = 0; j < b.size(); ++j) sums.push_back(a[i] + b[j]);
  }
  return {a.extent(), std::move(sums)};
}

// How far some steps of `stride` go along each axis of a row-major array.
Part StepsIn(const Shape& shape, const Indices& steps, int64_t stride) {
  const Shape strides = RowMajorStrides(shape);
  for (size_t axis = 0; steps.is_all() && axis < shape.size(); ++axis) {
    if (strides[axis] != std::abs(stride) || shape[axis] != steps.extent()) continue;
    Part along = Part::Around(shape, std::vector<int64_t>{0});
    along.axes[axis] = steps;
    return along;
  }
  std::vector<int64_t> distances(steps.size());
  for (int64_t i = 0; i < steps.size(); ++i) {
    distances[i] = (stride < 0 ? steps[i] - (steps.extent() - 1) : steps[i]) * stride;
  }
  return Part::Around(shape, distances);
}

// A position is a sum of one term for each axis of the view. They are added as numbers whose digits
// are the node's indices, and a digit that may carry is taken to have any value.
Part PartUnder(const ViewPart& wanted, const Shape& shape) {
  const auto& [view, part] = wanted;
  if (SameElements(view, View::Whole(view.node, shape))) return part;
  std::vector<Part> terms;
  int64_t lowest = view.offset;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t stride = view.strides[axis];
    if (stride == 0 || view.shape[axis] == 1) continue;
    lowest += std::min<int64_t>(stride, 0) * (view.shape[axis] - 1);
    terms.push_back(StepsIn(shape, part.axes[axis], stride));
  }
  Part under = Part::Around(shape, {&lowest, 1});
  int64_t carry = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    Indices& digits = under.axes[axis];
    int64_t most = digits[0] + carry;
    for (const Part& term : terms) most += term.axes[axis][term.axes[axis].size() - 1];
    if (most >= shape[axis]) {
      digits = Indices(shape[axis]);
    } else {
      std::vector<int64_t> carries(carry + 1);
      std::iota(carries.begin(), carries.end(), 0);
      digits = Sums(digits, {shape[axis], std::move(carries)});
      for (const Part& term : terms) digits = Sums(digits, term.axes[axis]);
    }
    carry = most / shape[axis];
  }
  return under;
}

// The axes of a region from its longest stride to its shortest, if each stride steps over all that
// the shorter ones reach. A position then gives its index by division.
std::optional<std::vector<int>> NestedAxes(const View& region) {
  std::vector<int> axes;
  for (int axis = 0; axis < region.rank(); ++axis) {
    if (region.shape[axis] > 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, {}, [&](int axis) { return region.strides[axis]; });
  int64_t reach = 0;
  for (const int axis : axes) {
    if (region.strides[axis] <= reach) return std::nullopt;
    reach += (region.shape[axis] - 1) * region.strides[axis];
  }
  std::ranges::reverse(axes);
  return axes;
}

// Walks the region or the part, whichever is smaller.
void ForEachOverwrite(const Node& scatter, const Part& part, const auto& visit) {
  const View& region = scatter.region;
  const int64_t count = region.size();
  const std::optional<std::vector<int>> nested = NestedAxes(region);
  if (!nested || count <= part.size()) {
    for (int64_t flat = 0; flat < count; ++flat) {
      if (const auto element = part.Find(region.PositionOf(flat))) visit(*element, 1, flat);
    }
    return;
  }
  const Shape flat_strides = RowMajorStrides(region.shape);
  const std::vector<int64_t> positions = part.PositionsIn(View::Whole(0, scatter.shape));
  for (int64_t element = 0; element < std::ssize(positions); ++element) {
    int64_t rest = positions[element] - region.offset;
    int64_t flat = 0;
    for (const int axis : *nested) {
      const int64_t index =
          std::clamp<int64_t>(rest / region.strides[axis], 0, region.shape[axis] - 1);
      rest -= index * region.strides[axis];
      flat += index * flat_strides[axis];
    }
    if (rest == 0) visit(element, 1, flat);
  }
}

class Demand {
 public:
  explicit Demand(const Graph& graph) : graph_(graph), parts_(graph.size()) {}

  void Add(const ViewPart& wanted) {
    // An empty operand is still an operand, as of a sum with no terms.
    const Shape& shape = graph_.Under(wanted.view).shape;
    const Part more = wanted.part.size() == 0 ? Part::Whole(shape) : PartUnder(wanted, shape);
    std::optional<Part>& part = parts_[wanted.view.node];
    if (!part) part = more;
    for (size_t axis = 0; axis < shape.size(); ++axis) part->axes[axis].Add(more.axes[axis]);
  }

  Parts Trace() && {
    for (NodeId id = graph_.size(); id-- > 0;) {
      if (parts_[id]) AddOperandsOf(graph_[id], *parts_[id]);
    }
    return std::move(parts_);
  }

 private:
  void AddOperandsOf(const Node& node, Part& part) {
    if (IsAlongAxis(node.op)) part.axes[node.axis] = Indices(node.shape[node.axis]);
    const bool moves = node.op == Op::kGather || node.op == Op::kScatter;
    if (moves && part.is_whole() && node.op == Op::kScatter) {
      for (const View& operand : node.operands) Add({operand, Part::Whole(operand.shape)});
      return;
    }
    const size_t regular = !moves ? node.operands.size() : node.op == Op::kScatter ? 1 : 0;
    for (size_t k = 0; k < regular; ++k) Add({node.operands[k], OperandPart(node, part, k)});
    if (!moves) return;
    std::vector<std::vector<int64_t>> taken(node.operands.size());
    ForEachMove(node, part, [&](int64_t /*element*/, size_t operand, int64_t flat) {
      taken[operand].push_back(flat);
    });
    for (size_t k = 0; k < taken.size(); ++k) {
      const View& operand = node.operands[k];
      if (!taken[k].empty()) Add({operand, Part::Around(operand.shape, taken[k])});
    }
  }

  const Graph& graph_;
  Parts parts_;
};

}  // namespace

Indices::Indices(int64_t extent, std::vector<int64_t> chosen) : extent_(extent) {
  constexpr int64_t kSortCost = 64;  // Of one index, against that of one bit in a bitmap.
  if (std::ssize(chosen) * kSortCost < extent) {
    std::ranges::sort(chosen);
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  } else {
    std::vector<bool> has(extent);
    for (const int64_t index : chosen) has[index] = true;
    chosen.clear();
    for (int64_t index = 0; index < extent; ++index) {
      if (has[index]) chosen.push_back(index);
    }
  }
  if (std::ssize(chosen) < extent) chosen_.emplace(chosen.begin(), chosen.end());
}

std::optional<int64_t> Indices::RankOf(int64_t index) const {
  if (!chosen_) return index;
  const auto found = std::ranges::lower_bound(*chosen_, index);
  if (found == chosen_->end() || *found != index) return std::nullopt;
  return found - chosen_->begin();
}

void Indices::Add(const Indices& other) {
  if (!other.chosen_) chosen_.reset();
  if (!chosen_ || chosen_ == other.chosen_) return;
  std::vector<int64_t> both;
  std::ranges::set_union(*chosen_, *other.chosen_, std::back_inserter(both));
  chosen_ = std::move(both);
  if (size() == extent_) chosen_.reset();
}

Part Part::Whole(const Shape& shape) {
  Part whole;
  for (const int64_t extent : shape) whole.axes.emplace_back(extent);
  return whole;
}

Part Part::Around(const Shape& shape, std::span<const int64_t> positions) {
  const Shape strides = RowMajorStrides(shape);
  Part around;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<int64_t> indices(positions.size());
    std::ranges::transform(positions, indices.begin(), [&](int64_t position) {
      return position / strides[axis] % shape[axis];
    });
    around.axes.emplace_back(shape[axis], std::move(indices));
  }
  return around;
}

Shape Part::shape() const {
  Shape shape;
  for (const Indices& axis : axes) shape.push_back(axis.size());
  return shape;
}

bool Part::is_whole() const { return std::ranges::all_of(axes, &Indices::is_all); }

std::optional<int64_t> Part::Find(int64_t position) const {
  int64_t element = 0;
  int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const std::optional<int64_t> rank = axis->RankOf(position % axis->extent());
    if (!rank) return std::nullopt;
    element += *rank * stride;
    stride *= axis->size();
    position /= axis->extent();
  }
  return element;
}

std::vector<int64_t> Part::PositionsIn(const View& view) const {
  std::vector<int64_t> positions = {view.offset};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const Indices& indices = axes[axis];
    std::vector<int64_t> finer;
    finer.reserve(positions.size() * indices.size());
    for (const int64_t start : positions) {
      for (int64_t i = 0; i < indices.size(); ++i)
        finer.push_back(start + indices[i] * view.strides[axis]);
    }
    positions = std::move(finer);
  }
  return positions;
}

Parts PartsBehind(const Graph& graph, std::span<const ViewPart> wanted) {
  Demand demand(graph);
  for (const ViewPart& one : wanted) demand.Add(one);
  return std::move(demand).Trace();
}

Part OperandPart(const Node& node, const Part& part, size_t operand) {
  const View& view = node.operands[operand];
  Part needed = part;
  if (IsAlongAxis(node.op) || node.op == Op::kDot) {
    const size_t axis = node.op == Op::kDot ? view.rank() - 1 - operand : node.axis;
    needed.axes[axis] = Indices(view.shape[axis]);
  }
  return needed;
}

void ForEachMove(const Node& node, const Part& part,
                 const std::function<void(int64_t, size_t, int64_t)>& visit) {
  if (node.op == Op::kScatter) return ForEachOverwrite(node, part, visit);
  std::vector<int64_t> starts = {0};
  for (const View& source : node.operands) starts.push_back(starts.back() + source.size());
  int64_t element = 0;
  for (const int64_t position : part.PositionsIn(View::Whole(0, node.shape))) {
    const int64_t pick = std::get<int64_t>(node.table.Get(position));
    const auto start = std::ranges::upper_bound(starts, pick) - 1;
    visit(element++, start - starts.begin(), pick - *start);
  }
}

}  // namespace kwitness::inline oracles
