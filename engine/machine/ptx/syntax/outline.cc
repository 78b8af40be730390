#include "engine/machine/ptx/syntax/outline.h"

#include <algorithm>

#include "engine/core/paths.h"

namespace kwitness::ptx {
namespace {

constexpr int64_t kMaxThreads = 1024;

std::vector<Declaration> ParseParameters(Lexer& in) {
  std::vector<Declaration> parameters;
  if (!in.Takes("(")) return parameters;
  while (!in.Takes(")")) {
    parameters.push_back(ParseDeclaration(in));
    in.Takes(",");
  }
  return parameters;
}

std::array<int64_t, 3> ParseExtents(Lexer& in) {
  std::array<int64_t, 3> extents = {1, 1, 1};
  for (int64_t& extent : extents) {
    extent = std::clamp<int64_t>(in.Integer(), 0, kMaxThreads);
    if (!in.Takes(",")) break;
  }
  return extents;
}

void ParseLaunchRule(Lexer& in, std::string_view directive, LaunchRules& rules) {
  if (directive == ".maxntid" || directive == ".reqntid") {
    const auto [x, y, z] = ParseExtents(in);
    rules.max_threads = std::min(x * y * z, kMaxThreads);
  }
  if (directive == ".reqntid") rules.has_block_size = true;
  if (directive == ".reqnctapercluster") rules.cluster = ParseExtents(in);
  if (directive == ".explicitcluster") rules.needs_cluster = true;
  if (directive == ".maxclusterrank") rules.max_cluster_blocks = in.Integer();
}

void ParseFunction(Lexer& in, Outline& outline) {
  Function function = {.is_kernel = in.Next() == ".entry"};
  function.results = ParseParameters(in);
  const std::string_view name = in.Next();
  function.parameters = ParseParameters(in);
  while (!in.Takes(";")) {
    if (in.Takes("{")) {
      function.body = in.Until("}");
      in.Next();
      break;
    }
    const std::string_view directive = in.Next();
    if (directive == ".pragma") {
      in.Until(";");
      in.Next();
    } else {
      ParseLaunchRule(in, directive, function.rules);
    }
  }
  if (function.body || !outline.functions.contains(name)) outline.functions[name] = function;
}

// Bytes beyond ASCII come as three octal digits.
std::string Unquote(std::string_view quoted) {
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i) {
    const bool is_escaped = quoted[i] == '\\';
    if (is_escaped) ++i;
    if (is_escaped && IsNumber(quoted.substr(i, 1))) {
      text += static_cast<char>(BitsOfNumber("0" + std::string(quoted.substr(i, 3))));
      i += 2;
    } else {
      text += quoted[i];
    }
  }
  return text;
}

void ParseFile(Lexer& in, const std::vector<std::string>& library_folders, Outline& outline) {
  Outline::File& file = outline.files[in.Integer()];
  file.path = Unquote(in.Next());
  try {
    file.path = AbsolutePath(file.path);
  } catch (const std::filesystem::filesystem_error&) {
    return;  // `#line` may give any name, such as an empty one.
  }
  file.is_library = std::ranges::any_of(library_folders, [&](const std::string& folder) {
    return file.path.starts_with((AbsolutePath(folder) / "").string());
  });
}

}  // namespace

Outline ParseOutline(std::string_view text, const std::vector<std::string>& library_folders) {
  Outline outline;
  Lexer in(text);
  in.Expect(".version");
  while (!in.AtEnd()) {
    if (in.Peek() == ".entry" || in.Peek() == ".func") {
      ParseFunction(in, outline);
    } else if (BeginsDeclaration(in.Peek())) {
      for (const Declaration& variable : ParseDeclarations(in)) {
        outline.variables[variable.name] = variable;
      }
    } else if (in.Takes(".file")) {
      ParseFile(in, library_folders, outline);
    } else if (in.Takes("{")) {
      in.Until("}");  // A section for debuggers.
    } else {
      in.Next();  // The target, or a word on linkage.
    }
  }
  return outline;
}

}  // namespace kwitness::ptx
