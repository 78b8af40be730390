// The command line, parsed and validated.
#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "engine/campaign/check.h"
#include "engine/witness/replay.h"

namespace kwitness {

// --help or --version.
struct PrintCommand {
  std::string text;
};

struct CheckCommand {
  std::vector<std::string> targets;
  CheckOptions options;
  Device device = Device::kCpu;
};

struct ReplayCommand {
  std::vector<std::string> paths;
  ReplayOptions options;
};

struct Arguments {
  std::variant<PrintCommand, CheckCommand, ReplayCommand> command;
  std::filesystem::path python;
  std::filesystem::path junit;
  bool json = false;
};

// `words` leaves out the program's name. Throws UserError.
Arguments ParseArguments(const std::vector<std::string>& words);

}  // namespace kwitness
