#include "engine/core/trace.h"

#include <gtest/gtest.h>

#include <bit>

#include "engine/core/bytes.h"
#include "engine/core/errors.h"
#include "oracles/front_ends.h"
#include "tests/oracles/scene.h"

namespace kwitness::trace {
namespace {

using enum Verb;

// A reference of one f16 vector, whose elements are the first steps.
class TraceTest : public ::testing::Test, public Scene {
 protected:
  static constexpr StepId kLength = 12;

  TraceTest() {
    std::vector<double> values;
    values.reserve(kLength);
    for (StepId i = 0; i < kLength; ++i) values.push_back(1 + Step(kElement, 0, i));
    Given(values, DType::kF16);
    contract.outputs.push_back({.type = {DType::kF16}});
  }

  StepId Step(Verb verb, uint32_t a, uint32_t b) {
    trace.words.insert(trace.words.end(), {static_cast<uint32_t>(verb), a, b});
    return trace.size() - 1;
  }

  StepId Literal(double value) {
    const auto bits = std::bit_cast<uint64_t>(value);
    return Step(kNumber, static_cast<uint32_t>(bits), bits >> 32);
  }

  // start + term(0) + term(1) + ..., with every partial sum.
  std::vector<StepId> Loop(StepId start, const std::function<StepId(StepId)>& term) {
    std::vector<StepId> sums;
    sums.reserve(kLength);
    for (StepId i = 0; i < kLength; ++i) sums.push_back(start = Step(kAdd, start, term(i)));
    return sums;
  }

  std::vector<Estimate> Return(const std::vector<StepId>& steps, bool ran_dot = false) {
    trace.returned = {Result{{std::ssize(steps)}, steps}};
    reference = ReadTrace(contract, input, {}, ToBytes(trace), ran_dot);
    return Estimates(*reference.returned[0]->view);
  }

  int Count(Op op) const {
    int count = 0;
    for (NodeId id = 0; id < graph.size(); ++id) count += graph[id].op == op ? 1 : 0;
    return count;
  }

  Trace trace;
};

StepId Itself(StepId i) { return i; }

TEST_F(TraceTest, ALoopIsOneSumAndItsBiasIsApart) {
  const StepId total = Loop(Literal(0), [&](StepId i) { return Step(kNeg, i, i); }).back();
  const Estimate result = Return({Step(kAdd, total, Literal(78))})[0];
  EXPECT_EQ(Count(Op::kSum), 1);
  EXPECT_EQ(Count(Op::kAdd), 1);
  EXPECT_EQ(result.value, 0);
  EXPECT_NEAR(result.hi, 78 * 0x1p-11, 1e-3);
}

TEST_F(TraceTest, NestedLoopsAreOneSum) {
  const StepId total =
      Loop(Literal(0), [&](StepId) { return Loop(Literal(0), Itself).back(); }).back();
  EXPECT_EQ(Return({total})[0].value, 78 * kLength);
  EXPECT_EQ(Count(Op::kSum), 1);
}

TEST_F(TraceTest, ProductsAreADotIfAKernelRanOne) {
  const StepId total = Loop(Literal(0), [&](StepId i) { return Step(kMul, i, 1); }).back();
  EXPECT_EQ(Return({total}, true)[0].value, 156);
  EXPECT_EQ(Count(Op::kDot), 1);
  EXPECT_EQ(Count(Op::kSum), 0);
  EXPECT_EQ(Return({total}, false)[0].value, 156);
  EXPECT_EQ(Count(Op::kDot), 0);
}

TEST_F(TraceTest, UsedPartialSumsAreAScan) {
  std::vector<StepId> shifted;
  shifted.reserve(kLength);
  StepId sum = Literal(0);
  for (StepId i = 0; i < kLength; ++i) shifted.push_back(Step(kAdd, sum = Step(kAdd, sum, i), 0));
  const std::vector<Estimate> results = Return(shifted);
  for (StepId i = 0; i < kLength; ++i) EXPECT_EQ(results[i].value, (i + 1) * (i + 2) / 2 + 1);
  EXPECT_EQ(Count(Op::kCumsum), 1);
}

TEST_F(TraceTest, ARecurrenceIsNoScan) {
  StepId mean = Literal(0);
  for (StepId i = 0; i < kLength; ++i)
    mean = Step(kAdd, mean, Step(kDiv, Step(kSub, i, mean), Literal(i + 1)));
  EXPECT_DOUBLE_EQ(Return({mean})[0].value, 6.5);
}

TEST_F(TraceTest, PowersOverTheirSumAreASoftmax) {
  const auto power = [&](StepId i) {
    const StepId shifted = Step(kSub, i, kLength - 1);
    return Step(kExp, shifted, shifted);
  };
  const StepId inverse = Step(kDiv, Literal(1), Loop(Literal(0), power).back());
  const std::vector<Estimate> results =
      Return({Step(kMul, power(11), inverse), Step(kMul, inverse, power(10))});
  EXPECT_NEAR(results[0].value, 0.63212444, 1e-8);
  EXPECT_NEAR(results[1].value, 0.23254559, 1e-8);
  EXPECT_EQ(Count(Op::kSoftmax), 1);
  EXPECT_EQ(Count(Op::kExp), 0);
}

TEST_F(TraceTest, NumbersAreComputedInSinglePrecision) {
  const Estimate rest = Return({Step(kSub, Literal(1), Literal(0.999))})[0];
  EXPECT_NEAR(rest.hi, 0.001, 1e-6);
}

TEST_F(TraceTest, RefusesAStepThatUsesALaterOne) {
  EXPECT_THROW(Return({Step(kNeg, 99, 99)}), Unsupported);
}

TEST_F(TraceTest, EveryStepIsStoredInF32) {
  Return({Step(kMul, Loop(Literal(0), [](StepId i) { return i; }).back(), 1)});
  for (NodeId id = 0; id < graph.size(); ++id) {
    const bool computes = graph[id].op == Op::kSum || graph[id].op == Op::kMul;
    EXPECT_EQ(graph[id].stored && graph[id].type == DType::kF32, computes);
  }
  EXPECT_EQ(Count(Op::kSum) + Count(Op::kMul), 2);
}

}  // namespace
}  // namespace kwitness::trace
