// Witness -> text. read.cc is its inverse.
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>
#include <sstream>

#include "engine/core/gpu_model.h"
#include "engine/core/paths.h"
#include "engine/witness/arch.h"
#include "engine/witness/json_layout.h"
#include "engine/witness/launch_json.h"
#include "engine/witness/witness.h"

namespace kwitness::inline witness {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// Shorter runs read better spelled out.
constexpr int64_t kShortestRun = 8;

std::string RelativePath(const fs::path& file, const fs::path& folder) {
  return file.empty() ? file : AbsolutePath(file).lexically_relative(AbsolutePath(folder));
}

// What moves as one: the source's repository, or else the folder that has it and its witnesses.
fs::path ProjectOf(const fs::path& source, const fs::path& witness_folder) {
  const fs::path home = SourcePath(source).parent_path();
  fs::path shared;
  fs::path repository;
  for (fs::path folder = home; folder.has_relative_path(); folder = folder.parent_path()) {
    if (shared.empty() && LiesUnder(AbsolutePath(witness_folder), folder)) shared = folder;
    std::error_code unreadable;
    const fs::file_status git = fs::status(folder / ".git", unreadable);
    if (fs::exists(git)) repository = folder;
    // In a submodule it is a file, and the repository around that one counts.
    if (fs::is_directory(git)) break;
  }
  return !repository.empty() ? repository : !shared.empty() ? shared : home;
}

Json ElementJson(const Tensor& tensor, int64_t flat) {
  const Number value = tensor.Get(flat);
  if (!IsFloat(tensor.type)) return NumberJson(value);
  // The f32 nearest to 0.1 is written as 0.1. The reader rounds it back.
  return NumberJson(std::strtod(ToText(value, tensor.type).c_str(), nullptr));
}

// Compares bits, so that NaNs form runs and -0.0 is not taken for 0.0.
int64_t RunLength(const Tensor& tensor, int64_t start) {
  const int width = SizeOf(tensor.type);
  const std::byte* first = tensor.bytes.data() + start * width;
  int64_t length = 1;
  while (start + length < tensor.size() && std::memcmp(first, first + length * width, width) == 0) {
    ++length;
  }
  return length;
}

Json ValuesJson(const Tensor& tensor) {
  Json values = Json::array();
  if (const int64_t count = ElementCount(tensor.shape); tensor.size() < count) {
    values.push_back({{"value", ElementJson(tensor, 0)}, {"repeat", count}});
    return values;
  }
  for (int64_t flat = 0; flat < tensor.size();) {
    const int64_t length = RunLength(tensor, flat);
    const Json value = ElementJson(tensor, flat);
    if (length >= kShortestRun) {
      values.push_back({{"value", value}, {"repeat", length}});
    } else {
      values.insert(values.end(), length, value);
    }
    flat += length;
  }
  return values;
}

struct ValueJson {
  Json operator()(std::monostate /*none*/) const { return {{"type", "none"}}; }
  Json operator()(bool value) const { return {{"type", "bool"}, {"value", value}}; }
  Json operator()(int64_t value) const { return {{"type", "int"}, {"value", value}}; }
  Json operator()(double value) const { return {{"type", "float"}, {"value", NumberJson(value)}}; }
  Json operator()(const std::string& value) const { return {{"type", "str"}, {"value", value}}; }
  Json operator()(const TensorArgument& tensor) const {
    return {{"type", "tensor"},
            {"dtype", NameOf(tensor.values.type)},
            {"shape", tensor.values.shape},
            {"strides", tensor.placement.strides},
            {"offset", tensor.placement.offset},
            {"storage", tensor.placement.storage_size},
            {"values", ValuesJson(tensor.values)}};
  }
};

Json ArgumentsJson(const std::vector<Argument>& list) {
  Json arguments = Json::array();
  for (const Argument& argument : list) {
    Json json = {{"name", argument.name}};
    json.update(std::visit(ValueJson{}, argument.value));
    arguments.push_back(std::move(json));
  }
  return arguments;
}

Json CallJson(const Input& input) {
  Json types = Json::object();
  for (const auto& [name, type] : input.types) types[name] = NameOf(type);
  return {{"dims", input.dims}, {"types", types}, {"arguments", ArgumentsJson(input.arguments)}};
}

Json ContractJson(const Witness& witness, const fs::path& folder) {
  Json lines = Json::array();
  std::istringstream text(witness.contract_text);
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  Json json = {
      {"file", SourcePath(witness.contract_file).lexically_relative(AbsolutePath(folder)).string()},
      {"entry", witness.entry},
      {"lines", lines}};
  for (const fs::path& include : witness.nvcc.include_folders) {
    const bool stays = include.is_absolute() &&
                       !LiesUnder(AbsolutePath(include), ProjectOf(witness.contract_file, folder));
    json["include"].push_back(stays ? include.string() : RelativePath(include, folder));
  }
  for (const std::string& definition : witness.nvcc.definitions)
    json["define"].push_back(definition);
  if (const std::optional<TaskLink>& task = witness.task) {
    json["task"] = {{"problem", RelativePath(task->problem, folder)}, {"plan", task->plan}};
    if (task->other_shapes) json["task"]["other_shapes"] = true;
  }
  if (witness.nvcc.unoptimized && witness.failure.finding.warning) json["unoptimized"] = true;
  return json;
}

// What does not apply is left out.
Json FindingJson(const Failure& failure, const fs::path& folder) {
  const Finding& finding = failure.finding;
  Json json = {{"kind", NameOf(finding.kind)}, {"message", finding.message}};
  if (finding.criterion != Criterion::kInterval) json["criterion"] = NameOf(finding.criterion);
  if (finding.cause != Cause::kUnknown) json["bug_class"] = NameOf(finding.cause);
  if (!finding.tensor.empty()) json["tensor"] = finding.tensor;
  if (finding.index) json["index"] = *finding.index;
  if (finding.expected) json["expected"] = NumberJson(finding.expected);
  if (finding.actual) json["actual"] = NumberJson(finding.actual);
  // The reproducer of a bug that has been fixed has only these to plan its checks by.
  if (finding.memory != MemoryState::kOther) json["memory"] = NameOf(finding.memory);
  if (finding.error) json["error"] = true;
  if (finding.writes) json["writes"] = true;
  if (!finding.fix.empty()) json["fix"] = finding.fix;
  if (!failure.confirmed_in.empty()) json["confirmed_in"] = failure.confirmed_in;
  if (failure.on_task_inputs) json["on_task_inputs"] = *failure.on_task_inputs;
  json["marks"] = Json::array();
  for (const auto& [where, label] : finding.marks) {
    json["marks"].push_back({{"file", RelativePath(where.file, folder)},
                             {"line", where.line},
                             {"column", where.column},
                             {"label", label}});
  }
  return json;
}

Json PlatformJson(const Witness& witness) {
  const Platform& platform = witness.failure.input.platform;
  Json json = {{"arch", ArchName(witness.capability) + witness.nvcc.arch_suffix},
               {"sm_count", std::min(platform.sm_count, GpuModelOf(witness.capability).sm_count)},
               {"schedule_seed", platform.schedule_seed},
               {"cold_tuner", platform.cold_tuner},
               {"configs", witness.failure.configs}};
  if (platform.ptx) json["ptx"] = true;
  if (platform.side_stream) json["side_stream"] = true;
  if (platform.second_gpu) json["second_gpu"] = true;
  return json;
}

}  // namespace

