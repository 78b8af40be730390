// Finds races between the programs of a launch, whether or not the schedule lets them show.
//
// Each cell of shadow memory remembers its last plain write, its first plain read since then, and
// its last atomic. Once a launch synchronises, those may be ordered while another read or atomic is
// not, so the others are kept too, in lists. Accesses are numbered in order,
// so "by an earlier turn of this launch" is a range test, done for a whole run with vector
// instructions. Only those hits are looked up in happens_before.h.
#pragma once

#include <cstddef>

#include "engine/machine/machine.h"

namespace kwitness::inline machine {

// Each throws Fault, or records the access as `id`. Writes are checked before they are made.
void TrackRead(Machine& machine, const Access& access, const LaneRun& run, AccessId id);
void TrackWrite(Machine& machine, const Access& access, const LaneRun& run, AccessId id,
                const std::byte* values);
// These two also acquire, as far as their mode lets them.
void TrackStrongRead(Machine& machine, const Access& access, const LaneRun& run, AccessMode mode);
// `release` is what the atomic releases, if it writes.
void TrackUpdate(Machine& machine, const Access& access, const Place& place, AccessId id,
                 bool is_read, SyncPoint release);

// griddepcontrol, for the running program.
void WaitForKernelBefore(Machine& machine, const Site& site);
void LaunchDependents(Machine& machine);

// True once for each launch and gap.
bool IsFirstWarning(Machine& machine, findings::Gap gap);

}  // namespace kwitness::inline machine
