// Compilers merge equal constants, and forget their lines. A line that sets a start value is then
// a line of code with no op left of it.
#pragma once

#include "engine/diagnose/scene.h"

namespace kwitness::diagnose {

// Such lines just above an op's loop, or above the op if it is in none. The nearest comes first.
std::vector<Mark> FoldedLinesAbove(const Execution& execution, const TracedOp& op);

}  // namespace kwitness::diagnose
