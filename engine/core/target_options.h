// How a contract's code is compiled, and where it runs. A witness records both.
#pragma once

#include <cctype>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace kwitness::inline core {

// Where kernels run: on the interpreters, or on a real GPU.
enum class DeviceKind : uint8_t { kCpu, kCuda };

constexpr const char* NameOf(DeviceKind device) {
  return device == DeviceKind::kCpu ? "cpu" : "cuda";
}

// What a CUDA file needs to compile. Triton targets ignore it.
struct NvccFlags {
  std::vector<std::filesystem::path> include_folders;
  std::vector<std::string> definitions;  // NAME or NAME=VALUE.
  bool unoptimized = false;  // Also compile it without optimisation, and look for faults there.
  std::string arch_suffix;   // "a" for sm_90a.

  bool operator==(const NvccFlags&) const = default;
};

// What a contract has beside its text if it was derived from a task.
struct TaskLink {
  std::filesystem::path problem;  // Defines `Model`. The launcher's file defines `ModelNew`.
  std::string plan;               // JSON, which only python/kwitness/tasks reads.
  bool other_shapes = false;      // The task promises none of them, so a failure is a warning.

  bool operator==(const TaskLink&) const = default;
};

// Whether the text can follow -D.
inline bool IsDefinition(std::string_view text) {
  return !text.empty() &&
         (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_') &&
         text.find_first_of(std::string_view("\n\0", 2)) == std::string_view::npos;
}

}  // namespace kwitness::inline core
