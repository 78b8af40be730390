#include <cctype>

#include "engine/target/backend.h"

namespace kwitness {

bool IsDefinition(std::string_view text) {
  return !text.empty() &&
         (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '_') &&
         text.find_first_of(std::string_view("\n\0", 2)) == std::string_view::npos;
}

}  // namespace kwitness
