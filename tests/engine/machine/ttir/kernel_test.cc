// What cannot be seen from Python: feedback, work limits and text that Triton would not print.
#include "engine/machine/ttir/kernel.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>

#include "engine/core/errors.h"

namespace kwitness::ttir {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

// A kernel of a pointer %x and an integer %n, with the constants %0, %2 and %lanes = 0..4095.
std::string Module(const std::string& body, const std::string& file = "/a/k.py") {
  return R"(#user = loc(")" + file + R"(":3:5)
"builtin.module"() ({
  "tt.func"() <{sym_name = "k", sym_visibility = "public"}> ({
  ^bb0(%x: !tt.ptr<i32> loc("x"(unknown)), %n: i32):
    %0 = "arith.constant"() <{value = 0 : i32}> : () -> i32
    %2 = "arith.constant"() <{value = 2 : i32}> : () -> i32
    %lanes = "tt.make_range"() <{end = 4096 : i32, start = 0 : i32}> : () -> tensor<4096xi32>
    )" + body +
         R"(
    "tt.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
#inlined = loc(callsite("/lib/standard.py":9:1 at "name"(#user)))
)";
}

// if n == 1371: x[:2] = [0, 1]
const char* const kMaskedStore = R"(
  %magic = "arith.constant"() <{value = 1371 : i32}> : () -> i32
  %hit = "arith.cmpi"(%n, %magic) <{predicate = 0 : i64}> : (i32, i32) -> i1 loc(#inlined)
  "scf.if"(%hit) ({
    %twos = "tt.splat"(%2) : (i32) -> tensor<4096xi32>
    %mask = "arith.cmpi"(%lanes, %twos) <{predicate = 2 : i64}> : () -> tensor<4096xi1>
    %xs = "tt.splat"(%x) : () -> tensor<4096x!tt.ptr<i32>>
    %at = "tt.addptr"(%xs, %lanes) : () -> tensor<4096x!tt.ptr<i32>>
    "tt.store"(%at, %lanes, %mask) : () -> () loc("/a/k.py":4:9)
    "scf.yield"() : () -> ()
  }, {
  }) : (i1) -> () loc(#user))";

// i = 0; while i != BOUND: i += 2; tile += lanes
std::string CostlyWhile(const std::string& bound) {
  return R"(
  %r:2 = "scf.while"(%0, %lanes) ({
  ^bb0(%i: i32, %tile: tensor<4096xi32>):
    %loaded = "tt.load"(%x) : () -> i32
    %go = "arith.cmpi"(%i, )" +
         bound + R"() <{predicate = 1 : i64}> : () -> i1
    "scf.condition"(%go, %i, %tile) : () -> ()
  }, {
  ^bb0(%j: i32, %old: tensor<4096xi32>):
    %next = "arith.addi"(%j, %2) : () -> i32
    %new = "arith.addi"(%old, %lanes) : () -> tensor<4096xi32>
    "scf.yield"(%next, %new) : () -> ()
  }) : () -> (i32, tensor<4096xi32>) loc(#user))";
}

const char* const kNestedFor = R"(
  "scf.for"(%0, %n, %2) ({
  ^bb0(%i: i32):
    "scf.for"(%0, %2, %2) ({
    ^bb0(%j: i32):
      "scf.yield"() : () -> ()
    }) : () -> ()
    "scf.yield"() : () -> ()
  }) : () -> ())";

class KernelTest : public testing::Test {
 protected:
  Feedback Launch(const std::string& text, int32_t n) {
    Kernel kernel(machine_, text, "/lib");
    machine_.BeginCase({.size = 4, .work_limit = 100'000});
    x_ = {n, n, n, n};
    machine_.memory().Add({reinterpret_cast<std::byte*>(x_.data()), sizeof x_});
    kernel.Launch({1, 1, 1},
                  std::array<Number, 2>{reinterpret_cast<int64_t>(x_.data()), int64_t{n}});
    return machine_.TakeFeedback();
  }

  Machine machine_;
  std::array<int32_t, 4> x_{};
};

TEST_F(KernelTest, ReportsWhatItCompares) {
  const Feedback feedback = Launch(Module(kMaskedStore), 5);
  ASSERT_FALSE(feedback.comparisons.empty());
  EXPECT_EQ(feedback.comparisons[0].op, Comparison::Op::kEquality);
  EXPECT_EQ(feedback.comparisons[0].left, Number(int64_t{5}));
  EXPECT_EQ(feedback.comparisons[0].right, Number(int64_t{1371}));
}

TEST_F(KernelTest, FeaturesFollowThePathTakenAndNotTheFolder) {
  const Feedback missed = Launch(Module(kMaskedStore), 5);
  EXPECT_EQ(Launch(Module(kMaskedStore, "/b/k.py"), 6).features, missed.features);
  EXPECT_NE(Launch(Module(kMaskedStore), 1371).features, missed.features);
  EXPECT_EQ(x_, (std::array{0, 1, 1371, 1371}));
}

TEST_F(KernelTest, ReachIsInTheUsersFileAndOnlyWhatChanged) {
  const auto reached = [&](int32_t n) {
    std::vector<std::tuple<int, int, int>> entries;
    for (const Reach& reach : Launch(Module(kMaskedStore), n).reach) {
      EXPECT_EQ(reach.where.file, "/a/k.py");
      entries.emplace_back(reach.where.line, reach.where.column, reach.reached);
    }
    return entries;
  };
  using Entries = std::vector<std::tuple<int, int, int>>;
  EXPECT_EQ(reached(5), (Entries{{3, 0, Reach::kRan}, {4, 0, 0}, {4, 9, 0}}));
  EXPECT_EQ(reached(6), Entries{});
  EXPECT_EQ(reached(1371), (Entries{{4, 0, Reach::kRan}, {4, 9, Reach::kRan | Reach::kSomeLive}}));
}

TEST_F(KernelTest, AnEndlessLoopOverBigTilesIsAHangAndAFiniteOneIsTooCostly) {
  for (const char* bound : {"%n", "%loaded"}) {
    const std::string text = Module(CostlyWhile(bound));
    EXPECT_NO_THROW(Launch(text, 8));
    EXPECT_THROW(Launch(text, 10'000), TooCostly);
    EXPECT_THAT([&] { Launch(text, 7); }, ThrowsMessage<Fault>(HasSubstr("does not end")));
  }
}

TEST_F(KernelTest, ACountedLoopIsJudgedByItsBounds) {
  EXPECT_THROW(Launch(Module(kNestedFor), 10'000'000), TooCostly);
  EXPECT_THROW(Launch(Module(kNestedFor), 2'000'000'000), Fault);
}

TEST_F(KernelTest, NamesWhatIsNotModelled) {
  EXPECT_THAT([&] { Launch(Module(R"("tt.warp"() : () -> () loc(#inlined))"), 0); },
              ThrowsMessage<Unsupported>("the Triton op tt.warp (k.py:3) is not modelled"));
  EXPECT_THAT([&] { Launch(Module(R"(%f = "arith.sitofp"(%n) : () -> f8E5M2FNUZ)"), 0); },
              ThrowsMessage<Unsupported>(HasSubstr("arith.sitofp: the type f8E5M2FNUZ")));
}

TEST_F(KernelTest, RefusesTextThatIsCutShort) {
  const std::string text = Module(kMaskedStore);
  for (size_t size = 0; size < text.rfind("()"); ++size) {
    EXPECT_THROW(Kernel(machine_, text.substr(0, size), ""), Unsupported) << size;
  }
}

}  // namespace
}  // namespace kwitness::ttir
