// Walks back from one element, depth first, and remembers each element that it computes. The stack
// is explicit, because a recurrence makes chains of many thousands of nodes.

#include "oracles/bounds/precise.h"

#include <boost/multiprecision/cpp_bin_float.hpp>
#include <unordered_map>
#include <vector>

#include "oracles/bounds/precise_functions.h"

namespace kwitness::inline oracles {
namespace {

using Real = boost::multiprecision::cpp_bin_float_50;
using Functions = PreciseFunctions<Real>;

// In units of a look-up and a multiplication, about 0.25 microseconds.
constexpr int64_t kMaxCost = 4'000'000;
constexpr int64_t kCostToRemember = 4;
constexpr int64_t kCostOfElementary = 100;

struct Element {
  NodeId node;
  int64_t position;

  static Element Of(const View& view, int64_t flat) { return {view.node, view.PositionOf(flat)}; }
  uint64_t key() const { return static_cast<uint64_t>(node) << 40 | position; }
};

bool IsElementary(Op op) {
  return (op >= Op::kSqrt && op <= Op::kCos) || op == Op::kPow || op == Op::kLogsumexp ||
         op == Op::kSoftmax;
}

template <typename Table>
auto Find(const Table& table, Op op) {
  return std::ranges::find(table, op, &Table::value_type::op)->apply;
}

// The elements of `view` along `axis` that pass through `index`.
void AppendLine(const View& view, Shape index, int axis, std::vector<Element>& elements) {
  index[axis] = 0;
  int64_t position = view.offset;
  for (int k = 0; k < view.rank(); ++k) position += index[k] * view.strides[k];
  for (int64_t i = 0; i < view.shape[axis]; ++i) {
    elements.push_back({view.node, position + i * view.strides[axis]});
  }
}

}  // namespace

class PreciseTruth::Evaluator {
 public:
  Evaluator(const Graph& graph, const Input& input) : graph_(graph), input_(input) {}

  std::optional<double> At(Element wanted) {
    for (std::vector<Element> stack = {wanted}; !stack.empty();) {
      if (cost_ > kMaxCost) {
        reason = "the reference is too large to evaluate in multiprecision";
        return std::nullopt;
      }
      const Element element = stack.back();
      if (known_.contains(element.key())) {
        stack.pop_back();
        continue;
      }
      std::vector<Real> operands;
      const size_t depth = stack.size();
      for (const Element& source : SourcesOf(element)) {
        const auto found = known_.find(source.key());
        found == known_.end() ? stack.push_back(source) : operands.push_back(found->second);
        ++cost_;
      }
      if (stack.size() == depth) Compute(element, std::move(operands));
    }
    return known_.at(wanted.key()).convert_to<double>();
  }

  std::string reason;

 private:
  std::vector<Element> SourcesOf(Element element) {
    const Node& node = graph_[element.node];
    std::vector<Element> sources;
    if (IsElementwise(node.op)) {
      for (const View& view : node.operands) sources.push_back(Element::Of(view, element.position));
    } else if (IsAlongAxis(node.op)) {
      AppendLine(node.operands[0], Unflatten(element.position, node.shape), node.axis, sources);
    } else if (node.op == Op::kDot) {
      const Shape index = Unflatten(element.position, node.shape);
      const int rank = node.operands[0].rank();
      AppendLine(node.operands[0], index, rank - 1, sources);
      AppendLine(node.operands[1], index, rank - 2, sources);
    } else if (node.op == Op::kGather) {
      int64_t flat = std::get<int64_t>(node.table.Get(element.position));
      auto view = node.operands.begin();
      for (; flat >= view->size(); ++view) flat -= view->size();
      sources.push_back(Element::Of(*view, flat));
    } else if (node.op == Op::kScatter) {
      const auto& written = WrittenBy(element.node);
      const auto found = written.find(element.position);
      sources.push_back(found == written.end() ? Element::Of(node.operands[0], element.position)
                                               : Element::Of(node.operands[1], found->second));
    }
    return sources;
  }

  // For a scatter: which of its values lands at each position.
  const std::unordered_map<int64_t, int64_t>& WrittenBy(NodeId id) {
    const auto [entry, added] = written_.try_emplace(id);
    if (added) {
      const View& region = graph_[id].region;
      const int64_t count = region.size();
      cost_ += count;
      for (int64_t i = 0; i < count && cost_ <= kMaxCost; ++i)
        entry->second[region.PositionOf(i)] = i;
    }
    return entry->second;
  }

  void Compute(Element element, std::vector<Real> operands) {
    const Node& node = graph_[element.node];
    if (IsElementary(node.op)) cost_ += kCostOfElementary * static_cast<int64_t>(operands.size());
    if (!IsAlongAxis(node.op)) return Remember(element, ValueOf(node, element.position, operands));
    std::vector<Element> line;
    AppendLine(View::Whole(element.node, node.shape), Unflatten(element.position, node.shape),
               node.axis, line);
    const std::vector<Real> row = Find(Functions::kAlongAxis, node.op)(std::move(operands));
    for (size_t i = 0; i < line.size(); ++i) Remember(line[i], row[i]);
  }

  Real ValueOf(const Node& node, int64_t position, const std::vector<Real>& operands) {
    if (node.op == Op::kCast && !IsFloat(node.type)) return Functions::Trunc(operands[0]);
    if (IsElementwise(node.op)) return Find(Functions::kElementwise, node.op)(operands);
    if (node.op == Op::kArgument) {
      return AsDouble(input_.At(node.argument).tensor()->values.Get(position));
    }
    if (node.op == Op::kConstant) {
      if (!node.loose_op.empty()) reason = node.loose_op + " has no multiprecision form";
      return AsDouble(node.table.Get(position));
    }
    if (node.op != Op::kDot) return operands[0];
    const size_t depth = operands.size() / 2;
    Real sum = 0;
    for (size_t k = 0; k < depth; ++k) sum += operands[k] * operands[depth + k];
    return sum;
  }

  void Remember(Element element, const Real& value) {
    known_.emplace(element.key(), value);
    cost_ += kCostToRemember;
  }

  const Graph& graph_;
  const Input& input_;
  std::unordered_map<uint64_t, Real> known_;
  std::unordered_map<NodeId, std::unordered_map<int64_t, int64_t>> written_;
  int64_t cost_ = 0;
};

PreciseTruth::PreciseTruth(const Graph& graph, const Input& input)
    : evaluator_(std::make_unique<Evaluator>(graph, input)) {}

PreciseTruth::~PreciseTruth() = default;

std::optional<double> PreciseTruth::At(const View& view, int64_t flat) {
  return evaluator_->At(Element::Of(view, flat));
}

const std::string& PreciseTruth::float64_reason() const { return evaluator_->reason; }

}  // namespace kwitness::inline oracles
