// Judges two accesses to one byte, of which at least one writes. Every race between threads is
// reported from here.
#pragma once

#include "engine/core/findings/asynchrony.h"
#include "engine/machine/ptx/exec/block.h"
#include "engine/machine/ptx/memory/footprint.h"

namespace kwitness::ptx {

using findings::Gap;
using findings::Touch;

// Accesses before this precede every thread that can reach the allocation.
inline AccessId Horizon(const Warp& warp, const Allocation& allocation) {
  return allocation.storage.is_scratch && !warp.launch.shares_memory
             ? warp.block.order.barrier
             : warp.launch.order.first_access();
}
inline AccessId Horizon(const Footprint& footprint) {
  return Horizon(footprint.warp, *footprint.region.allocation);
}

inline findings::Distance Between(Thread a, Thread b) {
  using enum findings::Distance;
  if (a.warp == b.warp) return a.lane == b.lane ? kThread : kWarp;
  return a.block() == b.block() ? kBlock : kGrid;
}

// Libraries know what they do with `volatile`, so theirs is only a relaxed access.
inline bool IsUsersVolatile(AccessMode mode) {
  return mode.ordering == Ordering::kVolatile && !mode.is_library_code;
}

findings::Agent AgentOf(const Launch& launch, AccessMode mode);
// For Gluon.
bool InOnePartition(const LaunchShape& shape, Thread a, Thread b);

// For a race in which a copy or a product takes part. Throws Fault, warns, or does nothing.
void ReportAsynchronous(Launch& launch, const findings::Race& race, AccessMode now,
                        AccessMode earlier, bool in_one_cluster);

// Holds one lane's access against earlier ones. Each function may warn, or throw Fault.
struct ConflictCheck {
  const Footprint& footprint;
  int lane;
  Touch now;
  AccessId horizon = Horizon(footprint);
  // Whether a strong access needs an order too, as when `volatile` is used on data.
  bool strong_conflicts = false;

  void After(AccessId id, Touch then, int64_t cell) const {
    if (id >= horizon) Judge(id, then, cell);
  }
  void AfterReads(int64_t cell) const;
  void AfterUpdates(int64_t cell) const;

  // For a fault that no order excuses.
  void Report(AccessId id, Touch then, Gap gap) const;

 private:
  void Judge(AccessId id, Touch then, int64_t cell) const;
  void AfterEach(const AccessLists& lists, Touch then, int64_t cell) const;
};

}  // namespace kwitness::ptx
