#include "oracles/bounds/enclose.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "engine/core/errors.h"
#include "engine/core/hash.h"
#include "oracles/bounds/latitude.h"
#include "oracles/bounds/partial.h"
#include "oracles/bounds/rules/rule.h"

namespace kwitness::inline oracles {
namespace {

constexpr int64_t kMaxLiveElements = int64_t{3} << 22;  // 300 MB.
constexpr uint64_t kMaxWork = uint64_t{1} << 31;
constexpr int64_t kPiece = 512;  // A piece of each operand and of the result fit in the L1 cache.
constexpr uint64_t kWorkPerNode = 400;
constexpr uint64_t kWorkPerPerturbation = 6;
constexpr int64_t kSparseGather = 8;  // Finding one element costs as much as copying so many.
constexpr int kMostOperands = 3;      // Of a step that is not a gather.
constexpr int kNonFiniteExponent = 0x7ff;

// Biased, as in a double.
struct Exponents {
  int least = kNonFiniteExponent;  // Among the values that are not zero.
  int most = 0;                    // Among the values and the ends.
};

[[gnu::flatten]] KWITNESS_VECTORIZED Exponents Survey(Run run) {
  const auto exponent = [](double x) {
    return static_cast<int>(std::bit_cast<uint64_t>(x) >> 52) & kNonFiniteExponent;
  };
  int least = kNonFiniteExponent;
  int most = 0;
  for (int64_t i = 0; i < run.size; ++i) {
    const int own = exponent(run.value[i]);
    least = std::min(least, (own - 1) & kNonFiniteExponent);
    most = std::max(most, std::max(own, std::max(exponent(run.lo[i]), exponent(run.hi[i]))));
  }
  return {least, most};
}

// The edges are where squares, or the values themselves, leave f16's and f32's ranges.
int BucketOf(int biased_exponent) {
  constexpr std::array kEdges = {-149, -126, -63, -24, -14, -7, 0, 4, 8, 16, 32, 64, 128, 1024};
  return std::ranges::upper_bound(kEdges, biased_exponent - 1023) - kEdges.begin();
}

// The largest finite magnitude in the float tensors, and at least 1.
double LargestFloat(std::span<const Argument> arguments) {
  double largest = 1;
  for (const Argument& argument : arguments) {
    const TensorArgument* tensor = argument.tensor();
    if (tensor == nullptr || !IsFloat(tensor->values.type)) continue;
    for (const double x : tensor->values.ToDoubles()) largest = Greater(largest, FiniteSize(x));
  }
  return largest;
}

// In another grouping of a chain, a product of two factors may underflow before a third scales it
// up, and that may happen to every term of a sum. This is how much larger the loss then becomes.
double UnderflowGain(const Input& input) {
  int64_t longest = 1;
  for (const Argument& argument : input.arguments) {
    const TensorArgument* tensor = argument.tensor();
    if (tensor == nullptr || !IsFloat(tensor->values.type)) continue;
    for (const int64_t size : tensor->values.shape) longest = std::max(longest, size);
  }
  return LargestFloat(input.arguments) * static_cast<double>(longest);
}

class Evaluator {
 public:
  Evaluator(const Graph& graph, const MeasuredInput& input, const Rounding& rounding,
            std::span<const View> wanted, Perturbation* perturbation)
      : graph_(graph),
        input_(input),
        rounding_(rounding),
        latitude_(graph, wanted),
        perturbation_(perturbation),
        last_use_(graph.size(), -1) {
    result_.nodes.resize(graph.size() + kMostOperands);
    for (const View& view : wanted) last_use_[view.node] = graph_.size();
    if (!input.input.sampled || perturbation != nullptr) return;
    std::vector<ViewPart> whole;
    for (const View& view : wanted) {
      const Shape& shape = graph.Under(view).shape;
      whole.push_back({View::Whole(view.node, shape), Part::Whole(shape)});
    }
    parts_ = PartsBehind(graph, whole);
  }

  Enclosed Evaluate() && {
    for (NodeId id = graph_.size(); id-- > 0;) {
      if (last_use_[id] < 0) continue;
      for (const View& operand : graph_[id].operands) {
        last_use_[operand.node] = std::max(last_use_[operand.node], id);
      }
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (last_use_[id] >= 0) Visit(id);
    }
    return std::move(result_);
  }

