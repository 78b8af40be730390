// The loads that tiled kernels spend their time in: words of shared memory, at fixed distances from
// one address. The copies that unrolling makes of one source load become one instruction, which is
// checked once if nothing has written the variable since the last barrier.
#pragma once

#include <vector>

#include "engine/machine/ptx/decode/code.h"
#include "engine/machine/races/access_mode.h"

namespace kwitness::ptx {

class Decoder;
struct Transfer;

struct SharedLoads {
  const Site* site = nullptr;
  LaneValue base;
  int count = 1;                // Words in each load.
  std::vector<int32_t> shifts;  // For each load: bytes from the base.
  int32_t least_shift = 0;
  int32_t greatest_shift = 0;
  LaneValues words;        // Of all loads, in order.
  size_t instruction = 0;  // In Code::instructions.
  AccessMode mode;
};

// Decodes a plain ld.shared of 4-byte elements, and gives the registers that it fills.
LaneValues AddSharedLoad(Decoder& decoder, const Transfer& shape);

}  // namespace kwitness::ptx
