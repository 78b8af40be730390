// `kwitness bench`: what it measures for one target, and how that is shown.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/check/bugs/result.h"
#include "engine/check/runner_client/backend.h"
#include "engine/protocol/messages.h"
#include "engine/tools/bench/plan.h"

namespace kwitness::inline bench {

// In milliseconds. Three in five runs lie between `low` and `high`.
struct Timing {
  double median = 0;
  double low = 0;
  double high = 0;
  int64_t runs = 0;
  std::string failure;  // Why there were no runs, if they were tried.

  static Timing Of(std::vector<double> milliseconds);
};

struct SizeTimes {
  Input input;        // Without its tensors' values.
  int64_t bytes = 0;  // Each input read once and each result written once.
  Timing kernel;
  Timing eager;
  Timing compiled;
  Configs configs;  // What each autotuner chooses when this size is the first that it meets.

  double GigabytesPerSecond(const Timing& timing) const {
    return static_cast<double>(bytes) / timing.median / 1e6;
  }
};

// Two sizes share an autotuner's key but not their best config, so the first to be met decides for
// both.
struct KeyClash {
  std::string kernel;
  std::vector<std::string> key;
  Input at;
  Input tuned_at;
  std::string best_config;
  std::string reused_config;  // The winner at `tuned_at`.
  Timing best;                // Both are of the whole launcher, at `at`.
  Timing reused;

  double Slowdown() const { return reused.median / best.median; }
};

struct Benchmark {
  std::string device;
  std::vector<SizeTimes> sizes;
  std::string no_baselines;  // Why PyTorch was not timed at all, if it was not.
  std::vector<KeyClash> clashes;
};

// Keeps it if it costs more than noise explains, and more than this kernel's other clashes.
void AddClash(KeyClash clash, std::vector<KeyClash>& clashes);

// "M=4096 N=1024 T=f16 eps=0.5": the dims, types and scalars.
std::vector<std::string> SizeWords(const Input& input);
std::string SizeText(const Input& input);

// "12.3 us", "1.23 ms"
std::string TimeText(double milliseconds);

// Fills `benchmark` in as it goes. Throws Unsupported if there is no GPU or the launcher fails at
// some size, and UserError if it does not build.
void Bench(const Rules& rules, const BenchPlan& plan, const NvccFlags& flags,
           const std::filesystem::path& python, Benchmark& benchmark);

// A benchmark for people, for scripts and as a picture.

// What is timed at each size.
struct Contender {
  std::string_view name;
  const char* key;  // In JSON.
  Timing SizeTimes::*timing;
};

inline constexpr std::array<Contender, 3> kContenders = {
    {{"kernel", "kernel", &SizeTimes::kernel},
     {"eager PyTorch", "eager", &SizeTimes::eager},
     {"torch.compile", "compiled", &SizeTimes::compiled}}};

std::string BenchTable(const Benchmark& benchmark);

// In these two, `benchmarks` has one for each result. It has no sizes if nothing was timed.

// The report of `check`, with one more key in each result.
std::string BenchJson(std::span<const Result> results, std::span<const Benchmark> benchmarks);

// SVG.
std::string BenchPlot(std::span<const Result> results, std::span<const Benchmark> benchmarks);

}  // namespace kwitness::inline bench
