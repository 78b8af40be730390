// What a task's code says of its sizes and tensors. python/kwitness/tasks/description.py finds it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/check/driver/check.h"
#include "engine/check/task/solution_files.h"

namespace kwitness::inline task {

// One for each of TaskDescription::dims.
using TaskSizes = std::vector<int64_t>;

// Its fair sizes are the multiples of `step` from `least` to `own`. A check raises the first two
// where the solution relies on more of the task's divisibility.
struct TaskDim {
  std::string name;
  int64_t own = 1;
  int64_t step = 1;
  int64_t least = 1;
};

struct TaskTensor {
  std::string line;  // Its declaration in a contract.
  std::vector<std::string> dims;
};

// A tensor's elements at the task's own sizes, and the power of each dim that they grow by.
struct Growth {
  double elements = 0;
  std::vector<double> powers;
};

struct TaskDescription {
  std::string plan;  // As in TaskLink.
  std::vector<TaskDim> dims;
  std::vector<TaskTensor> tensors;       // Those that are generated.
  std::vector<std::string> own_weights;  // Those that are not.
  std::vector<Growth> held;              // The inputs and weights.
  std::vector<Growth> steps;             // What the Model makes of them.
  bool has_state = false;                // A second call of the Model gives another result.

  TaskSizes Own() const;
  TaskSizes Least() const;
  // About how many elements a call has: all that it is given, or its largest step.
  double Elements(const TaskSizes& sizes) const;
  // Fair sizes, halved from these until they have at most this many elements or are the least.
  TaskSizes Within(double elements, TaskSizes sizes) const;
  // "batch_size = 16, dim = 4096"
  std::string Text(const TaskSizes& sizes) const;
};

// Loads the problem, and then the solution to pair their weights. Throws UserError and Unsupported.
TaskDescription DescribeTask(const SolutionFile& solution, const CheckOptions& options,
                             ForkServer& server);

}  // namespace kwitness::inline task