std::string FormatWitness(const Witness& witness, const fs::path& folder) {
  const Failure& failure = witness.failure;
  Json json = {{"format", kWitnessFormat},
               {"version", kWitnessVersion},
               {"contract", ContractJson(witness, folder)},
               {"finding", FindingJson(failure, folder)}};
  if (failure.input.launch) {
    json["version"] = kNewestWitnessVersion;
    json["launch"] = LaunchJson(*failure.input.launch, folder);
  }
  json.update(CallJson(failure.input));
  if (!failure.input.upstream.empty()) json["upstream"] = ArgumentsJson(failure.input.upstream);
  json["platform"] = PlatformJson(witness);
  json["calls"] = failure.calls;
  for (const Input& earlier : failure.input.earlier_calls) {
    if (failure.input.earlier_calls.size() == 1) {
      json["earlier_call"] = CallJson(earlier);
    } else {
      json["earlier_calls"].push_back(CallJson(earlier));
    }
  }
  if (failure.input.interleaved) json["interleaved"] = true;
  if (failure.input.second_backward) json["second_backward"] = true;
  if (failure.input.huge) json["huge"] = true;
  if (failure.input.sampled) json["sampled"] = true;
  if (failure.input.ordinary) json["ordinary"] = true;
  if (witness.device != DeviceKind::kCpu) json["device"] = NameOf(witness.device);
  return LayOut(json);
}

}  // namespace kwitness::inline witness
