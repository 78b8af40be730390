#include <fmt/core.h>

#include <algorithm>

#include "engine/contract/syntax/grammar.h"
#include "engine/contract/syntax/source_lines.h"

namespace kwitness::inline contract {
namespace {

// The colon between the place and the name, which is not one of C++'s `::`.
size_t FindSeparator(std::string_view text) {
  for (size_t at = 0; (at = text.find(':', at)) != std::string_view::npos; at += 2) {
    if (!text.substr(at).starts_with("::")) return at;
  }
  return std::string_view::npos;
}

// Names joined by dots, or in C++ by `::` and followed by template arguments.
void CheckQualifiedName(const Line& line, bool cuda, std::string_view what) {
  TokenStream tokens({&line, 1});
  do {
    tokens.ExpectName(what);
  } while (cuda ? tokens.Accept(":") && tokens.Accept(":") : tokens.Accept("."));
  if (cuda && tokens.Peek().Is("<") && line.text.ends_with('>')) return;
  if (!tokens.AtEnd()) tokens.FailExpecting(fmt::format("only {}", what));
}

// A name that could also be a module's is a file only if it has a folder, or there is such a file.
bool NamesAFile(const std::string& place, const std::filesystem::path& file) {
  if (!MayNameModule(file)) return true;
  std::error_code missing;
  return IsCudaFile(file) &&
         (place.find('/') != std::string::npos || std::filesystem::exists(file, missing));
}

}  // namespace

FunctionName ParseFunctionName(const Line& line, const FunctionName& home) {
  FunctionName function{.file = home.file, .module = home.module, .where = line.where};
  std::string_view name = line.text;
  if (const size_t colon = FindSeparator(name); colon != std::string_view::npos) {
    std::string place(Trim(name.substr(0, colon)));
    name = Trim(name.substr(colon + 1));
    std::ranges::replace(place, '\\', '/');
    function.file = function.module = "";
    const std::filesystem::path file =
        (std::filesystem::path(line.where.file).parent_path() / place).lexically_normal();
    if (NamesAFile(place, file)) {
      function.file = file;
    } else if (place.find('/') == std::string::npos) {
      CheckQualifiedName({place, line.where}, false, "a .py file, a .cu file or a module");
      function.module = place;
    } else {
      FailAt(line.where, "expected a file that ends in .py or .cu");
    }
  } else if (home.file.empty() && home.module.empty()) {
    FailAt(line.where, "say where the launcher is: FILE.py:NAME, FILE.cu:NAME or MODULE:NAME");
  }
  function.name = name;
  CheckQualifiedName({function.name, line.At(name.data() - line.text.data())},
                     IsCudaFile(function.file), "the name of a function");
  return function;
}

}  // namespace kwitness::inline contract
