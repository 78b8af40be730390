// Source that a program compiles from a string has no file for a report to quote. So it is kept in
// the cache, and traced back to the file that spells the string out.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kwitness::inline gpu_code {

// Writes the text to a path that ends in `folder`/`name` and that only this text gets. Where the
// cache cannot be written, the path has no file.
std::filesystem::path KeepText(const std::string& text, const std::string& folder,
                               const std::string& name);
bool IsKept(const std::filesystem::path& file);

// As a string literal of C or PTX.
std::string Quoted(const std::filesystem::path& file);

// Keeps CUDA C++, and gives it a `#line` that names the kept file.
std::string KeepSource(const std::string& source);

struct WrittenSource {
  struct Line {
    int64_t number = 0;
    int64_t indent = 0;  // How much further right it stands there.
  };

  std::filesystem::path file;
  std::map<int64_t, Line> lines;  // By the source's own numbers. Some may be missing.
};

// How the lines of `source` lie in `file`. Empty unless most of them are there.
std::map<int64_t, WrittenSource::Line> MatchLines(const std::vector<std::string>& source,
                                                  const std::vector<std::string>& file);

// For a file of KeepSource's: the best match among `near` and the sources beside them.
std::optional<WrittenSource> FindAsWritten(const std::filesystem::path& kept,
                                           const std::vector<std::filesystem::path>& near);

}  // namespace kwitness::inline gpu_code
