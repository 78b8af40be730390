// `kwitness bench` for a solution that has passed its check.
#pragma once

#include <filesystem>
#include <span>

#include "engine/check/task/description.h"
#include "engine/tools/bench/bench.h"

namespace kwitness::inline bench {

// Times it beside its Model, on the task's own inputs and weights. A dim that `asked` does not set
// has its own size. Throws as Bench does.
void BenchSolution(const SolutionFile& solution, const TaskDescription& task,
                   std::span<const Settings> asked, const std::filesystem::path& python,
                   Benchmark& benchmark);

}  // namespace kwitness::inline bench
