// `kwitness check` for one solution of a task. docs/guide/tasks.md says what it does.
#pragma once

#include <functional>

#include "engine/check/driver/check.h"
#include "engine/check/task/solution_files.h"

namespace kwitness::inline task {

// As Check. The result has its `target`.
Result CheckSolution(const SolutionFile& solution, const CheckOptions& options, ForkServer& server,
                     const std::function<void(const Progress&)>& show);

}  // namespace kwitness::inline task
