// `kwitness run`: watches a program that has no contract, and gives a result for each kernel.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "engine/check/driver/known.h"
#include "engine/os/subprocess.h"

namespace kwitness::run {

struct Options {
  std::string program;  // What results call it.
  int capability = 90;
  bool strict = false;
  double launch_seconds = 5;  // A launch that would take longer is only sampled.
  std::filesystem::path corpus;
  std::vector<Listing> listings;
  std::vector<std::string> confirm_command;  // As in RunSettings.
};

// Runs the program with these variables, and gives its status as Subprocess::Wait does.
using Program = std::function<int(const Environment&)>;

// After the kernels' results comes one for the program, if it has failed with no finding, has
// launched nothing, or has needed something that is not modelled. Throws UserError.
void Watch(const Program& program, const Options& options, ForkServer& server,
           const std::function<void(Result)>& add);

// The work of RunSettings::confirm_command.
bool Confirms(const std::filesystem::path& subfolder, ForkServer& server);

}  // namespace kwitness::run
