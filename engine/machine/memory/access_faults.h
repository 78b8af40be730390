// Gathers the facts of a Triton program's illegal access.
#pragma once

#include "engine/core/findings/races.h"
#include "engine/machine/machine.h"

namespace kwitness::inline machine {

// `lane` is the first live one that is outside its storage.
Finding OutOfBounds(Machine& machine, const Access& access, Intent intent, int64_t lane);
Finding Misaligned(Machine& machine, const Access& access, Intent intent, const Place& place);
// To a read-only storage, or to a gap.
Finding IllegalWrite(Machine& machine, const Access& access, const Place& place);

using findings::Gap;
using findings::Touch;

// A race between the running program's access, of kind `now`, and another's, of kind `then`.
Finding Race(Machine& machine, const Access& access, const Place& place, Touch now,
             AccessId earlier, Touch then, Gap gap);

}  // namespace kwitness::inline machine
