#include "oracles/judge/sample.h"

#include <algorithm>
#include <cmath>

#include "engine/core/hash.h"
#include "oracles/bounds/partial.h"

namespace kwitness::inline oracles {
namespace {

// In steps, for one result: the aim, and the most that may go into a single element.
constexpr double kSampleWork = 40e6;
constexpr double kMostSampleWork = 1e9;
// Enclose can hold about three nodes of this size.
constexpr int64_t kLargestPart = 9 << 19;
constexpr int64_t kMostAnchors = 4096;

std::vector<int64_t> ComputedPositions(const Tensor& actual) {
  std::vector<int64_t> positions;
  for (int64_t i = 0, count = actual.size(); i < count; ++i) {
    if (!IsBlank(actual, i)) positions.push_back(i);
  }
  return positions;
}

// About the steps that Enclose would take, or infinity if it would run out of memory.
double WorkToEnclose(const Graph& graph, const ViewPart& wanted) {
  constexpr double kPerElement = 8;
  const Parts parts = PartsBehind(graph, {&wanted, 1});
  double work = 0;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!parts[id]) continue;
    const int64_t size = parts[id]->size();
    if (size > kLargestPart) return HUGE_VAL;
    const double depth = graph[id].op == Op::kDot ? graph[id].operands[0].shape.back() : 0;
    work += static_cast<double>(size) * (kPerElement + depth);
  }
  return work;
}

class Sampler {
 public:
  Sampler(const Graph& graph, const View& result, std::optional<std::vector<int64_t>> computed)
      : graph_(graph), result_(result), computed_(std::move(computed)) {}

  // Empty for all that were computed.
  std::optional<std::vector<int64_t>> Choose() const {
    const double least = WorkToEnclose(graph_, {result_, AroundAnchors(1)});
    if (least > kMostSampleWork) return std::vector<int64_t>();
    // If one element needs nearly all of the reference, as a sum does, the others come free.
    const auto affordable = [&](const Part& part) {
      return WorkToEnclose(graph_, {result_, part}) <= least + std::max(kSampleWork, least / 2);
    };
    if (!computed_ && result_.size() <= kLargestPart && affordable(Part::Whole(result_.shape)))
      return std::nullopt;
    Part best = AroundAnchors(1);
    for (int64_t anchors = 4; anchors <= kMostAnchors; anchors *= 4) {
      Part larger = AroundAnchors(anchors);
      if (!affordable(larger)) break;
      best = std::move(larger);
    }
    std::vector<int64_t> positions = best.PositionsIn(View::Whole(0, result_.shape));
    std::erase_if(positions, [&](int64_t position) {
      return computed_ && !std::ranges::binary_search(*computed_, position);
    });
    return positions;
  }

 private:
  // The last element, the first, and others in between.
  Part AroundAnchors(int64_t anchors) const {
    const int64_t count = computed_ ? std::ssize(*computed_) : result_.size();
    std::vector<int64_t> positions;
    for (int64_t k = 0; k < anchors; ++k) {
      const int64_t rank = k == 0 ? count - 1 : k == 1 ? 0 : Mix(count, k) % count;
      positions.push_back(computed_ ? (*computed_)[rank] : rank);
    }
    return Part::Around(result_.shape, positions);
  }

  const Graph& graph_;
  const View& result_;
  std::optional<std::vector<int64_t>> computed_;  // Empty if all were.
};

}  // namespace

std::optional<ResultSample> TakeSample(Graph& graph, const Expected& expected, const Tensor& actual,
                                       bool partial) {
  if (actual.size() == 0) return std::nullopt;
  std::optional<std::vector<int64_t>> positions;
  if (partial) positions = ComputedPositions(actual);
  if (expected.view && (!positions || !positions->empty()))
    positions = Sampler(graph, *expected.view, std::move(positions)).Choose();
  if (!positions) return std::nullopt;

  const Shape shape = {std::ssize(*positions)};
  ResultSample sample = {*positions, ElementsAt(actual, *positions), {expected.type, shape}};
  if (expected.computed) sample.expected.computed = ElementsAt(*expected.computed, *positions);
  if (expected.view) {
    const auto bytes = std::as_bytes(std::span(*positions));
    graph.KeepIn(graph.Under(*expected.view).type);
    sample.expected.view =
        graph.Gather({*expected.view}, {DType::kI64, shape, {bytes.begin(), bytes.end()}});
  }
  return sample;
}

}  // namespace kwitness::inline oracles
