#pragma once

#include <string>
#include <string_view>

#include "engine/explain/printable.h"

namespace kwitness {

// Text for an element or a quoted attribute. Everything that comes from a user goes through this.
inline std::string Html(std::string_view text) {
  std::string out;
  for (const char c : PrintableLines(text, "")) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    out += special ? "&#" + std::to_string(c) + ";" : std::string(1, c);
  }
  return out;
}

}  // namespace kwitness
