#include "engine/core/paths.h"

#include <algorithm>

namespace kwitness {

namespace fs = std::filesystem;

fs::path AbsolutePath(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

bool IsUnderAny(std::string_view file, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders,
                             [&](const std::string& folder) { return file.starts_with(folder); });
}

std::string DisplayPath(const fs::path& path) {
  if (path.is_relative()) return path.lexically_normal();
  const fs::path relative = path.lexically_relative(fs::current_path());
  return *relative.begin() == ".." ? path : relative;
}

std::string ToText(const SourceLocation& where) {
  return DisplayPath(where.file) + (where.line > 0 ? ":" + std::to_string(where.line) : "");
}

}  // namespace kwitness
