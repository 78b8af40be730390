// A saved trace. docs/reference/diff.md defines the format. Both throw UserError.
#pragma once

#include <filesystem>

#include "engine/tools/diff/traced_run.h"

namespace kwitness::inline diff {

inline constexpr std::string_view kTraceFormat = "kwitness-trace";
inline constexpr int kTraceVersion = 1;

// The names of TracedOp::Class and TracedStorage::Scope in a file, in their order.
inline constexpr std::array<std::string_view, 20> kOpClassNames = {
    "parameter", "constant", "index",      "lanewise", "convert", "compare", "select",
    "rearrange", "gather",   "reduce",     "scan",     "dot",     "load",    "store",
    "atomic",    "branch",   "loop_start", "trip",     "barrier", "opaque"};
inline constexpr std::array<std::string_view, 3> kScopeNames = {"device", "block", "thread"};
static_assert(kOpClassNames.size() == static_cast<size_t>(TracedOp::Class::kOpaque) + 1);
static_assert(sizeof(Event) == 8 * sizeof(uint32_t), "a file holds events as they lie in memory");

bool IsZstdFile(const std::filesystem::path& file);

void WriteTrace(const std::filesystem::path& file, const TracedRun& run, int zstd_level);
// Whatever it gives is safe to walk: every number that points to something is in range.
TracedRun ReadTrace(const std::filesystem::path& file);

}  // namespace kwitness::inline diff
