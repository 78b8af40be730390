// Tells the search what a kernel compares, so that it can try those numbers as dims and values.
// Of a tensor, a lane is sampled, and only when the other operand is the same in every lane.
#pragma once

#include "engine/machine/ttir/decoder.h"

namespace kwitness::ttir {

// Each is about the op's first two operands.
void ObserveOperands(const Op& op, Comparison::Op kind);
// x & (2^k - 1) is a remainder.
void ObserveLowBits(const Op& op);
// Whether the comparison held in none, some or all of its lanes.
void ObserveOutcome(const Op& op, const Value& outcome);

}  // namespace kwitness::ttir
