#include "engine/trial/describe.h"

namespace kwitness {
namespace {

void AddEquation(std::string& text, const std::string& name, std::string_view value) {
  text.append(text.empty() ? "" : ", ").append(name).append(" = ").append(value);
}

}  // namespace

std::string SizesText(const Dims& sizes) {
  std::string text;
  for (const auto& [name, size] : sizes) AddEquation(text, name, std::to_string(size));
  return text;
}

std::string Describe(const Input& input) {
  std::string text = SizesText(input.dims);
  for (const auto& [name, type] : input.types) AddEquation(text, name, NameOf(type));
  return text;
}

}  // namespace kwitness
