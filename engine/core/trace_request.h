// Asks a runner to record an Execution (execution.h) beside its results.
#pragma once

#include <cstdint>
#include <tuple>

namespace kwitness {

struct TraceRequest {
  // Only every so many programs or blocks of a launch are recorded, and the last. All still run.
  uint32_t sample = 1;
  // Recording stops here, and the run goes on. A reply can hold little more than the default.
  uint64_t max_bytes = uint64_t{192} << 20;

  static auto Fields(auto& self) { return std::tie(self.sample, self.max_bytes); }
};

}  // namespace kwitness
