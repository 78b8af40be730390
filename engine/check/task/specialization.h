// A solution may rely on whatever holds of the task's own sizes: that one is a multiple of its
// block, or just what it is. A smaller shape that lacks this is not fair to it.
#pragma once

#include <optional>
#include <vector>

#include "engine/check/task/seeded_runs.h"

namespace kwitness::inline task {

// If the failure goes away at sizes that keep more of the task's divisibility: the dims, with
// their steps raised as little as that takes. Empty if the failure stands.
std::optional<std::vector<TaskDim>> NarrowedDims(const TaskDescription& task, SeededRuns& runs,
                                                 const Sighting& failed);

}  // namespace kwitness::inline task
