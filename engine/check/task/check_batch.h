// Many solutions at once. Each is checked in a process of its own, so none can hold up the rest.
#pragma once

#include <functional>
#include <vector>

#include "engine/check/driver/check.h"
#include "engine/check/task/solution_files.h"

namespace kwitness::inline task {

struct BatchOptions {
  CheckOptions check;  // Its `jobs` is how many solutions are checked at a time.
  // Whether a result that an earlier run left in the corpus stands, if the solution, its problem
  // and the options are unchanged.
  bool resumes = true;
  bool starts_afresh = false;  // None stands, but this run still leaves its own.
  bool is_seeded = false;      // The user chose the seed, so it counts among those options.
};

using SolutionChecker = std::function<Result(const SolutionFile&, const CheckOptions&)>;

// Calls `add` for each solution, in their order, and `show` with how many are done.
void CheckBatch(const std::vector<SolutionFile>& solutions, const BatchOptions& options,
                ForkServer& server, const SolutionChecker& check,
                const std::function<void(size_t)>& show, const std::function<void(Result)>& add);

}  // namespace kwitness::inline task