 private:
  void Visit(NodeId id) {
    const Node& node = graph_[id];
    Spend(kWorkPerNode);
    if (IsWhole(id)) {
      Hold(ElementCount(node.shape));
      result_.nodes[id] =
          node.op == Op::kScatter ? Scatter(id) : Surveyed(node, Perturbed(id, Compute(id, node)));
    } else if (parts_[id]) {
      Hold(parts_[id]->size());
      result_.nodes[id] = Surveyed(node, ComputePart(id, *parts_[id]));
    }
    for (const View& operand : node.operands) {
      if (last_use_[operand.node] != id) continue;
      live_ -= Of(operand).size();
      Of(operand) = {};
    }
  }

  void Hold(int64_t elements) {
    live_ += elements;
    if (live_ > kMaxLiveElements) throw TooCostly("the reference needs too much memory");
  }

  // Whether all of the node is computed, from all of its operands' nodes.
  bool IsWhole(NodeId id) const {
    const auto is_held = [this](NodeId node) { return parts_[node] && parts_[node]->is_whole(); };
    return parts_.empty() ||
           (is_held(id) && std::ranges::all_of(graph_[id].operands, is_held, &View::node));
  }

  // A part is computed as a small node would be, from copies of what it needs of each operand. It
  // keeps the latitude of the whole node, so its intervals are the same.
  Enclosure ComputePart(NodeId id, const Part& part) {
    const Node& node = graph_[id];
    Spend(part.size() * 4);
    if (node.op == Op::kGather || node.op == Op::kScatter)
      return MovePart(graph_, id, parts_, result_.nodes);
    Node small = {.op = node.op, .type = node.type, .shape = part.shape(), .axis = node.axis};
    if (node.operands.empty()) {
      const std::vector<int64_t> positions = part.PositionsIn(View::Whole(id, node.shape));
      if (node.op == Op::kArgument) {
        const Tensor& values = input_.input.At(node.argument).tensor()->values;
        return EncloseArgument(ElementsAt(values, positions), rounding_);
      }
      small.table = ElementsAt(node.table, positions);
    }
    for (const View& view : node.operands) {
      const ViewPart needed = {view, OperandPart(node, part, small.operands.size())};
      if (needed.part.is_whole() && parts_[view.node]->is_whole()) {
        small.operands.push_back(view);
        continue;
      }
      if (needed.part.size() > kMaxLiveElements)
        throw TooCostly("the reference needs too much memory");
      const auto spare = static_cast<NodeId>(graph_.size() + small.operands.size());
      result_.nodes[spare] = ReadPart(needed, *parts_[view.node], Of(view));
      small.operands.push_back(View::Whole(spare, needed.part.shape()));
    }
    return Compute(id, small);
  }

  Enclosure Perturbed(NodeId id, Enclosure out) {
    if (perturbation_ == nullptr) return out;
    Spend(out.size() * kWorkPerPerturbation);
    perturbation_->OfStep(id, out.run());
    out.whole = false;
    return out;
  }

  Enclosure Compute(NodeId id, const Node& node) {
    Rounding rounding = latitude_.RoundingAt(id, rounding_);
    // A kernel may apply the upstream gradient last, to what has already underflowed.
    if (graph_.InBackward(id)) rounding.eta *= input_.upstream_size;
    if (node.op == Op::kArgument) {
      return EncloseArgument(input_.input.At(node.argument).tensor()->values, rounding_);
    }
    if (node.op == Op::kConstant) return EncloseConstant(node.table, rounding);
    if (node.op == Op::kGather) return Gather(node);
    if (node.op == Op::kDot) return Dot(id, node, rounding);
    rounding.eta *= UnderflowGainAt(id);

    const bool truncates = node.op == Op::kCast && !IsFloat(node.type);
    const Rule& rule = RuleFor(truncates ? Op::kTrunc : node.op);
    const Step step{rounding, latitude_.Slack(id, rounding), latitude_.TermSlack(id, rounding),
                    graph_.has_backward(), latitude_.IsResult(id)};
    Spend(node.operands[0].size() * rule.cost);
    // Only for a decision: elsewhere a kernel may compute (q - zero) * scale as two products.
    for (const View& operand : node.operands) {
      if (rule.whole == Whole::kAlways && Of(operand).whole) KeepWhole(Of(operand).run());
    }
    Enclosure out = IsElementwise(node.op) ? Elementwise(node, rule, step) : Rows(node, rule, step);
    if (node.op == Op::kCast) AllowOverflow(node.type, out.run());
    out.whole = rule.whole == Whole::kAlways ||
                (rule.whole == Whole::kIfOperandsAre && All(node, &Enclosure::whole));
    return out;
  }

