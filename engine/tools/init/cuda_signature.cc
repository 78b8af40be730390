#include <algorithm>
#include <set>
#include <span>

#include "engine/contract/syntax/source_lines.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "engine/core/text_file.h"
#include "engine/tools/init/cuda_draft.h"

namespace kwitness::inline init {
namespace {

constexpr size_t kMostSourceBytes = 16 << 20;

struct Word {
  std::string_view text;
  int line;
};
using Words = std::span<const Word>;

bool IsNamePart(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Past the first `closer` at or after `at` that has no backslash before it.
size_t Past(std::string_view text, size_t at, std::string_view closer) {
  while (at < text.size() && !text.substr(at).starts_with(closer)) at += text[at] == '\\' ? 2 : 1;
  return std::min(at + closer.size(), text.size());
}

// Names, numbers and single symbols. Comments, literals and preprocessor lines are dropped.
std::vector<Word> SplitWords(std::string_view text) {
  std::vector<Word> words;
  int line = 1;
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const std::string_view rest = text.substr(at);
    end = at + 1;
    if (rest.starts_with("//") || rest[0] == '#') {
      end = Past(text, at, "\n");
    } else if (rest.starts_with("/*")) {
      end = Past(text, at + 2, "*/");
    } else if (rest[0] == '"' || rest[0] == '\'') {
      end = Past(text, at + 1, rest.substr(0, 1));
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) == 0) {
      const bool number = std::isdigit(static_cast<unsigned char>(rest[0])) != 0;
      while (IsNamePart(rest[0]) && end < text.size() &&
             (IsNamePart(text[end]) || (number && text[end] == '\''))) {
        ++end;
      }
      words.push_back({text.substr(at, end - at), line});
    }
    line += std::ranges::count(text.substr(at, end - at), '\n');
  }
  return words;
}

CudaParameter ReadParameter(Words words) {
  static const std::set<std::string_view> kQualifiers = {
      "const", "volatile", "__restrict__", "__restrict", "__grid_constant__", "struct", "signed"};
  CudaParameter parameter;
  std::vector<std::string_view> names;
  for (const auto& [text, line] : words) {
    if (text == "*" || text == "[") ++parameter.pointers;
    if (text == "=" || text == "[") break;
    parameter.constant |= text == "const" && parameter.pointers == 0;
    if (text == ":") names.clear();
    if (IsNamePart(text[0]) && !kQualifiers.contains(text)) names.push_back(text);
  }
  if (names.size() > 1) {
    parameter.name = names.back();
    names.pop_back();
  }
  for (std::string_view name : names) {
    parameter.type.append(parameter.type.empty() ? "" : " ").append(name);
  }
  return parameter;
}

// `words` starts just after an opening bracket.
std::vector<CudaParameter> ReadParameters(Words words) {
  std::vector<CudaParameter> parameters;
  int depth = 0;
  for (size_t at = 0, start = 0; at < words.size() && depth >= 0; ++at) {
    const std::string_view text = words[at].text;
    depth +=
        (text == "(" || text == "<" || text == "{") - (text == ")" || text == ">" || text == "}");
    if (depth < 0 || (depth == 0 && text == ",")) {
      const CudaParameter parameter = ReadParameter(words.subspan(start, at - start));
      if (at > start && (parameter.type != "void" || parameter.pointers > 0)) {
        parameters.push_back(parameter);
      }
      start = at + 1;
    }
  }
  return parameters;
}

// `head` is all that stands between the previous declaration and a `{`. Its name is empty unless
// it is a function's.
CudaSignature ReadHead(Words head) {
  CudaSignature signature;
  int depth = 0;
  for (size_t at = 0; at < head.size(); ++at) {
    const std::string_view text = head[at].text;
    const std::string_view before = at > 0 ? head[at - 1].text : "__";
    signature.kernel |= text == "__global__";
    if (text == "<" && before == "template") {
      signature.template_parameters = ReadParameters(head.subspan(at + 1));
    }
    if (text == "(" && depth == 0 && IsNamePart(before[0]) && !before.starts_with("__")) {
      signature.name = before;
      signature.line = head[at].line;
      signature.parameters = ReadParameters(head.subspan(at + 1));
    }
    depth += (text == "(") - (text == ")");
  }
  return signature;
}

std::vector<CudaSignature> Definitions(Words words) {
  std::vector<CudaSignature> definitions;
  std::vector<std::string> scopes = {""};  // The qualifier of each open namespace.
  int in_body = 0;
  int in_parentheses = 0;
  for (size_t at = 0, start = 0; at < words.size(); ++at) {
    const std::string_view text = words[at].text;
    in_parentheses += (text == "(") - (text == ")");
    if (in_parentheses > 0 || (text != "{" && text != "}" && text != ";")) continue;
    const Words head = words.subspan(start, at - start);
    start = at + 1;
    const auto keyword = std::ranges::find(head, "namespace", &Word::text);
    if (in_body > 0) {
      in_body += (text == "{") - (text == "}");
    } else if (text == "}" && scopes.size() > 1) {
      scopes.pop_back();
    } else if (text == "{" &&
               (keyword != head.end() || (!head.empty() && head.back().text == "extern"))) {
      std::string name;
      if (keyword != head.end()) {
        for (auto word = std::next(keyword); word != head.end(); ++word) name += word->text;
      }
      scopes.push_back(scopes.back() + name + (name.empty() ? "" : "::"));
    } else if (text == "{") {
      in_body = 1;
      if (CudaSignature signature = ReadHead(head); !signature.name.empty()) {
        signature.name.insert(0, scopes.back());
        definitions.push_back(std::move(signature));
      }
    }
  }
  return definitions;
}

}  // namespace

CudaSignature ReadCudaSignature(const std::filesystem::path& file, const std::string& name) {
  const std::string text = NormalizeText(ReadTextFile(file, kMostSourceBytes));
  std::vector<std::string> names;
  for (CudaSignature& signature : Definitions(SplitWords(text))) {
    if (("::" + signature.name).ends_with("::" + name)) return std::move(signature);
    names.push_back(signature.name);
  }
  throw UserError(names.empty() ? "it defines no function" : UnknownWord("function", name, names),
                  {file});
}

}  // namespace kwitness::inline init
