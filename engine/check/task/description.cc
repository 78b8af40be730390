#include "engine/check/task/description.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "engine/check/bugs/task_contract.h"
#include "engine/check/runner_client/runner_client.h"
#include "engine/core/errors.h"

namespace kwitness::inline task {
namespace {

constexpr double kSecondsToBuild = 60;

// Asked for neither the launcher nor the reference, a task's runner says what it knows.
Reply AskForFacts(const Contract& contract, const Backend& backend) {
  return RunnerClient(contract, backend)
      .Run({.record_reference = false, .run_launcher = false}, kSecondsToBuild);
}

std::vector<Growth> ReadGrowths(const nlohmann::ordered_json& list) {
  std::vector<Growth> growths;
  for (const auto& item : list) growths.push_back({item.at("elements"), item.at("powers")});
  return growths;
}

// The Model's weights that the solution's cannot follow. Empty if it cannot even be built, which
// its first case will show.
std::vector<std::string> OwnWeights(const SolutionFile& solution, const std::string& plan,
                                    const CheckOptions& options, ForkServer& server) {
  const Contract contract = TaskContract(solution.file, {solution.problem, plan}, "");
  const Reply reply = AskForFacts(
      contract, *MakeBackend(contract, DeviceKind::kCpu, options.capability, {}, server));
  if (reply.stop && reply.stop->cause == Stop::Cause::kUserError) Throw(*reply.stop);
  const auto facts = nlohmann::json::parse(reply.task_facts, nullptr, false);
  return facts.is_object() ? facts.value("own_weights", std::vector<std::string>())
                           : std::vector<std::string>();
}

}  // namespace

TaskSizes TaskDescription::Own() const {
  TaskSizes sizes(dims.size());
  std::ranges::transform(dims, sizes.begin(), &TaskDim::own);
  return sizes;
}

TaskSizes TaskDescription::Least() const {
  TaskSizes sizes(dims.size());
  std::ranges::transform(dims, sizes.begin(), &TaskDim::least);
  return sizes;
}

double TaskDescription::Elements(const TaskSizes& sizes) const {
  const auto count = [&](const Growth& growth) {
    double elements = growth.elements;
    for (size_t i = 0; i < dims.size(); ++i) {
      const double share = static_cast<double>(sizes[i]) / static_cast<double>(dims[i].own);
      elements *= std::pow(share, growth.powers.at(i));
    }
    return elements;
  };
  double elements = 0;
  for (const Growth& tensor : held) elements += count(tensor);
  for (const Growth& step : steps) elements = std::max(elements, count(step));
  return elements;
}

TaskSizes TaskDescription::Within(double elements, TaskSizes sizes) const {
  while (Elements(sizes) > elements) {
    std::optional<size_t> longest;
    for (size_t i = 0; i < dims.size(); ++i) {
      if (sizes[i] > dims[i].least && (!longest || sizes[i] > sizes[*longest])) longest = i;
    }
    if (!longest) break;
    const TaskDim& dim = dims[*longest];
    sizes[*longest] = std::max(dim.least, sizes[*longest] / 2 / dim.step * dim.step);
  }
  return sizes;
}

std::string TaskDescription::Text(const TaskSizes& sizes) const {
  std::vector<std::string> parts;
  parts.reserve(dims.size());
  for (size_t i = 0; i < dims.size(); ++i) {
    parts.push_back(fmt::format("{} = {}", dims[i].name, sizes[i]));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

TaskDescription DescribeTask(const SolutionFile& solution, const CheckOptions& options,
                             ForkServer& server) {
  const Contract bare = TaskContract(solution.file, {solution.problem}, "");
  const Reply reply = AskForFacts(
      bare, *MakeBackend(bare, DeviceKind::kCpu, options.capability, {}, server)->reference());
  if (reply.stop) Throw(*reply.stop);
  auto facts = nlohmann::ordered_json::parse(reply.task_facts);

  TaskDescription task = {.own_weights = facts.at("weights"),
                          .held = ReadGrowths(facts.at("held")),
                          .steps = ReadGrowths(facts.at("steps")),
                          .has_state = facts.at("has_state")};
  for (const auto& dim : facts.at("dims")) {
    task.dims.push_back({dim.at("name"), dim.at("own"), dim.at("step"), dim.at("least")});
  }
  auto& plan = facts.at("plan");
  const std::vector<std::string> kept = OwnWeights(solution, plan.dump(), options, server);
  for (const auto& tensor : facts.at("tensors")) {
    const std::string name = tensor.at("name");
    const std::string weight = plan.at("tensors").at(name).value("weight", "");
    if (std::ranges::count(kept, weight) > 0) {
      plan.at("tensors").erase(name);
      continue;
    }
    std::erase(task.own_weights, weight);
    task.tensors.push_back({tensor.at("line"), tensor.at("dims")});
  }
  task.plan = plan.dump();
  return task;
}

}  // namespace kwitness::inline task
