#include "engine/campaign/schedule.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "engine/campaign/shard.h"

namespace kwitness {
namespace {

// Runs a whole schedule, in which each target grows as given at every turn.
std::vector<Schedule::Use> Spend(const Budget& budget, const std::vector<double>& growths) {
  Schedule schedule(growths.size(), budget);
  std::vector<Schedule::Use> totals(growths.size());
  std::deque<std::pair<size_t, TurnLimits>> running;
  while (true) {
    const std::optional<size_t> next = schedule.Next([](size_t /*target*/) { return true; });
    if (next && std::ssize(running) < budget.jobs) {
      running.emplace_back(*next, schedule.Grant(*next));
      continue;
    }
    if (running.empty()) return totals;
    const auto [target, limits] = running.front();
    running.pop_front();
    const Schedule::Use use = {limits.seconds.value_or(1),
                               std::min<int64_t>(limits.cases.value_or(0), 300), growths[target]};
    schedule.Settle(target, limits, use);
    totals[target].seconds += use.seconds;
    totals[target].cases += use.cases;
  }
}

TEST(Schedule, GivesGrowingTargetsMoreOfTheSameTotal) {
  for (const int jobs : {1, 2, 8}) {
    const auto totals = Spend({.seconds = 600, .jobs = jobs}, {0, 0.1, 0, 0});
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
  for (const Schedule::Use& total : Spend({.seconds = 0.01}, std::vector(50, 1.0))) {
    EXPECT_NEAR(total.seconds, 0.01, 1e-6);
  }
}

TEST(Schedule, GivesEachTargetExactlyItsCases) {
  for (const int jobs : {1, 3, 16}) {
    for (const Schedule::Use& total : Spend({.cases = 1001, .jobs = jobs}, {0, 0.1})) {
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
