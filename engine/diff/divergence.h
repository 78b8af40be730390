// The sites at which two runs differ.
#pragma once

#include "engine/diff/contrast.h"

namespace kwitness {

// One way in which the runs differ on one line of the source.
struct Divergence {
  Aspect aspect = Aspect::kValue;
  Sides<SourceLocation> where;  // Of the first time. Line 0 for a run that has no such op.
  // The first time in each program or warp that it affects, earliest first. For kTrips: the trip
  // that only one run makes, and the other run's last. Empty for a launch, or a fault in no one op.
  std::vector<EventPair> firsts;
  std::string message;  // For a launch or a fault.
};

// In the order in which A came to them. But other inputs are bound to give other values and grids,
// so those come after the differences in control flow, masks and addresses.
std::vector<Divergence> FindDivergences(const RunPair& pair);

}  // namespace kwitness
