#include "engine/check/runner_client/cuda/call_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "engine/contract/syntax/source_lines.h"

namespace kwitness::inline runner_client {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsInName(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// The text with each launch's `<<<...>>>` taken out.
std::string WithoutConfigurations(std::string_view call) {
  std::string text(call);
  for (size_t open = 0; (open = text.find("<<<")) != kNone;) {
    const size_t close = text.find(">>>", open);
    if (close == kNone) break;
    text.erase(open, text.find_first_not_of('>', close) - open);
  }
  return text;
}

}  // namespace

Call CallOf(const Contract& contract) {
  if (contract.call) return *contract.call;
  std::vector<std::string> names;
  names.reserve(contract.parameters.size() + contract.outputs.size());
  for (const Parameter& parameter : contract.parameters) names.push_back(parameter.name);
  for (const Output& output : contract.outputs) names.push_back(output.name);
  for (const Dim& dim : contract.dims) {
    if (!dim.parameter && !dim.is_offset) names.push_back(dim.name);
  }
  return {fmt::format("{}({})", contract.launcher.name, fmt::join(names, ", ")),
          contract.launcher.where};
}

bool UsesCallersStream(const Contract& contract, const Call& call) {
  constexpr std::string_view kName = "stream";
  const auto declares = [&](const auto& list) {
    return std::ranges::any_of(list, [&](const auto& item) { return item.name == kName; });
  };
  if (declares(contract.parameters) || declares(contract.outputs) || declares(contract.dims))
    return false;
  const std::string_view text = call.text;
  for (size_t at = 0; (at = text.find(kName, at)) != kNone; at += kName.size()) {
    const std::string_view before = Trim(text.substr(0, at));
    const std::string_view rest = text.substr(at + kName.size());
    if ((at > 0 && IsInName(text[at - 1])) || (!rest.empty() && IsInName(rest[0]))) continue;
    // A member, or the launcher itself.
    if (before.ends_with('.') || before.ends_with("->") || before.ends_with("::") || before.empty())
      continue;
    // After another name, it is being declared.
    return !IsInName(before.back());
  }
  return false;
}

std::set<std::string> NamesInTemplateArguments(std::string_view call) {
  const std::string text = WithoutConfigurations(call);
  std::set<std::string> names;
  std::set<std::string> unclosed;
  int depth = 0;
  for (auto at = text.begin(); at != text.end();) {
    const auto end = std::find_if_not(at, text.end(), IsInName);
    if (end != at && depth > 0) unclosed.emplace(at, end);
    if (*at == '<') ++depth;
    if (*at == '>' && depth > 0) {
      --depth;
      names.merge(unclosed);
    }
    at = std::max(end, at + 1);
  }
  return names;
}

std::optional<PlainCall> SplitCall(std::string_view call) {
  const std::string text = WithoutConfigurations(call);
  const size_t open = text.find('(');
  if (open == kNone || text.find_first_of("\"';") != kNone) return std::nullopt;
  PlainCall split = {std::string(Trim(std::string_view(text).substr(0, open))), {""}};
  const std::string name = split.callee.substr(0, split.callee.find('<'));
  const auto qualifies = [](char c) { return IsInName(c) || c == ':'; };
  if (name.empty() || !std::ranges::all_of(name, qualifies)) return std::nullopt;

  int depth = 0;
  for (size_t at = open + 1; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '(' || c == '[' || c == '{') ++depth;
    if ((c == ')' || c == ']' || c == '}') && --depth < 0) {
      if (at + 1 != text.size()) break;
      for (std::string& argument : split.arguments) argument = std::string(Trim(argument));
      return split;
    }
    if (c == ',' && depth == 0) {
      split.arguments.emplace_back();
    } else {
      split.arguments.back() += c;
    }
  }
  return std::nullopt;
}

}  // namespace kwitness::inline runner_client
