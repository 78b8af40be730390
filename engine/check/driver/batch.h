// Many targets or witnesses at once. Each has a process of its own, so none can hold up the rest.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>

#include "engine/check/bugs/result.h"

namespace kwitness::inline driver {

// One for each core that this process may use, up to `most`.
int JobsForCores(int most);

// Its items are known by their numbers, from 0.
struct Batch {
  size_t size = 0;
  int jobs = 1;  // How many items run at a time.
  double most_seconds_each = HUGE_VAL;

  // Runs here, when an item's turn has come. If it gives a result, the item needs no process.
  std::function<std::optional<Result>(size_t)> prepare;
  std::function<Result(size_t)> work;
  // The result of an item whose process died or took too long, but for the reason.
  std::function<Result(size_t)> unanswered;

  // Called about ten times a second, with the first item that has no result and how many have one.
  std::function<void(size_t first, size_t done)> show;
  // If it is set, it is told of each result as soon as it is there.
  std::function<void(size_t, const Result&)> foresee;
};

// Calls `add` with each result, in the order of the items.
void RunBatch(const Batch& batch, const std::function<void(Result)>& add);

}  // namespace kwitness::inline driver
