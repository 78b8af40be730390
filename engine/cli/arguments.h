// The command line, parsed and validated.
#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "engine/campaign/check.h"
#include "engine/init/init.h"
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
  ReplayOptions replay;  // For listed witnesses.
};

struct ReplayCommand {
  std::vector<std::string> paths;
  ReplayOptions options;
};

struct Arguments {
  std::variant<PrintCommand, CheckCommand, ReplayCommand, InitOptions> command;
  std::filesystem::path python;
  std::filesystem::path junit;
  std::filesystem::path known;
  bool json = false;
};

// `words` leaves out the program's name. Throws UserError.
Arguments ParseArguments(const std::vector<std::string>& words);

}  // namespace kwitness