  Enclosure Elementwise(const Node& node, const Rule& rule, const Step& step) {
    Enclosure out(ElementCount(node.shape));
    std::vector<Cursor> cursors;
    cursors.reserve(node.operands.size());
    for (const View& operand : node.operands) cursors.emplace_back(Of(operand), operand);
    const bool finite = All(node, &Enclosure::finite);
    for (int64_t first = 0; first < out.size(); first += kPiece) {
      const Run piece = out.run().Slice(first, std::min(kPiece, out.size() - first));
      std::array<Run, 3> operands;
      for (size_t k = 0; k < cursors.size(); ++k) operands[k] = cursors[k].Next(piece.size);
      rule.apply(operands.data(), piece, step);
      if (rule.settles || (finite && Survey(piece).most != kNonFiniteExponent)) continue;
      for (int64_t i = 0; i < piece.size; ++i) {
        SpecialOperands special;
        for (size_t k = 0; k < cursors.size(); ++k) special.Include(operands[k][i]);
        piece.Set(i, special.Settle(piece[i]));
      }
    }
    return out;
  }

  Enclosure Rows(const Node& node, const Rule& rule, const Step& step) {
    const View& operand = node.operands[0];
    Enclosure out(ElementCount(node.shape));
    Enclosure result(node.shape[node.axis]);
    Cursor from(Of(operand), MoveAxisLast(operand, node.axis));
    Cursor to(out, MoveAxisLast(View::Whole(0, node.shape), node.axis));
    for (int64_t done = 0; done < out.size(); done += result.size()) {
      const Run row = from.Next(operand.shape[node.axis]);
      rule.apply(&row, result.run(), step);
      if (!rule.settles &&
          (!Of(operand).finite || Survey(result.run()).most == kNonFiniteExponent)) {
        SettleRow(row, result.run(), IsScan(node.op));
      }
      to.Write(result.run());
    }
    return out;
  }

  static void SettleRow(Run row, Run out, bool scan) {
    SpecialOperands special;
    for (int64_t i = 0; i < row.size && !scan; ++i) special.Include(row[i]);
    for (int64_t i = 0; i < out.size; ++i) {
      if (scan) special.Include(row[i]);
      out.Set(i, special.Settle(out[i]));
    }
  }

  double UnderflowGainAt(NodeId id) {
    if (!rounding_.regroups || !latitude_.ExtendsChain(id)) return 1;
    if (!input_.underflow_gain) input_.underflow_gain = UnderflowGain(input_.input);
    return *input_.underflow_gain;
  }

  Enclosure Dot(NodeId id, const Node& node, const Rounding& rounding) {
    Rounding of_result = rounding;
    of_result.w = latitude_.RoundingAt(id, rounding_.WithoutTf32()).w;
    of_result.eta *= UnderflowGainAt(id);
    Enclosure out(ElementCount(node.shape));
    Spend(out.size() * node.operands[0].shape.back());
    std::vector<Cursor> cursors;
    std::array<Matrix, 2> matrices;
    for (size_t k = 0; k < 2; ++k) {
      const View& view = node.operands[k];
      cursors.emplace_back(Of(view), view);
      matrices[k] = {.rows = view.shape[view.rank() - 2],
                     .columns = view.shape.back(),
                     .error = latitude_.DotOperandError(id, graph_[id].operands[k], rounding),
                     .finite = Of(view).finite};
      Spend(view.size() * 4);
    }
    const int64_t size = matrices[0].rows * matrices[1].columns;
    std::array<Enclosure, 2> copies;
    for (int64_t first = 0; first < out.size(); first += size) {
      for (size_t k = 0; k < 2; ++k) {
        const int64_t count = matrices[k].rows * matrices[k].columns;
        if (perturbation_ == nullptr) {
          matrices[k].elements = cursors[k].Next(count);
          continue;
        }
        copies[k] = Enclosure(count);
        cursors[k].Read(matrices[k].elements = copies[k].run());
        perturbation_->OfFactor(id, node.operands[k].node, matrices[k].elements);
      }
      EncloseProduct(matrices[0], matrices[1], out.run().Slice(first, size), of_result);
    }
    return out;
  }

