// The calls that come before the one that is judged.
#pragma once

#include "engine/check/trial/trial.h"

namespace kwitness::inline trial {

// Runs each of Input::earlier_calls once, with the settings of the `later` request, and adds their
// feedback to `outcome`. Interleaved ones are only handed to the runner, which makes them in the
// middle of the later call. Throws Unsupported if one does not get to its end.
void MakeEarlierCalls(RunnerClient& runner, Request later, double launcher_seconds,
                      Outcome& outcome);

}  // namespace kwitness::inline trial
