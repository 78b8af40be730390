#include "oracles/bounds/enclose.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>

#include "engine/core/errors.h"
#include "oracles/bounds/precise.h"
#include "oracles/graph/graph.h"
#include "tests/oracles/scene.h"

namespace kwitness {
namespace {

constexpr int kRow = 5;

int Below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

std::vector<double> DrawRow() {
  std::vector<double> row(kRow);
  for (double& x : row)
    x = Below(4) == 0 ? Below(5) - 2 : std::ldexp(Below(2001) - 1000, -Below(14));
  return row;
}

// Every op but kError, whose value ignores its operand.
Op DrawOp() {
  const auto op =
      static_cast<Op>(static_cast<int>(Op::kDot) + Below(kOpCount - static_cast<int>(Op::kDot)));
  return op == Op::kError ? Op::kCopy : op;
}

View Build(Graph& graph, Op op, const View& a, const View& b) {
  if (op == Op::kDot) {
    return graph.Dot({a.node, 0, {1, kRow}, {0, 1}}, {b.node, 0, {kRow, 1}, {1, 0}});
  }
  if (IsAlongAxis(op)) return graph.Along(op, a, 0);
  if (op == Op::kWhere) return graph.Apply(op, {graph.Apply(Op::kLess, {a, b}), a, b});
  return op >= Op::kAdd ? graph.Apply(op, {a, b}) : graph.Apply(op, {a});
}

TEST(Enclose, EveryRuleCoversWhatItsOperandsMayBe) {
  EXPECT_TRUE(rc::check([] {
    for (int round = 0; round < 20; ++round) {
      const Op op = DrawOp();
      Scene scene;
      Scene kernel;
      std::vector<View> uncertain;
      std::vector<View> chosen;
      for (int k = 0; k < 2; ++k) {
        uncertain.push_back(scene.graph.Apply(Op::kCast, {scene.Given(DrawRow(), DType::kBF16)}));
        std::vector<double> values;
        for (const Estimate& x : scene.Estimates(uncertain[k])) {
          values.push_back(x.lo + (x.hi - x.lo) * (Below(3) * 0.499 + 0.001));
        }
        chosen.push_back(kernel.Given(values, DType::kF64));
      }
      const auto bounds = scene.Estimates(Build(scene.graph, op, uncertain[0], uncertain[1]));
      const auto outcomes = kernel.Estimates(Build(kernel.graph, op, chosen[0], chosen[1]));
      for (size_t i = 0; i < bounds.size(); ++i) {
        const double y = outcomes[i].value;
        RC_ASSERT(bounds[i].is_unknown() || (bounds[i].is_nan() && std::isnan(y)) ||
                  (bounds[i].lo <= y && y <= bounds[i].hi));
      }
    }
  }));
}

TEST(Enclose, Float64IsWithinItsOwnBudgetOfMultiprecision) {
  EXPECT_TRUE(rc::check([] {
    for (int round = 0; round < 10; ++round) {
      Scene scene;
      const View a = scene.Given(DrawRow(), DType::kF64);
      const View y = Build(scene.graph, DrawOp(), a, scene.Given(DrawRow(), DType::kF64));
      PreciseTruth precise(scene.graph, scene.input);
      const std::vector<Estimate> estimates = scene.Estimates(y);
      for (size_t i = 0; i < estimates.size(); ++i) {
        const Estimate x = estimates[i];
        const double truth = precise.At(y, i).value();
        RC_ASSERT(std::isnan(truth) == std::isnan(x.value));
        RC_ASSERT(!(x.lo <= x.hi) || (x.lo <= truth && truth <= x.hi));
      }
    }
  }));
}

TEST(Cursor, ReadsAnyViewInAnyPieces) {
  EXPECT_TRUE(rc::check([] {
    const Enclosure source(200);
    for (int64_t i = 0; i < source.size(); ++i) source.run().Set(i, Estimate::Exactly(i));
    View view{.offset = Below(10)};
    for (int rank = Below(5); rank > 0; --rank) {
      view.shape.push_back(1 + Below(4));
      view.strides.push_back(Below(2) == 0 ? Below(2) : Below(13));
    }
    Cursor cursor(source, view);
    for (int64_t done = 0; done < view.size();) {
      const kwitness::Run piece = cursor.Next(std::min<int64_t>(1 + Below(7), view.size() - done));
      for (int64_t i = 0; i < piece.size; ++i) RC_ASSERT(piece.hi[i] == view.PositionOf(done++));
    }
  }));
}

TEST(Enclose, AMaskedLogitGivesExactlyZero) {
  Scene scene;
  const View logits =
      scene.graph.Apply(Op::kAdd, {scene.Given({1, 2}), scene.Given({0, -kInfinity})});
  const std::vector<Estimate> p = scene.Estimates(scene.graph.Along(Op::kSoftmax, logits, 0));
  EXPECT_NEAR(p[0].lo, 1, 1e-5);
  EXPECT_EQ(p[1].hi, 0);
}

TEST(Enclose, ArgmaxOfExactTiesIsTheFirst) {
  Scene scene;
  const View x = scene.Given({1, 3, 3, 2});
  EXPECT_EQ(scene.Estimates(scene.graph.Along(Op::kArgmax, x, 0))[0].hi, 1);
  const View rounded = scene.graph.Apply(Op::kExp, {x});
  const Estimate either = scene.Estimates(scene.graph.Along(Op::kArgmax, rounded, 0))[0];
  EXPECT_EQ(std::pair(either.lo, either.hi), std::pair(1.0, 2.0));
}

TEST(Enclose, FillingATensorPieceByPieceTakesLinearWork) {
  Scene scene;
  constexpr int64_t kSteps = 1000;
  constexpr int64_t kWidth = 100;
  const View x = scene.Given({7});
  View out = BroadcastTo(scene.graph.Constant(0), {kSteps * kWidth});
  for (int64_t t = 0; t < kSteps; ++t)
    out = scene.graph.Scatter(out, {0, t * kWidth, {kWidth}, {1}}, x);
  EXPECT_LT(Enclose(scene.graph, scene.input, Rounding::Of(DType::kF32), {&out, 1}).work,
            2'000'000);
  EXPECT_EQ(scene.Estimates(out).back().value, 7);
  EXPECT_EQ(PreciseTruth(scene.graph, scene.input).At(out, 0), 7);
}

TEST(Enclose, RefusesWhatWouldNotFitInMemory) {
  Scene scene;
  const View wide = BroadcastTo(scene.Given({1}), {1 << 26});
  EXPECT_THROW(scene.Estimates(scene.graph.Apply(Op::kExp, {wide})), TooCostly);
}

TEST(PreciseTruth, KeepsWhatFloat64Cancels) {
  Scene scene;
  const View big = scene.Given({0x1p70});
  const View sum = scene.graph.Apply(Op::kAdd, {big, scene.Given({3})});
  const View y = scene.graph.Apply(Op::kSub, {sum, big});
  EXPECT_EQ(scene.Estimates(y)[0].value, 0);
  EXPECT_EQ(PreciseTruth(scene.graph, scene.input).At(y, 0), 3);
}

TEST(PreciseTruth, GivesUpWithAReason) {
  Scene scene;
  const View y = scene.graph.Along(Op::kSum, BroadcastTo(scene.Given({1}), {5'000'000}), 0);
  PreciseTruth precise(scene.graph, scene.input);
  EXPECT_EQ(precise.At(y, 0), std::nullopt);
  EXPECT_NE(precise.float64_reason(), "");
}

TEST(RestateSoftmax, FindsEachSpellingAndNothingElse) {
  Scene scene;
  Graph& graph = scene.graph;
  const View x = scene.Given(Tensor::Zeros(DType::kF32, {3, 3}));
  const View e = graph.Apply(Op::kExp, {graph.Apply(Op::kSub, {x, graph.Along(Op::kAmax, x, 1)})});
  const View total = graph.Along(Op::kSum, e, 1);
  const std::vector<View> spellings = {
      graph.Apply(Op::kDiv, {e, total}),
      graph.Apply(Op::kMul, {graph.Apply(Op::kDiv, {graph.Constant(1), total}), e}),
      graph.Apply(Op::kExp, {graph.Apply(Op::kSub, {x, graph.Along(Op::kLogsumexp, x, 1)})})};
  const View forgot_keepdim = graph.Apply(Op::kDiv, {e, View::Whole(total.node, {3})});
  const View other_axis = graph.Apply(Op::kDiv, {e, graph.Along(Op::kSum, e, 0)});
  RestateSoftmax(graph);
  for (const View& y : spellings) {
    EXPECT_EQ(graph.Under(y).op, Op::kSoftmax);
    EXPECT_EQ(graph.Under(y).operands[0].node, x.node);
  }
  EXPECT_EQ(graph.Under(forgot_keepdim).op, Op::kDiv);
  EXPECT_EQ(graph.Under(graph.Under(other_axis).operands[0]).op, Op::kSub);
}

}  // namespace
}  // namespace kwitness
