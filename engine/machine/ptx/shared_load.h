// The load that tiled kernels spend their time in: words of shared memory that nothing has written
// since the last barrier.
#pragma once

#include "engine/machine/ptx/memory_operands.h"

namespace kwitness::ptx {

// Does what a plain Load of these 4-byte elements would, if no check has anything to say.
// Otherwise does nothing and returns false.
bool TryQuietSharedLoad(Warp& warp, const Site& site, const Pointer& pointer,
                        const LaneValues& elements);

}  // namespace kwitness::ptx
