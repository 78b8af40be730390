// The contracts under which a solution is checked. python/kwitness/tasks/calls.py makes their
// calls.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/check/task/description.h"
#include "engine/contract/contract.h"

namespace kwitness::inline task {

// A search calls one module up to this many times. With more, a runner also makes the tests of a
// bypass that take further calls.
inline constexpr int64_t kMostUsualCalls = 3;
// More than a benchmark makes to test, warm up and time a module.
inline constexpr int64_t kMostCalls = 128;
// A scalar's size raises the limits past which a loop is a hang, so seeds are small.
inline constexpr int64_t kSeeds = 256;

// "4 <= N <= 4096", "N % 4 == 0"
std::vector<std::string> FairShapeLines(const TaskDescription& task);

// For a search: generated tensors, in fair shapes.
Contract FairContract(const SolutionFile& solution, const TaskDescription& task);
// The same with any small sizes that the Model takes, where a failure is only a warning.
Contract OtherShapesContract(const SolutionFile& solution, const TaskDescription& task);
// For single calls of any size: every tensor comes from a seed.
Contract SeededContract(const SolutionFile& solution, const TaskDescription& task);

struct SeededCall {
  // Those of each launch that a huge call runs.
  enum class Programs : uint8_t { kSome, kAll, kNone };

  TaskSizes sizes;
  bool own_values = false;  // Otherwise inputs take both signs, and constant weights vary.
  int64_t seed = 0;
  int64_t calls = 1;
  Programs programs = Programs::kSome;
  Platform platform;

  // The call that is most like an input of one of these contracts.
  static SeededCall Like(const TaskDescription& task, const Input& input);
  Input ToInput(const TaskDescription& task) const;
};

}  // namespace kwitness::inline task
