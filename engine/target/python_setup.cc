#include "engine/target/python_setup.h"

#include <nlohmann/json.hpp>

#include "engine/core/paths.h"

namespace kwitness {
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
                {"call", nullptr},
                {"parameters", json::array()},
                {"sizes", json::array()},
                {"folder", AbsolutePath(contract.where.file).parent_path().string()},
                {"capability", capability}};
  if (contract.call) {
    setup["call"] = {{"text", contract.call->text}, {"where", ToJson(contract.call->where)}};
  }
  for (const Parameter& parameter : contract.parameters) setup["parameters"] += parameter.name;
  for (const Dim& dim : contract.dims) setup["sizes"] += dim.name;
  for (const TypeVariable& type : contract.types) setup["sizes"] += type.name;
  return setup.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace kwitness
