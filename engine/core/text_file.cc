#include "engine/core/text_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "engine/core/errors.h"

namespace kwitness {
namespace {

// Down to the disk: otherwise a power cut after the rename could leave an empty file.
std::error_code WriteThrough(const std::filesystem::path& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) return {errno, std::generic_category()};
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                       std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  const int error = written ? 0 : errno;
  std::fclose(file);
  return {error, std::generic_category()};
}

}  // namespace

std::string ReadTextFile(const std::filesystem::path& path, size_t max_bytes) {
  std::error_code error;
  const size_t size = std::filesystem::file_size(path, error);
  if (error) throw UserError("cannot read it: " + error.message(), {path});
  if (size > max_bytes) {
    throw UserError(fmt::format("it has {} bytes, and the limit is {}", size, max_bytes), {path});
  }
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), size)) {
    throw UserError(fmt::format("cannot read it: {}", std::strerror(errno)), {path});
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::vector<std::string> ReadFirstLines(const std::filesystem::path& path, int count) {
  std::vector<std::string> lines;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return lines;
  std::ifstream file(path, std::ios::binary);
  for (std::string line; std::ssize(lines) < count && std::getline(file, line);) {
    if (lines.empty() && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    lines.push_back(line);
  }
  return lines;
}

void WriteTextFile(const std::filesystem::path& path, const std::string& text) {
  const std::filesystem::path temporary = fmt::format("{}.{}.tmp", path.string(), getpid());
  std::error_code error;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  if (!error) error = WriteThrough(temporary, text);
  if (!error) std::filesystem::rename(temporary, path, error);
  if (error) {
    const std::string cause = "cannot write it: " + error.message();
    std::filesystem::remove(temporary, error);
    throw UserError(cause, {path});
  }
}

}  // namespace kwitness
