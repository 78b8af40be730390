#pragma once

#include <filesystem>
#include <string_view>

namespace kwitness {

// A file or folder that is built or installed with the command, such as "python".
inline std::filesystem::path OwnFile(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

}  // namespace kwitness
