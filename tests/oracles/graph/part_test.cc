#include "oracles/graph/part.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "oracles/judge/sample.h"
#include "tests/oracles/scene.h"

namespace kwitness {
namespace {

Tensor Picks(const std::vector<int64_t>& picks, Shape shape) {
  const auto bytes = std::as_bytes(std::span(picks));
  return {DType::kI64, std::move(shape), {bytes.begin(), bytes.end()}};
}

// A graph of every kind of node, joined by views that slice, reverse, overlap and regroup.
class Tangle {
 public:
  explicit Tangle(uint32_t seed) : random_(seed) {
    for (int k = 0; k < 2; ++k) {
      std::vector<double> values(120);
      for (double& x : values) x = static_cast<double>(Below(33) - 16) / 8;
      scene.Given(Tensor::FromDoubles(DType::kBF16, {4, 5, 6}, values));
    }
    scene.graph.KeepIn(DType::kF32);
    for (int step = 0; step < 8; ++step) last = AddNode();
  }

  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Scene scene;
  View last;

 private:
  View AnyView(const Shape& shape) {
    const NodeId node = scene.graph.size() - 1 - Below(std::min(scene.graph.size(), 3));
    const int64_t size = ElementCount(scene.graph[node].shape);
    const Shape natural = RowMajorStrides(scene.graph[node].shape);
    View view = {node, 0, shape, shape};
    do {
      view.offset = Below(2) * Below(size);
      for (int64_t& stride : view.strides)
        stride = Below(3) > 0 ? natural[Below(std::ssize(natural))] : Below(9) - 2;
    } while (!view.FitsIn(size));
    return view;
  }

  View AddNode() {
    Graph& graph = scene.graph;
    const Shape shape = {1 + Below(4), 1 + Below(4), 1 + Below(5)};
    switch (Below(6)) {
      case 0:
        return graph.Apply(Below(2) == 0 ? Op::kMul : Op::kSub, {AnyView(shape), AnyView(shape)});
      case 1:
        return graph.Along(Op::kSum, AnyView(shape), Below(3));
      case 2:
        return graph.Along(Below(2) == 0 ? Op::kSoftmax : Op::kCumsum, AnyView(shape), Below(3));
      case 3:
        return graph.Dot(AnyView(shape), AnyView({shape[0], shape[2], 3}));
      case 4: {
        std::vector<int64_t> picks(24);
        for (int64_t& pick : picks) pick = Below(2 * ElementCount(shape));
        return graph.Gather({AnyView(shape), AnyView(shape)}, Picks(picks, {2, 3, 4}));
      }
      default:
        return graph.Scatter(AnyView({3, 4, 5}), {0, Below(8), {2, 3}, {1, 10}}, AnyView({2, 3}));
    }
  }

  std::mt19937 random_;
};

TEST(Part, HasTheEstimatesOfTheWhole) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    Tangle tangle(seed);
    Scene& scene = tangle.scene;
    const int64_t size = tangle.last.size();
    const View some =
        scene.graph.Gather({tangle.last}, Picks({tangle.Below(size), tangle.Below(size)}, {2}));
    const std::vector<Estimate> whole = scene.Estimates(some);
    scene.input.sampled = true;
    const std::vector<Estimate> part = scene.Estimates(some);
    for (size_t i = 0; i < whole.size(); ++i) {
      // A product may add its terms in another order.
      const double slack = 1e-6 * (whole[i].hi - whole[i].lo) + 1e-12;
      ASSERT_NEAR(part[i].value, whole[i].value, slack) << seed;
      ASSERT_NEAR(part[i].lo, whole[i].lo, slack) << seed;
      ASSERT_NEAR(part[i].hi, whole[i].hi, slack) << seed;
    }
  }
}

// softmax(x @ x.T) @ x, whose scores could never be held.
View Attend(Scene& scene, int64_t length) {
  std::vector<double> values(length);
  std::iota(values.begin(), values.end(), 0);
  for (double& x : values) x /= static_cast<double>(length);
  const View x = scene.Given(Tensor::FromDoubles(DType::kF32, {length, 1}, values));
  const View scores = scene.graph.Dot(x, {x.node, 0, {1, length}, {1, 1}});
  return scene.graph.Dot(scene.graph.Along(Op::kSoftmax, scores, 1), x);
}

TEST(Part, OfAnAttentionIsOneRowOfItsScores) {
  Scene scene;
  const View y = Attend(scene, 100'000);
  const ViewPart row = {y, {{Indices(100'000, {7}), Indices(1)}}};
  const Parts parts = PartsBehind(scene.graph, {&row, 1});
  EXPECT_EQ(parts[1]->shape(), Shape({1, 100'000}));
  EXPECT_EQ(parts[1]->axes[0][0], 7);
}

TEST(Part, LetsTheJudgeNameAWrongElementAmongThoseComputed) {
  constexpr int64_t kLength = 100'000;
  Scene scene;
  scene.input.sampled = true;
  scene.Returns(Attend(scene, kLength));
  Tensor y = Tensor::Zeros(DType::kF32, {kLength, 1});
  std::ranges::fill(y.bytes, kBlank);
  const auto judged = [&] {
    return Judge(scene.contract, scene.input, scene.reference, {.returned = {y}},
                 Precision::kFloat64, {.partial = true});
  };
  EXPECT_EQ(judged().judged, 0);
  y.Set(0, 0.5);  // The first row's weights are equal.
  EXPECT_EQ(judged().judged, 1);
  EXPECT_FALSE(judged().finding);
  y.Set(70'000, 0.3);
  EXPECT_EQ(judged().finding.value().index, Shape({70'000, 0}));
}

}  // namespace
}  // namespace kwitness
