// Traces a whole compiled program, as `kwitness run` would run it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/core/trace_request.h"
#include "engine/tools/diff/traced_run.h"

namespace kwitness::inline diff {

// Whether it is a program or a library, by its first bytes.
bool IsElfFile(const std::filesystem::path& file);

// The run has no excerpts yet. Throws UserError or Unsupported.
TracedRun TraceProgram(const std::filesystem::path& program,
                       const std::vector<std::string>& arguments, int capability,
                       const TraceRequest& request);

}  // namespace kwitness::inline diff
