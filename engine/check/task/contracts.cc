#include "engine/check/task/contracts.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/check/bugs/task_contract.h"

namespace kwitness::inline task {
namespace {

// As LEAST_SIZE in python/kwitness/tasks/problem.py. A greater step is one that the Model needs.
constexpr int64_t kUsualStep = 4;
// What a solution assumes of its sizes shows on small ones.
constexpr double kMostElementsOfOtherShape = 1 << 14;
constexpr double kMostElementsFromSeed = 1 << 15;

std::string SeedLine() { return fmt::format("in seed: int range(0, {})\n", kSeeds - 1); }

bool SizesGeneratedTensor(const TaskDescription& task, const TaskDim& dim) {
  return std::ranges::any_of(task.tensors, [&](const TaskTensor& tensor) {
    return std::ranges::count(tensor.dims, dim.name) > 0;
  });
}

// A search budgets only the elements that it generates, so every other dim needs a low bound.
TaskDescription WithAffordableBounds(TaskDescription task) {
  TaskSizes most = task.Least();
  for (size_t i = 0; i < most.size(); ++i) {
    if (!SizesGeneratedTensor(task, task.dims[i])) most[i] = task.dims[i].own;
  }
  most = task.Within(kMostElementsFromSeed, most);
  for (size_t i = 0; i < most.size(); ++i) {
    if (!SizesGeneratedTensor(task, task.dims[i])) task.dims[i].own = most[i];
  }
  return task;
}

std::string GeneratedInputs(const TaskDescription& task) {
  std::string lines;
  for (const TaskTensor& tensor : task.tensors) lines += tensor.line + "\n";
  for (const TaskDim& dim : task.dims) {
    if (!SizesGeneratedTensor(task, dim)) lines += fmt::format("in {}: int\n", dim.name);
  }
  if (task.tensors.size() < task.held.size()) lines += SeedLine();
  return lines + (task.has_state ? "in calls = 1\n" : "in calls in 1 2 3\n");
}

Contract WithShapes(const SolutionFile& solution, const TaskDescription& task, bool other_shapes) {
  std::string lines = GeneratedInputs(task);
  for (const std::string& line : FairShapeLines(task)) lines += line + "\n";
  return TaskContract(solution.file, {solution.problem, task.plan, other_shapes}, lines);
}

int64_t IntegerNamed(const Input& input, std::string_view name, int64_t otherwise) {
  const auto argument = std::ranges::find(input.arguments, name, &Argument::name);
  if (argument == input.arguments.end()) return otherwise;
  return std::get<int64_t>(argument->value);
}

}  // namespace

std::vector<std::string> FairShapeLines(const TaskDescription& task) {
  std::vector<std::string> lines;
  for (const auto& [name, own, step, least] : task.dims) {
    lines.push_back(least == own ? fmt::format("{} == {}", name, own)
                                 : fmt::format("{} <= {} <= {}", least, name, own));
    if (least != own && step > 1) lines.push_back(fmt::format("{} % {} == 0", name, step));
  }
  return lines;
}

Contract FairContract(const SolutionFile& solution, const TaskDescription& task) {
  return WithShapes(solution, WithAffordableBounds(task), false);
}

Contract OtherShapesContract(const SolutionFile& solution, const TaskDescription& task) {
  TaskDescription loose = task;
  const TaskSizes most = task.Within(kMostElementsOfOtherShape, task.Own());
  for (size_t i = 0; i < most.size(); ++i) {
    TaskDim& dim = loose.dims[i];
    dim.own = std::min(dim.own, std::max(most[i], 2 * dim.least));
    if (dim.step <= kUsualStep) dim.step = 1;
  }
  return WithShapes(solution, loose, true);
}

Contract SeededContract(const SolutionFile& solution, const TaskDescription& task) {
  std::string lines;
  for (const TaskDim& dim : task.dims) {
    lines += fmt::format("in {0}: int\n1 <= {0} <= {1}\n", dim.name, dim.own);
  }
  lines += fmt::format("in values in \"task\" \"generated\"\n{}in calls: int range(1, {})\n",
                       SeedLine(), kMostCalls);
  lines += "in programs in \"some\" \"all\" \"none\"\n";
  return TaskContract(solution.file, {solution.problem, task.plan}, lines);
}

SeededCall SeededCall::Like(const TaskDescription& task, const Input& input) {
  SeededCall call = {.seed = IntegerNamed(input, "seed", 0),
                     .calls = IntegerNamed(input, "calls", 1),
                     .platform = input.platform};
  for (const TaskDim& dim : task.dims) call.sizes.push_back(input.dims.at(dim.name));
  return call;
}

Input SeededCall::ToInput(const TaskDescription& task) const {
  Input input = {.platform = platform};
  for (size_t i = 0; i < sizes.size(); ++i) {
    input.dims[task.dims[i].name] = sizes[i];
    input.arguments.push_back({task.dims[i].name, sizes[i]});
  }
  input.arguments.push_back({"values", std::string(own_values ? "task" : "generated")});
  input.arguments.push_back({"seed", seed});
  input.arguments.push_back({"calls", calls});
  constexpr const char* kPrograms[] = {"some", "all", "none"};
  input.arguments.push_back({"programs", std::string(kPrograms[static_cast<int>(programs)])});
  return input;
}

}  // namespace kwitness::inline task
