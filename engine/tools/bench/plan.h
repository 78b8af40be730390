// Which cases to time, from the value of `--dims`.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/contract/solve/rules.h"
#include "engine/core/case.h"

namespace kwitness::inline bench {

// Names of dims, type variables and scalars, each with the text of its value.
using Settings = std::vector<std::pair<std::string, std::string>>;

inline constexpr size_t kMostBenchSizes = 64;

// "M=64,N=128,256" gives M=64,N=128 and M=64,N=256. Throws UserError.
std::vector<Settings> ParseSettings(std::string_view text);

struct BenchPlan {
  std::vector<Case> timed;
  // The largest case with one dim much smaller, for each dim. They show what an autotuner's key
  // overlooks, even if only one size is timed.
  std::vector<Case> probes;
};

// One case for each of `asked`, or with none, a small, a medium and a large one. Throws UserError.
BenchPlan PlanBench(const Rules& rules, std::span<const Settings> asked);

}  // namespace kwitness::inline bench
