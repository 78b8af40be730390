// For a kernel that is meant to take only some layouts or sizes: the contract line that says so.
#pragma once

#include <string>

#include "engine/check/diagnose/experiments.h"

namespace kwitness::diagnose {

// The weakest of the usual lines that excludes the witness, and under which its values and mild
// ones pass in a few other layouts or sizes. Empty if there is none.
std::string ExcludingLine(Experiments& experiments);

}  // namespace kwitness::diagnose
