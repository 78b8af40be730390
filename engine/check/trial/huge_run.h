// Runs a huge input. Its values mean nothing and most of its programs never run, so the only
// finding that counts is an overflow. Afterwards the runner is unfit for ordinary inputs.
#pragma once

#include "engine/check/trial/trial.h"

namespace kwitness::inline trial {

// Fills `outcome` in, as Trial::Examine does.
void ExamineHuge(const Contract& contract, RunnerClient& target, Request request, bool thorough,
                 Outcome& outcome);

}  // namespace kwitness::inline trial
