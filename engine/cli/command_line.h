#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/cli/command.h"

namespace kwitness::inline cli {

// `words` leaves out the program's name. Throws UserError.
std::unique_ptr<Command> ParseCommandLine(std::vector<std::string> words);

// Answers the Python API until stdin ends, and returns the exit status.
int Serve();

// Does what a command line asks, and returns the exit status.
int RunCommandLine(const std::vector<std::string>& words);

}  // namespace kwitness::inline cli
