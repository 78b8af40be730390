// `kwitness replay` for many witnesses: several at once, since each has runners of its own anyway.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "engine/check/bugs/replay.h"

namespace kwitness::inline driver {

// Calls `show` with the file that it is waiting for, and `add` with each result, in the files'
// order.
void ReplayAll(const std::vector<std::filesystem::path>& files, ReplayOptions options, int jobs,
               ForkServer& server, const std::function<void(const std::filesystem::path&)>& show,
               const std::function<void(Result)>& add);

}  // namespace kwitness::inline driver
