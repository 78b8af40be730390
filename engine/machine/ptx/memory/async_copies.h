// The copies of cp.async, from when they are issued until a thread has waited for them. flights.h
// has the bulk ones.
//
// A copy moves its bytes at once, and is checked against earlier accesses then. While it is in
// flight, its target reads as poison, and a write to its source or target is a race. When it ends,
// its reads and writes are logged again, so other threads need a barrier after the wait.
#pragma once

#include <optional>
#include <vector>

#include "engine/machine/ptx/memory/footprint.h"

namespace kwitness::ptx {

// The reading or the writing of up to 16 bytes.
struct PendingAccess {
  Place place;
  int size = 0;
  AccessId id = 0;  // Of the copy as it was issued, with its lane.
  uint32_t group = 0;
  std::array<TaintCode, 4> taints{};  // Of the words written.
};

struct CopyQueue {
  std::vector<PendingAccess> reads;
  std::vector<PendingAccess> writes;
  PerLane<uint32_t> groups{};  // How many each lane has committed.
};

struct WarpCopies {
  CopyQueue queue;
  // Those before this are also tracked by an mbarrier, so others may wait for them too.
  AccessId handed_over = 0;
  SyncPoint ended = 0;  // After those of them that have ended.
};

// Both take words, and the id under which the copy was logged.
void BeginCopyRead(Warp& warp, const Transfer& source, AccessId id);
void BeginCopyWrite(Warp& warp, const Transfer& target, Payload& payload, AccessId id);

// Throws Fault if the lane's write would change what a copy still reads or writes. `value` is null
// for an atomic.
void RequireNoCopy(const Footprint& footprint, int lane, const std::byte* value);

// The active lanes wait for their copies, but for those of the `keep` newest groups and any not yet
// in one.
void WaitForCopies(Warp& warp, std::optional<uint32_t> keep);
// Ends copies for a thread that has waited at an mbarrier, and gives a point after them.
SyncPoint EndAtBarrier(Warp& issuer, LaneMask lanes, AccessId before);
// The block has exited. Its kernel does not end before its copies do.
void EndAtExit(Warp& warp);

}  // namespace kwitness::ptx
