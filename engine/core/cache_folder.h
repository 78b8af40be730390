// Where compiled code is kept between runs. All of it may be deleted at any time.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "engine/core/errors.h"

namespace kwitness::inline core {

// Throws UserError if the environment gives no place.
inline std::filesystem::path CacheFolder(std::string_view name) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0')
    return std::filesystem::absolute(cache) / "kwitness" / name;
  const char* home = std::getenv("HOME");
  if (home == nullptr) throw UserError("set HOME or XDG_CACHE_HOME, to keep compiled code in");
  return std::filesystem::absolute(home) / ".cache/kwitness" / name;
}

}  // namespace kwitness::inline core
