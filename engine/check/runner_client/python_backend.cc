#include "engine/check/runner_client/python_backend.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "engine/check/runner_client/source_log.h"
#include "engine/core/paths.h"

namespace kwitness::inline runner_client {
namespace {

using nlohmann::json;

json ToJson(const SourceLocation& where) {
  return {AbsolutePath(where.file).string(), where.line, where.column};
}

json ToJson(const FunctionName& function) {
  return {{"file", function.file.empty() ? "" : AbsolutePath(function.file).string()},
          {"module", function.module},
          {"name", function.name},
          {"where", ToJson(function.where)}};
}

}  // namespace

std::string PythonSetup(const Contract& contract, int capability) {
  json setup = {{"launcher", ToJson(contract.launcher)},
                {"reference", contract.reference ? ToJson(*contract.reference) : json()},
                {"setup", contract.setup ? ToJson(*contract.setup) : json()},
                {"reset", contract.reset ? ToJson(*contract.reset) : json()},
                {"checks_values", ChecksValues(contract)},
                {"call", nullptr},
                {"parameters", json::array()},
                {"sizes", json::array()},
                {"folder", AbsolutePath(contract.where.file).parent_path().string()},
                {"source_log", SourceLogPath()},
                {"capability", capability}};
  if (contract.call) {
    setup["call"] = {{"text", contract.call->text}, {"where", ToJson(contract.call->where)}};
  }
  for (const Parameter& parameter : contract.parameters) setup["parameters"] += parameter.name;
  if (const std::optional<SavedLaunch>& launch = contract.launch) {
    setup["launch"] = json::array({json::parse(launch->details), ToJson(launch->where)});
  }
  setup["gradients"] = contract.gradients;
  setup["builds"] = json::array();
  for (const Build& build : contract.builds) {
    setup["builds"] +=
        {{"names", build.names}, {"text", build.text}, {"where", ToJson(build.where)}};
  }
  setup["ignored"] = setup["overwritten_outputs"] = setup["formulas"] = json::array();
  for (const Output& output : contract.outputs) {
    setup["ignored"] += output.ignored;
    setup["overwritten_outputs"] += output.overwritten;
    setup["formulas"] +=
        json::array({output.name, output.reference ? ToText(*output.reference) : "None"});
  }
  if (const std::optional<TaskLink>& task = contract.task) {
    setup["task"] = {{"problem", AbsolutePath(task->problem).string()}, {"plan", task->plan}};
  }
  for (const Dim& dim : contract.dims) setup["sizes"] += dim.name;
  for (const TypeVariable& type : contract.types) setup["sizes"] += type.name;
  return setup.dump(-1, ' ', false, json::error_handler_t::replace);
}

PythonBackend::PythonBackend(const Contract& contract, DeviceKind device, int capability,
                             const ForkServer& server, bool is_reference)
    : Backend(device, capability, {}), setup_(PythonSetup(contract, capability)), server_(server) {
  if (is_reference) {
    json setup = json::parse(setup_);
    setup["task"]["is_reference"] = true;
    setup_ = setup.dump();
  } else if (contract.task) {
    reference_ =
        std::make_unique<PythonBackend>(contract, DeviceKind::kCpu, capability, server, true);
  }
}

Subprocess PythonBackend::Spawn(std::span<const int, 3> descriptors) const {
  std::vector<int> all(descriptors.begin(), descriptors.end());
  // A process that has started a GPU's driver may not fork.
  if (device() == DeviceKind::kCpu) all.push_back(lifeline_.second.get());
  server_.Fork(device(), setup_, all);
  return {};
}

}  // namespace kwitness::inline runner_client
