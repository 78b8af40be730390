// From the arguments of `diff` to its two runs.
#pragma once

#include "engine/check/bugs/replay.h"
#include "engine/tools/diff/other_inputs.h"
#include "engine/tools/diff/traced_run.h"

namespace kwitness::inline diff {

struct DiffRequest {
  std::string a;  // A witness, a saved trace or a program.
  // One of those, another version of the source as FILE or FILE:ENTRY, a file of settings, or
  // empty.
  std::string b;
  std::vector<Setting> settings;       // Changes to B's input.
  std::vector<std::string> arguments;  // For the programs.

  ReplayOptions run;
  TraceRequest trace;

  std::filesystem::path save_folder;  // Empty to save nothing.
  std::optional<uint32_t> history;    // What saved traces are pruned to.
  int zstd_level = 3;
};

// A is saved before B is looked for. Throws UserError or Unsupported.
Sides<TracedRun> TakeRuns(const DiffRequest& request, ForkServer& server);

// Where a side is saved.
std::filesystem::path SavedTracePath(const DiffRequest& request, int side);

}  // namespace kwitness::inline diff
