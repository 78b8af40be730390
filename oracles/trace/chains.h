// Finds the loops in a trace: runs of additions, or of maxima, in which each step continues the
// one before.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/trace.h"

namespace kwitness::trace {

inline constexpr StepId kNoStep = UINT32_MAX;

struct Link {
  StepId next = kNoStep;    // The step that continues this one. Of several, the longest run's.
  uint32_t tail : 30 = 0;   // How many steps follow in that run.
  uint32_t shared : 1 = 0;  // More than one thing uses its value.
  uint32_t tapped : 1 = 0;  // A later step of the run, short of the last, is shared.
};

// One for each step. Throws MalformedBytes if the trace is not sound.
std::vector<Link> FindChains(const Trace& trace);

}  // namespace kwitness::trace
