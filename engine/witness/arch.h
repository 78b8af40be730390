// GPU architectures by name.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace kwitness {

inline std::string ArchName(int capability) { return "sm_" + std::to_string(capability); }

// 90 for "sm_90".
inline std::optional<int> CapabilityNamed(std::string_view arch) {
  if (!arch.starts_with("sm_")) return std::nullopt;
  int capability = 0;
  std::from_chars(arch.data() + 3, arch.data() + arch.size(), capability);
  if (capability < 50 || capability > 999 || ArchName(capability) != arch) return std::nullopt;
  return capability;
}

}  // namespace kwitness
