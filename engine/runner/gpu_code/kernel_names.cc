#include "engine/runner/gpu_code/kernel_names.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace kwitness::inline gpu_code {
namespace {

int NestingOf(char c) {
  constexpr std::string_view kOpening = "<([{";
  constexpr std::string_view kClosing = ">)]}";
  if (kOpening.find(c) != std::string_view::npos) return 1;
  return kClosing.find(c) != std::string_view::npos ? -1 : 0;
}

// Where the parameters' opening bracket is, or else the end.
size_t StartOfParameters(const std::string& signature) {
  if (!signature.ends_with(')')) return signature.size();
  size_t at = signature.size() - 1;
  for (int depth = -1; depth != 0 && at > 0;) depth += NestingOf(signature[--at]);
  return at;
}

}  // namespace

std::string Signature(std::string_view symbol) {
  // Under -rdc, a static kernel's symbol follows one that stands for its file.
  if (symbol.starts_with("__nv_static_") && symbol.rfind("__Z") != std::string_view::npos) {
    symbol.remove_prefix(symbol.rfind("__Z") + 1);
  }
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (text) return text.get();

  // The demangler gives up on long symbols, which still begin with their names: _ZN3ops5scaleI...
  std::string names;
  char* next = name.data() + (name.starts_with("_ZN") ? 3 : 2);
  while (const size_t length = std::strtoul(next, &next, 10)) {
    const std::string_view part = std::string_view(next).substr(0, length);
    names.append(names.empty() ? "" : "::").append(part);
    next += part.size();
  }
  return names.empty() ? name : names;
}

std::string PlainName(std::string_view symbol) {
  const std::string signature = Signature(symbol);
  std::string name;
  int depth = 0;
  for (const char c : signature.substr(0, StartOfParameters(signature))) {
    if (depth == 0 && c == ' ') name.clear();  // That was the type of the result.
    const bool is_dropped = depth > 0 || c == ' ' || NestingOf(c) != 0;
    depth += NestingOf(c);
    // An unnamed namespace leaves its colons behind.
    if (!is_dropped && (c != ':' || !(name.empty() || name.ends_with("::")))) name += c;
  }
  return name.empty() ? std::string(symbol) : name;
}

std::vector<std::string> ParameterTypes(std::string_view symbol) {
  const std::string signature = Signature(symbol);
  std::vector<std::string> types;
  int depth = 0;
  for (size_t at = StartOfParameters(signature) + 1; at + 1 < signature.size(); ++at) {
    const char c = signature[at];
    depth += NestingOf(c);
    if (types.empty()) types.emplace_back();
    if (depth == 0 && c == ',') {
      types.emplace_back();
    } else if (c != ' ' || !types.back().empty()) {
      types.back() += c;
    }
  }
  return types;
}

}  // namespace kwitness::inline gpu_code
