#pragma once

#include <string>
#include <vector>

namespace kwitness {

// Does what a command line asks, and returns the exit status. `words` leaves out the program.
int RunCommandLine(const std::vector<std::string>& words);

}  // namespace kwitness
