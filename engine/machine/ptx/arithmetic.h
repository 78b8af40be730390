// The instructions that compute each thread's result from its own operands alone. CUDA kernels and
// Triton's inline assembly share them.
#pragma once

#include "engine/machine/ptx/registers.h"
#include "engine/machine/ptx/statement.h"

namespace kwitness::ptx {

// Ignores the statement's guard. Throws Unsupported, naming the instruction.
void DecodeArithmetic(const Statement& statement, Registers& registers);

}  // namespace kwitness::ptx
