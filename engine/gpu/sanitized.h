#pragma once

#include <cstdlib>

namespace kwitness::gpu {

// Set for a replay that kwitness starts under compute-sanitizer, and so for its runners.
inline constexpr const char* kSanitizedVariable = "KWITNESS_SANITIZED";

inline bool IsSanitized() { return std::getenv(kSanitizedVariable) != nullptr; }

}  // namespace kwitness::gpu
