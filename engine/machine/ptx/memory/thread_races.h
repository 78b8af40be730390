// Finds races between threads, in shared and in global memory, whether or not the schedule lets
// them show. This file keeps shadow memory, and conflicts.h judges what it finds there.
//
// Each cell remembers its last plain write, and the reads and strong writes since. Two of each, by
// threads as far apart as it has seen, are in planes, and the rest in lists. Writing the value that
// this launch has already put there is no race.
#pragma once

#include "engine/core/findings/races.h"
#include "engine/machine/ptx/memory/footprint.h"

namespace kwitness::ptx {

// Each throws Fault, or records the accesses. A strong read also acquires, as far as it may.
void TrackReads(const Footprint& footprint);
// Logs a warp's write, and returns lane 0's access id for the functions below.
AccessId BeginWrites(const Footprint& footprint);
// Checks and makes each lane's plain write in turn, so that lanes of one warp can race too.
// `values` are `stride` bytes apart.
void TrackAndWrite(const Footprint& footprint, AccessId id, const std::byte* values, int stride);

// One lane's strong store or atomic, to be called before it writes. `released` is from
// ThreadOrder::Release.
void TrackStrongStore(const Footprint& footprint, int lane, AccessId id, const std::byte* value,
                      SyncPoint released);
void TrackAtomic(const Footprint& footprint, int lane, AccessId id, bool is_read,
                 SyncPoint released);
// The lane's atomic has changed the value.
void NoteChange(const Footprint& footprint, int lane, AccessId id);

// Each records an access of a copy or a wgmma, which has been checked as it was issued.
void RecordRead(Warp& warp, const Place& place, int64_t size, AccessId id);
void RecordUpdate(Warp& warp, const Place& place, int64_t size, AccessId id);

// For a write that is not tracked here: the first two steps of BeginWrites.
void RecordDeferredReads(const Footprint& footprint);
// Holds the lanes that have not waited for it against the kernel before.
void CheckOverlap(const Footprint& footprint, findings::Touch touch);

}  // namespace kwitness::ptx
