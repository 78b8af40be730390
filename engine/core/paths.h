#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/source_location.h"

namespace kwitness {

// The one spelling of a path: absolute, with links followed as far as it exists.
std::filesystem::path AbsolutePath(const std::filesystem::path& path);

// By spelling alone.
bool IsUnderAny(std::string_view file, const std::vector<std::string>& folders);

// For people: relative to the working directory if it lies under it.
std::string DisplayPath(const std::filesystem::path& path);

// "softmax.py:9"
std::string ToText(const SourceLocation& where);

}  // namespace kwitness
