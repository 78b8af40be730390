#include "engine/check/campaign/schedule.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace kwitness {
namespace {

struct Spent {
  std::vector<Schedule::Use> totals;
  double clock = 0;
};

// Runs a whole schedule, in which each target grows as given at every slice. Each job starts
// `stagger` seconds after the last.
Spent Spend(const Budget& budget, const std::vector<double>& growths, double stagger = 0) {
  struct SearchSlice {
    size_t target;
    SliceLimits limits;
    double start;

    double end() const { return start + limits.seconds.value_or(1); }
  };
  Schedule schedule(growths.size(), budget);
  Spent spent = {std::vector<Schedule::Use>(growths.size())};
  std::vector<SearchSlice> running;
  for (int started = 0;;) {
    const std::optional<size_t> next = schedule.Next([](size_t /*target*/) { return true; });
    if (next && std::ssize(running) < budget.jobs) {
      double under_way = 0;
      for (const SearchSlice& slice : running)
        under_way += std::max(0.0, spent.clock - slice.start);
      const double delay = started < budget.jobs ? stagger * started++ : 0;
      running.push_back({*next, schedule.Grant(*next, under_way), spent.clock + delay});
      continue;
    }
    if (running.empty()) return spent;
    const auto first = std::ranges::min_element(running, {}, &SearchSlice::end);
    const SearchSlice slice = *first;
    running.erase(first);
    const Schedule::Use use = {slice.limits.seconds.value_or(1),
                               std::min<int64_t>(slice.limits.cases.value_or(0), 300),
                               growths[slice.target]};
    schedule.Settle(slice.target, slice.limits, use);
    spent.clock = slice.end();
    spent.totals[slice.target].seconds += use.seconds;
    spent.totals[slice.target].cases += use.cases;
  }
}

TEST(Schedule, EndsItsJobsTogether) {
  for (const int jobs : {2, 3, 8}) {
    for (const double seconds : {5, 20, 50, 600}) {
      EXPECT_NEAR(Spend({.seconds = seconds, .jobs = jobs}, {0}, 0.05).clock, seconds, 1);
    }
  }
}

TEST(Schedule, GivesGrowingTargetsMoreOfTheSameTotal) {
  for (const int jobs : {1, 2, 8}) {
    const auto totals = Spend({.seconds = 600, .jobs = jobs}, {0, 0.1, 0, 0}).totals;
    double all = 0;
    for (const Schedule::Use& total : totals) {
      all += total.seconds;
      EXPECT_GE(total.seconds, 0.5 * 600 * jobs - 1);
    }
    EXPECT_GT(totals[1].seconds, 2 * totals[0].seconds);
    EXPECT_NEAR(all, 4 * 600 * jobs, 0.02 * all);
  }
}

TEST(Schedule, GivesEveryTargetATurnHoweverShortTheTime) {
  for (const Schedule::Use& total : Spend({.seconds = 0.01}, std::vector(50, 1.0)).totals) {
    EXPECT_NEAR(total.seconds, 0.01, 1e-6);
  }
}

TEST(Schedule, GivesEachTargetExactlyItsCases) {
  for (const int jobs : {1, 3, 16}) {
    for (const Schedule::Use& total : Spend({.cases = 1001, .jobs = jobs}, {0, 0.1}).totals) {
      EXPECT_EQ(total.cases, 1001);
    }
  }
}

TEST(Shard, LeavesNoTargetOutAndNoShardIdle) {
  for (size_t targets = 1; targets < 8; ++targets) {
    for (size_t count = 1; count < 8; ++count) {
      std::vector<size_t> searchers(targets);
      for (size_t index = 0; index < count; ++index) {
        size_t own = 0;
        for (size_t target = 0; target < targets; ++target) {
          if (Shard{index, count}.Has(target, targets)) ++own, ++searchers[target];
        }
        EXPECT_GE(own, 1U);
      }
      for (const size_t shards : searchers) EXPECT_TRUE(shards == 1 || count > targets);
      EXPECT_EQ(std::ranges::count(searchers, 0U), 0);
    }
  }
}

}  // namespace
}  // namespace kwitness
