// Writes the WITNESS dictionary of templates/reproducer.py.

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "engine/check/runner_client/fork_server.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/report/documents/reproducer.h"
#include "engine/report/documents/template_text.h"
#include "engine/report/printable.h"
#include "engine/witness/launch_json.h"

namespace kwitness::inline report {
namespace {

namespace fs = std::filesystem;
using Role = AllowedResult::Role;

// Keys, and their values as Python.
using Entries = std::vector<std::pair<std::string, std::string>>;

std::string Dictionary(const Entries& entries) {
  std::vector<std::string> items;
  items.reserve(entries.size());
  for (const auto& [key, value] : entries) items.push_back(PythonString(key) + ": " + value);
  std::string line = fmt::format("{{{}}}", fmt::join(items, ", "));
  if (line.size() <= 90 && line.find('\n') == std::string::npos) return line;
  std::string out = "{";
  for (const char c : fmt::format("\n{},", fmt::join(items, ",\n"))) {
    out += c;
    if (c == '\n') out += "    ";
  }
  return out + "\n}";
}

std::string List(const std::vector<std::string>& items) {
  return "[" + Wrapped(items, ", ", ",\n    ") + "]";
}

std::string Strings(std::vector<std::string> texts) {
  for (std::string& text : texts) text = PythonString(text);
  return List(texts);
}

std::string PythonNumbers(const std::vector<NumberRun>& runs) {
  std::vector<std::string> items;
  for (const auto& [text, count] : runs) {
    if (count > 3) {
      items.push_back(fmt::format("*[{}] * {}", text, count));
    } else {
      items.insert(items.end(), count, text);
    }
  }
  return List(items);
}

std::string TorchType(DType type) { return fmt::format("torch.{}", TorchNameOf(type)); }

struct PythonValue {
  bool writable = false;

