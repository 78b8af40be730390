// The lane functions that PTX packs, unpacks and picks bits with.
#pragma once

#include "engine/machine/arithmetic/lanes.h"

namespace kwitness::ptx {

// As IntegerLanes. The type is that of the first operand, or for "mask" of the result.
LaneFunction PackingLanes(std::string_view name, DType type);

}  // namespace kwitness::ptx
