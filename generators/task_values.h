// The values that are fair to a task's solution, whose author was shown only random ones.
//
// They are random too, in either sign and at several scales. Constants, tiny values and offsets
// with a small spread are left out: they fail honest formulas, such as a variance in one pass.
#pragma once

#include "engine/contract/solve/rules.h"
#include "engine/core/case.h"

namespace kwitness::inline generators {

// If the contract is a task's, gives each tensor such values, chosen by its recipe's seed.
Case WithFairValues(const Rules& rules, Case source);

}  // namespace kwitness::inline generators
