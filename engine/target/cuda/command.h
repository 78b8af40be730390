#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kwitness {

struct CommandResult {
  bool succeeded = false;
  bool killed = false;  // By a signal. Of the program's own children, only its output tells.
  std::string output;   // Both streams.
};

// Runs a program from the PATH in `folder`, with no shell and with its messages in English.
CommandResult RunCommand(const std::vector<std::string>& words,
                         const std::filesystem::path& folder);

// Replaces this process. Returns only if that fails.
void Exec(const std::vector<std::string>& words);

}  // namespace kwitness
