// The programs that time a launcher, and how they get their inputs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "engine/check/runner_client/backend.h"
#include "engine/check/runner_client/cuda/compile_cache.h"
#include "engine/check/runner_client/cuda/variants.h"
#include "engine/contract/solve/rules.h"
#include "engine/core/case.h"
#include "engine/os/descriptor.h"
#include "engine/tools/bench/bench.h"

namespace kwitness::inline bench {

// Hands inputs to the programs that time them.
struct StagedInput {
  Input input;                   // Its tensors keep their types and shapes, but not their bytes.
  std::vector<int64_t> offsets;  // For each argument that is a tensor: where the file holds those.
};

int64_t BytesOf(DType type, const Shape& shape);

// A file in memory, which the programs that this process starts inherit.
class Staging {
 public:
  Staging();

  StagedInput Add(const Rules& rules, const Case& source);

  int descriptor() const { return file_.get(); }

 private:
  Descriptor file_;
  int64_t size_ = 0;
};

// Times a CUDA launcher, with no Python.
class CudaTimer {
 public:
  // Builds the timing program, unless the cache has it. The contract must outlive the timer.
  // Throws UserError.
  CudaTimer(const Contract& contract, int capability, const NvccFlags& flags);

  // Each input gets a fresh process.
  Timing Time(const Staging& staging, const StagedInput& staged) const;

 private:
  const Contract& contract_;
  std::vector<Variant> variants_;
  Compiled compiled_;
};

// `inputs` are those of `benchmark.sizes`, then the probes. Fills in what it measures. Throws
// Unsupported if that Python cannot time anything.
void TimeInPython(const Contract& contract, const Staging& staging,
                  std::span<const StagedInput> inputs, const std::filesystem::path& python,
                  Benchmark& benchmark);

}  // namespace kwitness::inline bench
