// `kwitness corpus merge`: joins the corpora that several campaigns have left.
//
// The outcome depends only on the set of files, not on their order. Where a target has several
// witnesses they are replayed, and of those that show one bug today the smallest stays. One that
// passes, or cannot be run, always stays: nothing says that another guards the same fix.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/witness/result.h"

namespace kwitness {

struct Merged {
  bool is_written = false;
  int64_t witnesses = 0;  // In the output now.
  int64_t dropped = 0;    // For a smaller witness of the same bug.
  int64_t search_states = 0;
  std::vector<std::string> remarks;
  std::vector<Result> errors;  // Folders and witnesses that could not be read or written.
};

// What `output` already holds takes part too. The inputs are not changed.
Merged MergeCorpora(const std::vector<std::filesystem::path>& inputs,
                    const std::filesystem::path& output, Device device, ForkServer& server);

}  // namespace kwitness