  std::string operator()(std::monostate /*none*/) const { return "None"; }
  std::string operator()(bool value) const { return value ? "True" : "False"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(const std::string& value) const { return PythonString(value); }
  std::string operator()(double value) const {
    const std::string text = ToText(value);
    return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
  }
  std::string operator()(const TensorArgument& tensor) const {
    Entries entries = {{"dtype", TorchType(tensor.values.type)},
                       {"shape", ToText(tensor.values.shape)},
                       {"strides", ToText(tensor.placement.strides)},
                       {"offset", std::to_string(tensor.placement.offset)},
                       {"storage", std::to_string(tensor.placement.storage_size)},
                       {"values", PythonNumbers(RunsOf(tensor.values))}};
    if (tensor.unbacked()) entries.emplace_back("uniform", "True");
    if (writable) entries.emplace_back("writable", "True");
    return Dictionary(entries);
  }
};

std::string CaseText(const Contract& contract, const Input& input, bool backward_with_ones) {
  Entries sizes;
  for (const auto& [name, size] : input.dims) sizes.emplace_back(name, std::to_string(size));
  for (const auto& [name, type] : input.types) sizes.emplace_back(name, TorchType(type));
  Entries arguments;
  for (size_t i = 0; i < input.arguments.size(); ++i) {
    const Parameter& parameter = contract.parameters[i];
    const PythonValue text = {parameter.inout || parameter.overwritten};
    arguments.emplace_back(parameter.name, std::visit(text, input.arguments[i].value));
  }
  Entries upstream;
  for (const Argument& gradient : input.upstream) {
    const PythonValue text = {contract.upstream && contract.upstream->overwritten};
    upstream.emplace_back(gradient.name, std::visit(text, gradient.value));
  }
  Entries entries = {{"sizes", Dictionary(sizes)}, {"arguments", Dictionary(arguments)}};
  if (!upstream.empty()) entries.emplace_back("upstream", Dictionary(upstream));
  if (backward_with_ones && !contract.gradients.empty()) entries.emplace_back("backward", "True");
  return Dictionary(entries);
}

std::string ResultText(const AllowedResult& result) {
  if (result.ignored) return "\"ignored\"";
  if (!result.type) return "None";
  const LimitRuns runs = RunsOf(result.elements);
  Entries entries = {{"dtype", TorchType(*result.type)},
                     {"shape", ToText(result.shape)},
                     {"values", PythonNumbers(runs.values)},
                     {"low", PythonNumbers(runs.low)},
                     {"high", PythonNumbers(runs.high)}};
  if (std::ranges::any_of(result.elements, &Allowance::nan)) {
    entries.emplace_back("nan", PythonNumbers(runs.nan));
  }
  if (result.any_float) entries.emplace_back("any_float", "True");
  return Dictionary(entries);
}

void AddResults(const ReportData& data, const Contract& contract, Entries& entries) {
  if (data.failure().input.huge || !data.no_results.empty()) return;
  std::map<Role, Entries> by_role;
  for (const ShownResult& shown : data.results) {
    const AllowedResult& result = shown.allowed;
    if (result.type || result.role != Role::kGradient) {
      by_role[result.role].emplace_back(result.name, ResultText(result));
    }
  }
  if (contract.reference || !contract.outputs.empty()) {
    entries.emplace_back("returned", Dictionary(by_role[Role::kReturned]));
  }
  for (const auto& [role, key] :
       {std::pair{Role::kUpdated, "inout"}, std::pair{Role::kGradient, "gradients"}}) {
    if (by_role.contains(role)) entries.emplace_back(key, Dictionary(by_role[role]));
  }
}

std::string PlaceText(const FunctionName& function, const fs::path& file) {
  if (function.file.empty()) return Dictionary({{"module", PythonString(function.module)}});
  return Dictionary({{"file", PythonString(BesideFile(function.file, file))}});
}

void AddCall(const Contract& contract, const fs::path& file, Entries& entries) {
  std::vector<std::string> names;
  names.reserve(contract.parameters.size());
  for (const Parameter& parameter : contract.parameters) names.push_back(parameter.name);
  if (const std::optional<TaskLink>& task = contract.task) {
    entries.emplace_back("task",
                         Dictionary({{"problem", PythonString(BesideFile(task->problem, file))},
                                     {"plan", PythonString(task->plan)}}));
    for (const Dim& dim : contract.dims) {
      if (!dim.parameter) names.push_back(dim.name);
    }
    for (std::string& name : names) name = fmt::format("{0}={0}", name);
  }
  const std::string call = fmt::format("{}({})", contract.launcher.name, fmt::join(names, ", "));
  const fs::path folder = AbsolutePath(contract.where.file).parent_path();
  entries.insert(entries.end(),
                 {{"source", PlaceText(contract.launcher, file)},
                  {"folder", PythonString(BesideFile(folder, file))},
                  {"entry", PythonString(contract.launcher.name)},
                  {"call", PythonString(contract.call ? contract.call->text : call)}});
  for (const auto& [key, hook] :
       {std::pair{"setup", contract.setup}, std::pair{"reset", contract.reset}}) {
    if (!hook) continue;
    entries.emplace_back(key,
                         fmt::format("({}, {})", PlaceText(*hook, file), PythonString(hook->name)));
  }
  if (!contract.gradients.empty()) entries.emplace_back("grad", Strings(contract.gradients));
  if (contract.builds.empty()) return;
  std::vector<std::string> builds;
  builds.reserve(contract.builds.size());
  for (const Build& build : contract.builds) {
    builds.push_back(fmt::format("({}, {})", Strings(build.names), PythonString(build.text)));
  }
  entries.emplace_back("builds", List(builds));
  // A file that registers an operator cannot be loaded twice.
  const std::string place = PlaceText(contract.reference.value_or(contract.launcher), file);
  if (place != PlaceText(contract.launcher, file)) entries.emplace_back("reference", place);
}

void AddPlatform(const Failure& failure, Entries& entries) {
  std::vector<std::string> configs;
  for (const auto& [kernel, config] : failure.configs) {
    // Namesakes are told apart as "kernel (2)".
    configs.push_back(fmt::format("({}, {})", PythonString(kernel.substr(0, kernel.find(' '))),
                                  PythonString(config)));
  }
  entries.emplace_back("configs", List(configs));
  const Platform& platform = failure.input.platform;
  if (platform.cold_tuner) entries.emplace_back("cold_tuner", "True");
  if (platform.side_stream) entries.emplace_back("side_stream", "True");
  if (platform.second_gpu) entries.emplace_back("second_gpu", "True");
  if (platform.sm_count != Platform{}.sm_count) {
    entries.emplace_back("sm_count", std::to_string(platform.sm_count));
  }
  if (failure.input.huge) entries.emplace_back("huge", "True");
}

void AddPlan(const HardwarePlan& plan, Entries& entries) {
  entries.emplace_back("runs", std::to_string(plan.runs));
  if (plan.seconds > 0) entries.emplace_back("seconds", std::to_string(plan.seconds));
  if (!plan.fences.empty()) entries.emplace_back("fences", Strings(plan.fences));
  if (!plan.blind.empty()) entries.emplace_back("blind", PythonString(Printable(plan.blind)));
  if (!plan.note.empty()) entries.emplace_back("note", PythonString(plan.note));
}

// As zlib.adler32.
uint32_t Checksum(const fs::path& file) {
  constexpr uint32_t kModulus = 65521;
  uint32_t sum = 1;
  uint32_t sum_of_sums = 0;
  std::ifstream stream(file, std::ios::binary);
  for (char c = 0; stream.get(c);) {
    sum = (sum + static_cast<uint8_t>(c)) % kModulus;
    sum_of_sums = (sum_of_sums + sum) % kModulus;
  }
  return sum_of_sums << 16 | sum;
}

// While these files are unchanged the bug is there, whatever a GPU makes of it.
std::string FaultySources(const ReportData& data, const Contract& contract, const fs::path& file) {
  std::set<std::string> sources = {contract.launcher.file};
  for (const Mark& mark : data.finding().marks) sources.insert(mark.where.file);
  for (const auto& [where, reach] : data.replay.tally.reach) {
    if (reach.reached != 0) sources.insert(where.file);
  }
  std::map<std::string, std::string> checksums;
  for (const std::string& source : sources) {
    if (!fs::is_regular_file(source)) continue;
    checksums[BesideFile(source, file)] = fmt::format("0x{:08X}", Checksum(source));
  }
  return Dictionary({checksums.begin(), checksums.end()});
}

}  // namespace

std::string PythonReproducer(const ReportData& data, const fs::path& file) {
  const Contract& contract = data.contract.value();
  const Failure& failure = data.failure();
  const HardwarePlan plan = PlanFor(data);
  Entries entries = {{"kind", PythonString(NameOf(failure.finding.kind))},
                     {"claim", PythonString(Printable(failure.finding.message))}};
  AddCall(contract, file, entries);
  std::vector<std::string> earlier;
  earlier.reserve(failure.input.earlier_calls.size());
  for (const Input& input : failure.input.earlier_calls) {
    earlier.push_back(CaseText(contract, input, !failure.input.interleaved));
  }
  if (!earlier.empty()) {
    entries.emplace_back(failure.input.interleaved ? "interleaved" : "earlier", List(earlier));
  }
  if (failure.input.second_backward) entries.emplace_back("second_backward", "True");
  std::vector<std::string> overwritten;
  for (size_t i = 0; i < contract.outputs.size(); ++i) {
    const Output& output = contract.outputs[i];
    if (output.overwritten || output.ignored) overwritten.push_back(std::to_string(i));
  }
  if (!overwritten.empty()) entries.emplace_back("overwritten_results", List(overwritten));
  entries.emplace_back("case", CaseText(contract, failure.input, failure.input.huge));
  AddResults(data, contract, entries);
  AddPlatform(failure, entries);
  AddPlan(plan, entries);
  if (data.fails_today) {
    entries.emplace_back("faulty_sources", FaultySources(data, contract, file));
  }

  std::string relaunch;
  if (contract.launch) {
    constexpr size_t kMostBytes = 1 << 20;
    entries.emplace_back(
        "launch",
        PythonString(LaunchJson(*contract.launch, AbsolutePath(file).parent_path()).dump()));
    relaunch = ReadTextFile(PythonPackageRoot() / "kwitness/run/relaunch.py", kMostBytes);
  }

  std::set<std::string> parts;
  for (const auto& [key, value] : entries) parts.insert(key);
  return FillTemplate(
      kPythonTemplate,
      {{"witness", "WITNESS = " + Dictionary(entries) + "\n"}, {"relaunch", relaunch}}, parts);
}

}  // namespace kwitness::inline report
