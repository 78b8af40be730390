// Regions of several blocks, which is how an early `return` reaches TTIR. Loops are always scf ops.
#pragma once

#include "engine/machine/ttir/decoder.h"

namespace kwitness::ttir {

// Returns what the region returns, from whichever block.
Values DecodeBranches(Decoder& decoder, const Region& region, const Values& arguments);

// Goes to `otherwise` unless the scalar `condition` holds.
void EmitBranch(const Op& op, const Value& condition, Label otherwise);
void EmitJump(Builder& builder, Label target);

}  // namespace kwitness::ttir
