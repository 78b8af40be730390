// All of a case's arguments together: which are present, and their layouts and values.
#pragma once

#include "engine/contract/solve/rules.h"
#include "engine/core/case.h"
#include "generators/random.h"

namespace kwitness::inline generators {

// Each of these takes a case whose sizes and types are allowed.

// Makes every operand as simple as it can be.
void ResetOperands(const Rules& rules, Case& target);

void DrawOperands(const Rules& rules, Random& random, Case& target);
// Only the tensors' values; scalars, layouts and what is present stay.
void DrawTensorValues(const Rules& rules, Random& random, Case& target);
// The same, but one tensor is all zeros with ones at an end of its longest axis.
void DrawLoneEnd(const Rules& rules, Random& random, Case& target);

// Changes one thing about one operand, or about the values of all.
void MutateOperands(const Rules& rules, Random& random, Case& target);

// Sets some elements of a tensor that has any.
void PatchOperand(const Rules& rules, Random& random, size_t parameter, const Number& value,
                  Case& target);

// Whether the operands are ones that these functions, or shrinking, could have made.
bool AreWellFormed(const Rules& rules, const Case& candidate);

// What a case says about its upstream gradients. `rules` are those of their UpstreamContract, and
// the result is one of its cases.
Case UpstreamCase(const Rules& rules, const Case& source);

// Gives `target` fresh upstream gradients, if its contract has any.
void DrawUpstream(const Contract& contract, Random& random, Case& target);

}  // namespace kwitness::inline generators
