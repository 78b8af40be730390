#include <cmath>

#include "engine/report/json_report.h"
#include "engine/report/json_text.h"
#include "engine/tools/bench/reports.h"
#include "engine/witness/json_layout.h"

namespace kwitness::inline bench {
namespace {

Json Figure(const Timing& timing, double value) {
  return timing.runs > 0 && std::isfinite(value) ? Json(std::round(value * 1e6) / 1e6) : Json();
}

Json TimingJson(const Timing& timing) {
  return {{"median_ms", Figure(timing, timing.median)},
          {"p20_ms", Figure(timing, timing.low)},
          {"p80_ms", Figure(timing, timing.high)},
          {"runs", timing.runs},
          {"failure", TextOrNull(timing.failure)}};
}

Json InputJson(const Input& input) {
  Json made = {{"dims", input.dims}, {"types", Json::object()}, {"scalars", Json::object()}};
  for (const auto& [name, type] : input.types) made["types"][name] = NameOf(type);
  Json& scalars = made["scalars"];
  for (const auto& [name, value] : input.arguments) {
    if (const auto* truth = std::get_if<bool>(&value)) scalars[name] = *truth;
    if (const auto* integer = std::get_if<int64_t>(&value)) scalars[name] = *integer;
    if (const auto* real = std::get_if<double>(&value)) scalars[name] = NumberJson(*real);
    if (std::holds_alternative<std::monostate>(value)) scalars[name] = nullptr;
  }
  return made;
}

Json SizeJson(const SizeTimes& size) {
  Json made = InputJson(size.input);
  made["bytes"] = size.bytes;
  made["configs"] = size.configs;
  for (const Contender& contender : kContenders) {
    const Timing& timing = size.*contender.timing;
    made[contender.key] = nullptr;
    if (timing.runs == 0 && timing.failure.empty()) continue;
    made[contender.key] = TimingJson(timing);
    made[contender.key]["gb_per_s"] = Figure(timing, size.GigabytesPerSecond(timing));
  }
  return made;
}

Json ClashJson(const KeyClash& clash) {
  return {{"kernel", clash.kernel},           {"key", clash.key},
          {"at", InputJson(clash.at)},        {"tuned_at", InputJson(clash.tuned_at)},
          {"best_config", clash.best_config}, {"reused_config", clash.reused_config},
          {"best", TimingJson(clash.best)},   {"reused", TimingJson(clash.reused)}};
}

Json BenchmarkJson(const Benchmark& benchmark) {
  if (benchmark.sizes.empty()) return nullptr;
  Json made = {{"device", benchmark.device},
               {"sizes", Json::array()},
               {"no_baselines", TextOrNull(benchmark.no_baselines)},
               {"key_clashes", Json::array()}};
  for (const SizeTimes& size : benchmark.sizes) made["sizes"].push_back(SizeJson(size));
  for (const KeyClash& clash : benchmark.clashes) made["key_clashes"].push_back(ClashJson(clash));
  return made;
}

}  // namespace

std::string BenchJson(std::span<const Result> results, std::span<const Benchmark> benchmarks) {
  Json report = Json::parse(JsonReport(results));
  for (size_t i = 0; i < results.size(); ++i) {
    report["results"][i]["bench"] = BenchmarkJson(benchmarks[i]);
  }
  return LayOut(report);
}

}  // namespace kwitness::inline bench
