// A benchmark as a table, and as JSON.
#include "engine/report/reports.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/report/json_text.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"
#include "engine/tools/bench/bench.h"
#include "engine/witness/json_layout.h"

namespace kwitness::inline bench {
namespace {

constexpr const char* kColumns = "    {:<14}{:>11}{:>24}{:>9}{:>11}\n";

std::string TimingRow(const SizeTimes& size, const Contender& contender) {
  const Timing& timing = size.*contender.timing;
  if (timing.runs == 0) {
    if (timing.failure.empty()) return "";
    return fmt::format("    {:<14}  failed: {}\n", contender.name, Printable(timing.failure));
  }
  return fmt::format(
      kColumns, contender.name, TimeText(timing.median),
      TimeText(timing.low) + " to " + TimeText(timing.high),
      fmt::format("{:.1f}", size.GigabytesPerSecond(timing)),
      size.kernel.runs > 0 ? fmt::format("{:.2f}x", timing.median / size.kernel.median) : "");
}

std::string WhatDiffers(const Input& input, const Input& other) {
  std::vector<std::string> words = SizeWords(input);
  for (const std::string& word : SizeWords(other)) std::erase(words, word);
  return fmt::format("{}", fmt::join(words, " "));
}

std::string ClashRows(const KeyClash& clash) {
  const std::string tuned_at = WhatDiffers(clash.tuned_at, clash.at);
  return Row("note", fmt::format("the autotune key of {}, [{}], cannot tell {} from {}",
                                 clash.kernel, fmt::join(clash.key, ", "),
                                 WhatDiffers(clash.at, clash.tuned_at), tuned_at)) +
         Row("", fmt::format("{} takes {} with {}", SizeText(clash.at), TimeText(clash.best.median),
                             clash.best_config)) +
         Row("",
             fmt::format("after {} it takes {}, {:.2f} times as long, with {}", tuned_at,
                         TimeText(clash.reused.median), clash.Slowdown(), clash.reused_config)) +
         Row("try", "add the size that differs, or a bucket of it, to `key`");
}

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
  return {{"device", benchmark.device},
          {"sizes", ListOf(benchmark.sizes, SizeJson)},
          {"no_baselines", TextOrNull(benchmark.no_baselines)},
          {"key_clashes", ListOf(benchmark.clashes, ClashJson)}};
}

}  // namespace

std::string BenchTable(const Benchmark& benchmark) {
  std::string text = "\n" + Row("device", benchmark.device) + "\n";
  text += fmt::format(kColumns, "", "median", "20% to 80% of runs", "GB/s", "vs kernel");
  for (const SizeTimes& size : benchmark.sizes) {
    text += fmt::format("  {}\n", Printable(SizeText(size.input)));
    for (const Contender& contender : kContenders) text += TimingRow(size, contender);
    for (const auto& [kernel, config] : size.configs) {
      text += fmt::format("    {:<14}  {}: {}\n", "config", Printable(kernel), Printable(config));
    }
  }
  if (!benchmark.no_baselines.empty()) {
    text += "\n" + Row("note", "PyTorch was not timed: " + benchmark.no_baselines);
  }
  for (const KeyClash& clash : benchmark.clashes) text += "\n" + ClashRows(clash);
  return text;
}

std::string BenchJson(std::span<const Result> results, std::span<const Benchmark> benchmarks) {
  Json report = Json::parse(JsonReport(results));
  for (size_t i = 0; i < results.size(); ++i) {
    report["results"][i]["bench"] = BenchmarkJson(benchmarks[i]);
  }
  return LayOut(report);
}

}  // namespace kwitness::inline bench
