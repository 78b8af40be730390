#include "engine/core/paths.h"

namespace kwitness {

namespace fs = std::filesystem;

fs::path AbsolutePath(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

std::string DisplayPath(const fs::path& path) {
  if (path.is_relative()) return path.lexically_normal();
  const fs::path relative = path.lexically_relative(fs::current_path());
  return *relative.begin() == ".." ? path : relative;
}

std::string ToText(const SourceLocation& where) {
  return DisplayPath(where.file) + (where.line > 0 ? ":" + std::to_string(where.line) : "");
}

}  // namespace kwitness
