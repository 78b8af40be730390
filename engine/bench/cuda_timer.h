// Times a CUDA launcher, with no Python.
#pragma once

#include <vector>

#include "engine/bench/benchmark.h"
#include "engine/bench/staging.h"
#include "engine/target/backend.h"
#include "engine/target/cuda/compile_cache.h"
#include "engine/target/cuda/variants.h"

namespace kwitness {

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

}  // namespace kwitness
