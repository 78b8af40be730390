// What this process's compiles and runners have read or looked for, whether or not the code then
// loaded. A campaign watches the sources for edits, and a kept result stands until any input
// changes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kwitness::inline runner_client {

// Nothing is logged before this. It forgets what was logged until now.
void StartSourceLog();

// A file of the user's code.
void LogSource(const std::filesystem::path& file);
// Any other, such as one of a compiler's.
void LogInput(const std::filesystem::path& file);

// For a runner to append paths to. Each comes after "s" for a source or "i" for another input, and
// before a NUL. Empty if the log is not started.
std::string SourceLogPath();

// Both are sorted, and have each path once. The inputs include the sources.
std::vector<std::string> LoggedSources();
std::vector<std::string> LoggedInputs();

}  // namespace kwitness::inline runner_client
