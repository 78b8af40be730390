// Gives each register a place in the frame, sharing places between registers whose lives do not
// overlap, so that a kernel's working set stays in cache. A result never shares with an operand.
#pragma once

#include <span>

#include "engine/machine/ttir/code.h"

namespace kwitness::ttir {

// Sets code.offsets and code.frame_bytes. Throws TooCostly.
void LayOutFrame(Code& code, std::span<const int64_t> register_bytes,
                 std::span<const Register> parameters);

}  // namespace kwitness::ttir
