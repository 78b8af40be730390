#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/cli/arguments.h"

namespace kwitness {

using ResultSink = std::function<void(Result)>;

// Runs a `check` or a `replay`, and hands over each result as it comes.
void RunTargets(const Arguments& arguments, ForkServer& server, const ResultSink& add);

// Does what a command line asks, and returns the exit status. `words` leaves out the program.
int RunCommandLine(const std::vector<std::string>& words);

}  // namespace kwitness
