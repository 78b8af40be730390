// Finds races between threads, in shared and in global memory, whether or not the schedule lets
// them show.
//
// Each cell of shadow memory remembers its last plain write, and two reads and two atomic updates
// by threads as far apart as it has seen. It can miss a race with a third that it did not keep.
// Writing the value that this launch has already put there is no race, and neither is an atomic
// read or a volatile read of a flag.
#pragma once

#include "engine/machine/ptx/footprint.h"

namespace kwitness::ptx {

// Each throws Fault, or records the accesses.
void TrackReads(const Footprint& footprint);
// Gives the id of lane 0, for one of the next two.
AccessId BeginWrites(const Footprint& footprint);
// Also makes the writes, so that each lane meets those before it. `values` are `stride` bytes
// apart.
void TrackAndWrite(const Footprint& footprint, AccessId id, const std::byte* values, int stride);
// To be called before the lane writes.
void TrackUpdate(const Footprint& footprint, int lane, AccessId id);

// `volatile` orders nothing, so data that is read with it must still follow another block's store.
// Throws Fault.
void CheckVolatileData(const Footprint& footprint);

// The lane reads what atomics and volatile writes have left, and may act on it: the last block to
// count itself in may reset the counter with a plain write.
void ObserveUpdates(const Footprint& footprint, int lane);

// What an atomic or volatile read of this lane's element acquires.
SyncPoint ReleasedAt(const Footprint& footprint, int lane);
void SetReleased(const Footprint& footprint, int lane, SyncPoint point);

}  // namespace kwitness::ptx
