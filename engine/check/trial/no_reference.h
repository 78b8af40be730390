// Judging a call whose contract has no reference.
#pragma once

#include "oracles/judge/judge.h"

namespace kwitness::inline trial {

// Holds the results to the count, types and shapes of the `out` lines, if there are any.
Judgement JudgeSignatures(const Contract& contract, const Input& input, const Results& results);

}  // namespace kwitness::inline trial
