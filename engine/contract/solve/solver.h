// Finds sizes that satisfy a set of conditions and lie close to the sizes wished for.
//
// Dims that no condition links are solved separately. Each dim in turn takes its wish, or else the
// nearest size below it that leaves the rest solvable, or else the nearest above. Interval
// propagation skips most sizes that cannot work; the rest are tried one by one until `effort` is
// spent. So a solution can be missed, and `gave_up` then says so.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/contract/solve/formula.h"
#include "engine/contract/solve/rules.h"

namespace kwitness::inline contract {

// Counted in formula nodes visited. The first is about a millisecond, for use on every case; the
// second a fraction of a second, for use once.
inline constexpr int64_t kQuickEffort = 30'000;
inline constexpr int64_t kThoroughEffort = 3'000'000;

struct Query {
  Sizes wish;
  Types types;
  Box box;
  std::vector<size_t> first;  // The dims that get their wish before the others, in that order.
  int64_t effort = kQuickEffort;
};

struct Solution {
  std::optional<Sizes> sizes;
  bool gave_up = false;  // The effort ran out. If false and `sizes` is empty, there is no solution.
};

// Each dim's own bounds.
Box BoxOf(const Contract& contract);

// Narrows the box by every condition in turn, for as long as that helps much. False if it empties.
bool Propagate(std::span<const Condition> conditions, Box& box);

Solution Solve(const Rules& rules, std::span<const Condition> conditions, const Query& query);

struct Example {
  Sizes sizes;
  Types types;
};

// Small sizes, and types, that the contract allows.
std::optional<Example> FindExample(const Rules& rules);

// Sets each dim's `min` and `max`. If the contract allows nothing, throws a UserError that names
// the fewest lines that contradict each other.
void BoundDims(Contract& contract);

}  // namespace kwitness::inline contract
