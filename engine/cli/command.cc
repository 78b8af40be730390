#include "engine/cli/command.h"

#include <random>

#include "engine/core/errors.h"

namespace kwitness::inline cli {
namespace {

constexpr int64_t kMostCases = int64_t{1} << 60;

}  // namespace

void Command::DeclareTargets(Options& options) {
  options.Positionals("TARGET", "A .py, .cu or .kw file, FILE:ENTRY, or a folder", operands_,
                      Options::Need::kRequired);
}

void Command::DeclarePython(Options& options) {
  options.Value("--python", "PATH", "The Python that has torch, Triton and your packages",
                [&](Word word) { python_ = ReadPath(word); });
}

void Command::DeclareJson(Options& options) {
  options.Flag("--json", "Print one JSON object instead of reports", json_);
}

void Command::DeclareNvccOptions(Options& options) {
  options.List("-I", "DIR", "A folder of headers, for CUDA targets",
               [&](Word word) { run_.nvcc.include_folders.push_back(ReadPath(word)); });
  options.List("-D", "NAME[=VALUE]", "A macro, for CUDA targets", [&](Word word) {
    if (!IsDefinition(word)) throw UserError("should be NAME or NAME=VALUE");
    run_.nvcc.definitions.push_back(word);
  });
}

void Command::DeclareRunOptions(Options& options, Word default_arch) {
  options.Value("--device", "cpu|cuda", "Where kernels run (cpu)",
                [&](Word word) { run_.device = ReadDevice(word); });
  options.Value("--arch", "sm_NN", "The GPU to compile for (" + default_arch + ")", [&](Word word) {
    const Arch arch = ReadArch(word);
    run_.capability = arch.capability;
    run_.nvcc.arch_suffix = arch.suffix;
  });
  DeclareNvccOptions(options);
  options.Flag("--unoptimized", "For CUDA targets, also warn of faults that the optimiser hides",
               run_.nvcc.unoptimized);
}

void Command::DeclareSearchOptions(Options& options, Word time_help, std::optional<uint64_t> seed) {
  search_.seed = seed ? *seed : std::random_device{}();
  search_.corpus = kDefaultCorpus;
  options.Value("--time", "SECONDS", time_help,
                [&](Word word) { search_.seconds = ReadSeconds(word); });
  options.Value("--cases", "N", "Stop after this many cases per target",
                [&](Word word) { search_.cases = ReadCount(word, kMostCases); });
  options.Value("--seed", "N",
                "With --cases and one job, repeats a run exactly (" +
                    (seed ? std::to_string(*seed) : "random") + ")",
                [&](Word word) {
                  search_.seed = ReadSeed(word);
                  is_seed_given_ = true;
                });
  options.Value("--jobs", "N", "Searches to run at once (1)", [&](Word word) {
    search_.jobs = static_cast<int>(ReadCount(word, kMostJobs));
    are_jobs_given_ = true;
  });
  options.Value("--search", "guided|random", "Whether coverage guides the search (guided)",
                [&](Word word) { search_.guided = ReadChoice(word, "guided", "random"); });
  options.Value("--corpus", "DIR", "Where witnesses are saved (witnesses)",
                [&](Word word) { search_.corpus = ReadPath(word); });
}

void Command::ShareRunOptions() {
  search_.device = run_.device;
  search_.strict = run_.strict;
  search_.nvcc = run_.nvcc;
  search_.capability = run_.capability.value_or(search_.capability);
  run_.capability = search_.capability;
}

}  // namespace kwitness::inline cli
