#include "engine/machine/memory/access.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "engine/machine/races/scheduler.h"

namespace kwitness {
namespace {

// Eight floats named x, accessed one program at a time.
class AccessTest : public testing::Test {
 protected:
  void Begin(Storage storage = {}, uint32_t seed = 0) {
    machine_.BeginCase({.fill = std::byte{0x7b}, .schedule_seed = seed});
    storage.base = Bytes();
    storage.size = sizeof x_;
    storage.name = "x";
    machine_.memory().Add(storage);
    NextLaunch();
  }

  void NextLaunch() {
    machine_.BeginLaunch({12, 1, 1}, load_);
    machine_.BeginTurn(0);
  }

  std::byte* Bytes() { return reinterpret_cast<std::byte*>(x_.data()); }
  MemoryView EveryOther() { return {Bytes(), 4, {4}, {2}}; }

  Access To(const std::vector<int>& elements, const Site& site) {
    addresses_.clear();
    const Address base = machine_.memory().FromHost(reinterpret_cast<uintptr_t>(Bytes()));
    for (int element : elements) addresses_.push_back(base + int64_t{4} * element);
    return {&site, 4, std::ssize(elements), addresses_.data()};
  }

  std::vector<TaintCode> Read(const std::vector<int>& elements) {
    std::vector<TaintCode> codes(elements.size());
    LazyTaints taints(codes.data(), std::ssize(codes));
    std::vector<std::byte> values(4 * elements.size());
    Load(machine_, To(elements, load_), {}, values.data(), taints);
    return codes;
  }

  void Write(const std::vector<int>& elements, float value, TaintCode taint = kClean) {
    const std::vector<float> values(elements.size(), value);
    const std::vector<TaintCode> taints(elements.size(), taint);
    Store(machine_, To(elements, store_), reinterpret_cast<const std::byte*>(values.data()),
          taints.data());
  }

  static Finding FaultOf(auto action) {
    try {
      action();
    } catch (const Fault& fault) {
      return fault.finding;
    }
    return {.message = "no fault"};
  }

  Machine machine_;
  Site& load_ = machine_.coverage().SiteAt({"k.py", 1, 1}, "load");
  Site& store_ = machine_.coverage().SiteAt({"k.py", 2, 1}, "store");
  std::array<float, 8> x_{};
  std::vector<Address> addresses_;
};

TEST_F(AccessTest, BlamesTheMaskOnlyWhenLanesWalkOffTheEnd) {
  Begin();
  const Finding walked = FaultOf([&] { Read({6, 7, 8, 9}); });
  EXPECT_EQ(walked.message, "program 0 reads element 8 of x, whose storage has 8 elements");
  EXPECT_EQ(walked.marks[0].label, "2 of 4 live lanes are out of bounds");
  EXPECT_EQ(walked.cause, Cause::kMaskLeak);
  EXPECT_EQ(walked.tensor, "x");
  const Finding jumped = FaultOf([&] { Write({16, 17}, 0); });
  EXPECT_EQ(jumped.kind, Kind::kOutOfBounds);
  EXPECT_EQ(jumped.cause, Cause::kUnknown);
}

TEST_F(AccessTest, InputsMayNotBeWritten) {
  Begin({.read_only = true});
  EXPECT_EQ(FaultOf([&] { Write({3}, 1); }).message,
            "program 0 writes element 3 of x, which is an input");
  EXPECT_EQ(x_[3], 0);
}

TEST_F(AccessTest, GapsArePoisonToReadAndIllegalToWrite) {
  Begin({.elements = EveryOther()});
  const std::vector<TaintCode> taints = Read({0, 1, 2});
  EXPECT_EQ(taints, (std::vector<TaintCode>{kClean, kFirstPoison, kClean}));
  Write({0, 2, 4, 6}, 1);
  EXPECT_EQ(FaultOf([&] { Write({4, 5}, 1); }).kind, Kind::kInputModified);
}

TEST_F(AccessTest, FindsTheGravestTaintAndItsOrigin) {
  std::memset(Bytes(), 0x7b, sizeof x_);
  Begin({.fresh = true});
  Write({0, 4}, x_[0]);  // A value that happens to look like the fill.
  Write({2}, 5, Read({1})[0]);
  EXPECT_EQ(machine_.memory().FindTaint(EveryOther())->kind, Kind::kUnwrittenOutput);
  x_[6] = 1;
  const std::optional<TaintedElement> taint = machine_.memory().FindTaint(EveryOther());
  EXPECT_EQ(taint->kind, Kind::kUninitialized);
  EXPECT_EQ(taint->element, 1);
  EXPECT_EQ(taint->origin->where, load_.where);
  Write({2}, 5);
  EXPECT_FALSE(machine_.memory().FindTaint(EveryOther()));
}

TEST_F(AccessTest, ARaceMarksBothAccesses) {
  Begin();
  Read({0, 2, 4});
  machine_.BeginTurn(1);
  Read({4});
  Write({1, 3, 5}, 1);
  const Finding race = FaultOf([&] { Write({4}, 1); });
  EXPECT_EQ(race.cause, Cause::kRace);
  EXPECT_EQ(race.marks, (std::vector<Mark>{{store_.where, "program 1 writes it"},
                                           {load_.where, "program 0 reads it"}}));
}

TEST_F(AccessTest, LaunchesAreOrderedAndRemembered) {
  Begin();
  Write({0}, 1);
  NextLaunch();
  machine_.BeginTurn(1);
  EXPECT_NO_THROW(Read({0}));
  EXPECT_EQ(machine_.memory().LastWriter(Bytes() + 3)->where, store_.where);
  EXPECT_FALSE(machine_.memory().LastWriter(Bytes() + 4));
}

TEST_F(AccessTest, AReleaseOrdersOnlyWhatCameBeforeItAndIsTransitive) {
  Begin();
  HappensBefore& order = machine_.order();
  Write({0}, 1);
  const SyncPoint first = order.Release(machine_.memory().next_access() - 1);
  Write({1}, 1);
  machine_.BeginTurn(1);
  order.Acquire(first);
  const SyncPoint second = order.Release(machine_.memory().next_access() - 1);
  machine_.BeginTurn(2);
  order.Acquire(second);
  EXPECT_NO_THROW(Read({0}));
  EXPECT_EQ(FaultOf([&] { Read({1}); }).kind, Kind::kRace);
}

TEST_F(AccessTest, EachSeedSchedulesEveryProgramOnce) {
  std::set<std::vector<int64_t>> orders;
  for (uint32_t seed = 0; seed < 16; ++seed) {
    Begin({}, seed);
    std::vector<int64_t> order;
    Scheduler scheduler(machine_);
    while (const auto turn = scheduler.Next()) order.push_back(turn->program);
    EXPECT_EQ(order.size(), 12);
    EXPECT_EQ(std::set(order.begin(), order.end()).size(), 12);
    EXPECT_TRUE(seed != 0 || std::ranges::is_sorted(order));
    orders.insert(order);
  }
  EXPECT_GE(orders.size(), 8);
}

}  // namespace
}  // namespace kwitness
