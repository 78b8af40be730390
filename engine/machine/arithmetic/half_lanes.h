// Sums and products of 16-bit floats, from bits to bits.
#pragma once

#include "engine/machine/arithmetic/lanes.h"

namespace kwitness {

// For "add", "sub", "mul" and "fma" of kF16 and kBF16, and otherwise null. A lane is the bits of
// one value as a kI16, or of a pair as a kI32.
LaneFunction HalfLanes(std::string_view name, DType type, bool is_pair);

}  // namespace kwitness
