// Has python/kwitness/bench time a Python launcher, and the baselines of any target.
#include <nlohmann/json.hpp>

#include "engine/check/runner_client/fork_server.h"
#include "engine/check/runner_client/python_backend.h"
#include "engine/core/errors.h"
#include "engine/tools/bench/timers.h"

namespace kwitness::inline bench {
namespace {

using nlohmann::json;

struct ArgumentJson {
  int64_t offset;

  json operator()(std::monostate /*none*/) const { return nullptr; }
  // As text, since JSON has no infinity.
  json operator()(double value) const { return {{"float", ToText(value)}}; }
  json operator()(const TensorArgument& tensor) const {
    return {{"dtype", TorchNameOf(tensor.values.type)},
            {"shape", tensor.values.shape},
            {"offset", offset}};
  }
  json operator()(const auto& value) const { return value; }
};

json CaseJson(const Contract& contract, const StagedInput& staged) {
  const Input& input = staged.input;
  json made = {{"dims", input.dims}, {"types", json::object()}};
  made["arguments"] = made["result_types"] = json::object();
  for (const auto& [name, type] : input.types) made["types"][name] = TorchNameOf(type);
  for (size_t i = 0; i < input.arguments.size(); ++i) {
    const auto& [name, value] = input.arguments[i];
    made["arguments"][name] = std::visit(ArgumentJson{staged.offsets[i]}, value);
  }
  const auto add_result = [&](const auto& result) {
    if (!result.reference) return;
    made["result_types"][result.name] = TorchNameOf(ResolveType(result.type, input.types));
  };
  std::ranges::for_each(contract.outputs, add_result);
  std::ranges::for_each(contract.parameters, add_result);
  return made;
}

json RequestJson(const Contract& contract, const Staging& staging,
                 std::span<const StagedInput> inputs, size_t timed) {
  json request = json::parse(PythonSetup(contract, 0));
  if (contract.host == HostLanguage::kCuda) request["launcher"] = nullptr;
  request["file"] = staging.descriptor();
  request["timed"] = timed;
  request["cases"] = request["writable"] = request["updates"] = json::array();
  for (const StagedInput& staged : inputs) request["cases"] += CaseJson(contract, staged);
  for (const Parameter& parameter : contract.parameters) {
    if (parameter.inout || parameter.overwritten) request["writable"] += parameter.name;
    if (!parameter.reference) continue;
    request["updates"] += json::array({parameter.name, ToText(*parameter.reference)});
  }
  return request;
}

json Exchange(const std::filesystem::path& python, const json& request) {
  Subprocess timer = StartPython(python, "bench", {}, DeviceKind::kCuda);
  WriteAll(timer.socket(), request.dump());
  shutdown(timer.socket().get(), SHUT_WR);
  const std::string text = timer.ReadAndWait();
  json answer = json::parse(text, nullptr, false);
  if (!answer.is_object()) throw Unsupported(text.empty() ? "Python ended while timing" : text);
  if (answer.contains("failure")) throw Unsupported(answer["failure"].get<std::string>());
  return answer;
}

// A list of milliseconds, or why there is none.
Timing ReadTiming(const json& runs) {
  return runs.is_string() ? Timing{.failure = runs} : Timing::Of(runs);
}

}  // namespace

void TimeInPython(const Contract& contract, const Staging& staging,
                  std::span<const StagedInput> inputs, const std::filesystem::path& python,
                  Benchmark& benchmark) {
  const json answer =
      Exchange(python, RequestJson(contract, staging, inputs, benchmark.sizes.size()));
  for (size_t i = 0; i < answer.at("sizes").size(); ++i) {
    const json& measured = answer["sizes"][i];
    SizeTimes& size = benchmark.sizes.at(i);
    if (measured.contains("kernel")) size.kernel = ReadTiming(measured["kernel"]);
    if (measured.contains("eager")) size.eager = ReadTiming(measured["eager"]);
    if (measured.contains("compiled")) size.compiled = ReadTiming(measured["compiled"]);
    size.bytes += measured.value("result_bytes", int64_t{0});
    size.configs = measured.value("configs", Configs());
  }
  for (const json& rival : answer.at("rivals")) {
    AddClash({.kernel = rival.at("kernel"),
              .key = rival.at("key"),
              .at = inputs[rival.at("at")].input,
              .tuned_at = inputs[rival.at("tuned_at")].input,
              .best_config = rival.at("best_config"),
              .reused_config = rival.at("reused_config"),
              .best = ReadTiming(rival.at("best")),
              .reused = ReadTiming(rival.at("reused"))},
             benchmark.clashes);
  }
}

}  // namespace kwitness::inline bench
