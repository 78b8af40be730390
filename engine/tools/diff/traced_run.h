// One side of a diff: an execution, and all that is needed to show it once its source has changed.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "engine/core/execution.h"
#include "engine/report/paragraphs.h"

namespace kwitness::inline diff {

struct TracedRun {
  std::string target;              // "softmax.py:run"
  std::string origin;              // Where its input came from.
  std::vector<std::string> input;  // As InputLines gives it.
  uint64_t input_hash = 0;         // Equal for equal arguments.

  std::string outcome;  // "passes", "unjudged", or the kind of its finding.
  std::string message;
  bool stopped = false;  // Whether the finding ended the run early.
  SourceLocation stop;   // Where it did.

  uint32_t history = 0;  // How many steps of values it was pruned to; 0 if it has them all.
  // For each op's place, and for its line with column 0.
  std::map<SourceLocation, Excerpt> excerpts;
  Execution execution;
};

// How many lanes an event keeps in Execution::lanes, and their bytes.
inline size_t StoredLaneCount(const Execution& execution, EventId event) {
  switch (execution.events[event].packing) {
    case Event::Packing::kEach:
      return execution.LaneCount(event);
    case Event::Packing::kSame:
      return 1;
    case Event::Packing::kSteps:
      return 2;
    default:
      return 0;
  }
}
inline std::span<const std::byte> StoredLanes(const Execution& execution, EventId event) {
  return {execution.lanes.data() + execution.events[event].first_byte,
          StoredLaneCount(execution, event) * SizeOf(execution.OpOf(event).type)};
}

// A, then B.
template <typename T>
using Sides = std::array<T, 2>;
inline constexpr Sides<int> kSides = {0, 1};
inline constexpr Sides<const char*> kSideNames = {"A", "B"};

// What the two runs did at one point. Either may be kAbsent.
using EventPair = Sides<EventId>;

// A smaller trace: the comparisons, branches, loops, barriers and accesses, and the values up to
// `history` steps behind them. A move of lanes is no step. `history` is at least 1.
TracedRun Pruned(const TracedRun& run, uint32_t history);

}  // namespace kwitness::inline diff
