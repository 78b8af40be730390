#include "engine/tools/bench/task_timer.h"

#include <fmt/core.h>

#include <charconv>

#include "engine/check/task/contracts.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "engine/tools/bench/timers.h"

namespace kwitness::inline bench {
namespace {

// It has only dims. Python makes the rest, as the task does.
StagedInput StagedSizes(const TaskDescription& task, const Settings& settings) {
  StagedInput staged;
  std::vector<std::string> names;
  for (const TaskDim& dim : task.dims) {
    staged.input.dims[dim.name] = dim.own;
    names.push_back(dim.name);
  }
  for (const auto& [name, text] : settings) {
    if (!staged.input.dims.contains(name)) throw UserError(UnknownWord("dim", name, names));
    int64_t& size = staged.input.dims[name];
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    if (error != std::errc{} || end != text.data() + text.size() || size < 1) {
      throw UserError(fmt::format("--dims should give {} a size, not '{}'", name, text));
    }
  }
  return staged;
}

}  // namespace

void BenchSolution(const SolutionFile& solution, const TaskDescription& task,
                   std::span<const Settings> asked, const std::filesystem::path& python,
                   Benchmark& benchmark) {
  std::vector<StagedInput> inputs;
  for (const Settings& settings : asked) inputs.push_back(StagedSizes(task, settings));
  if (inputs.empty()) inputs.push_back(StagedSizes(task, {}));
  benchmark.device = RequireGpu().name;
  for (const StagedInput& staged : inputs) benchmark.sizes.push_back({staged.input});
  TimeInPython(SeededContract(solution, task), Staging(), inputs, python, benchmark);
  for (const SizeTimes& size : benchmark.sizes) {
    if (size.kernel.runs > 0) continue;
    throw Unsupported(
        fmt::format("the solution fails at {}: {}", SizeText(size.input), size.kernel.failure));
  }
}

}  // namespace kwitness::inline bench
