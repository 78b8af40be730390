#include "engine/trial/describe.h"

namespace kwitness {

std::string Describe(const Input& input) {
  std::string text;
  const auto add = [&](const std::string& name, std::string_view value) {
    text.append(text.empty() ? "" : ", ").append(name).append(" = ").append(value);
  };
  for (const auto& [name, size] : input.dims) add(name, std::to_string(size));
  for (const auto& [name, type] : input.types) add(name, NameOf(type));
  return text;
}

}  // namespace kwitness