  Enclosure Gather(const Node& node) {
    int64_t count = 0;
    for (const View& source : node.operands) count += source.size();
    if (count > kSparseGather * ElementCount(node.shape)) return GatherFew(node);
    if (live_ + count > kMaxLiveElements) throw TooCostly("the reference needs too much memory");
    Spend(count * 2);
    const Enclosure sources(count);
    count = 0;
    for (const View& source : node.operands) {
      Cursor(Of(source), source).Read(sources.run().Slice(count, source.size()));
      count += source.size();
    }
    Enclosure out(ElementCount(node.shape));
    const Run from = sources.run();
    const Run to = out.run();
    for (int64_t i = 0; i < to.size; ++i) {
      int64_t position = 0;
      std::memcpy(&position, &node.table.bytes[i * sizeof position], sizeof position);
      to.Set(i, from[position]);
    }
    out.whole = All(node, &Enclosure::whole);
    return out;
  }

  // Without a copy of the sources, or a loop that picks from a tensor would take quadratic time.
  Enclosure GatherFew(const Node& node) {
    std::vector<int64_t> starts = {0};
    for (const View& source : node.operands) starts.push_back(starts.back() + source.size());
    Enclosure out(ElementCount(node.shape));
    Spend((out.size() + starts.size()) * kSparseGather);
    for (int64_t i = 0; i < out.size(); ++i) {
      const int64_t position = std::get<int64_t>(node.table.Get(i));
      const auto start = std::ranges::upper_bound(starts, position) - 1;
      const View& source = node.operands[start - starts.begin()];
      out.run().Set(i, Of(source).run()[source.PositionOf(position - *start)]);
    }
    out.whole = All(node, &Enclosure::whole);
    return out;
  }

  // Takes over the base where it can, or a loop that fills a tensor would take quadratic time.
  Enclosure Scatter(NodeId id) {
    const Node& node = graph_[id];
    const View& base = node.operands[0];
    const View& values = node.operands[1];
    const bool finite = All(node, &Enclosure::finite);
    const bool whole = All(node, &Enclosure::whole);
    Enclosure out;
    if (last_use_[base.node] == id && values.node != base.node && base.size() == Of(base).size() &&
        SameElements(base, View::Whole(base.node, base.shape))) {
      out = std::exchange(Of(base), {});
      live_ -= out.size();
    } else {
      Spend(base.size() * 2);
      out = Enclosure(base.size());
      Cursor(Of(base), base).Read(out.run());
    }
    Spend(values.size() * 2);
    Cursor(out, node.region).Write(Cursor(Of(values), values).Next(values.size()));
    out.finite = finite;
    out.whole = whole;
    return out;
  }

  Enclosure Surveyed(const Node& node, Enclosure out) {
    Spend(out.size() * 2);
    const Exponents exponents = Survey(out.run());
    out.finite = exponents.most != kNonFiniteExponent;
    if (node.op == Op::kConstant) return out;
    const uint64_t key = Mix(Hash("exponents"), static_cast<uint64_t>(node.op));
    result_.features.push_back(Mix(key, BucketOf(exponents.most)));
    result_.features.push_back(Mix(~key, BucketOf(exponents.least)));
    return out;
  }

  Enclosure& Of(const View& view) { return result_.nodes[view.node]; }

  bool All(const Node& node, bool Enclosure::*flag) {
    return std::ranges::all_of(node.operands, [&](const View& view) { return Of(view).*flag; });
  }

  void Spend(uint64_t work) {
    result_.work += work;
    if (result_.work > kMaxWork) throw TooCostly("the reference takes too long to bound");
  }

  const Graph& graph_;
  const MeasuredInput& input_;
  const Rounding rounding_;
  const Latitude latitude_;
  Perturbation* perturbation_;
  std::vector<NodeId> last_use_;  // -1 for a node that nothing wanted depends on.
  Parts parts_;                   // Only for a sampled input.
  int64_t live_ = 0;
  Enclosed result_;
};

}  // namespace

std::vector<double> Enclosed::Truths(const View& view) const {
  Cursor cursor(nodes[view.node], view);
  const Run run = cursor.Next(view.size());
  return {run.value, run.value + run.size};
}

MeasuredInput::MeasuredInput(const Input& input)
    : input(input), upstream_size(LargestFloat(input.upstream)) {}

Enclosed Enclose(const Graph& graph, const MeasuredInput& input, const Rounding& rounding,
                 std::span<const View> wanted, Perturbation* perturbation) {
  return Evaluator(graph, input, rounding, wanted, perturbation).Evaluate();
}

}  // namespace kwitness::inline oracles
