// The instructions that compute each thread's result from its own operands alone. CUDA kernels and
// Triton's inline assembly share them.
#pragma once

#include "engine/machine/arithmetic/approximate.h"
#include "engine/machine/ptx/decode/registers.h"
#include "engine/machine/ptx/syntax/statement.h"

namespace kwitness::ptx {

// Ignores the statement's guard. Throws Unsupported, naming the instruction.
void DecodeArithmetic(const Statement& statement, Registers& registers);

// The default traits if it is not modelled.
ops::Traits ArithmeticTraits(const Statement& statement);

// Empty unless the statement is a div.approx or a div.full of f32.
std::optional<Division> ApproximateDivisionIn(const Statement& statement);

// What a `setp` or a `set` tests.
std::optional<ops::Relation> RelationOf(const Statement& statement);

}  // namespace kwitness::ptx
