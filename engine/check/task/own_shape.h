// The task's own shape, at which a benchmark times a solution. It is mostly too large to run whole.
#pragma once

#include <optional>
#include <string>

#include "engine/check/task/seeded_runs.h"

namespace kwitness::inline task {

struct OwnShapeReport {
  std::optional<Sighting> failed;
  std::string extent;  // As TaskSummary::own_shape.
  std::string doubt;   // Why finding nothing does not mean `accept`.
};

// `searched` is the tally of the search on smaller shapes.
OwnShapeReport CheckOwnShape(const TaskDescription& task, SeededRuns& runs, const Tally& searched);

// Whether the task's own inputs and weights fail too: at its own shape where a call there can tell,
// and otherwise at a smaller one.
bool FailsOnTaskInputs(const TaskDescription& task, SeededRuns& runs, const Failure& failure);

}  // namespace kwitness::inline task
