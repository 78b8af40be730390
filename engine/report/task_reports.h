// What reports add for the solutions of tasks.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/check/bugs/result.h"

namespace kwitness::inline report {

// How the solution was checked. Empty for any other result.
std::string TaskRows(const Result& result);

// Whether the task's own inputs show the failure, as a sentence. Empty if that is not known.
std::string TaskInputsText(const Failure& failure);

struct CauseCount {
  std::string cause;  // As TitleOf gives it.
  int64_t solutions = 0;
  int64_t on_task_inputs = 0;
};

// The rejected solutions by their first finding, the commonest cause first.
std::vector<CauseCount> CountCauses(std::span<const Result> results);
std::string CauseTable(std::span<const Result> results);

}  // namespace kwitness::inline report
