#include "engine/contract/syntax/source_lines.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "engine/core/text_file.h"

namespace kwitness::inline contract {
namespace {

constexpr std::string_view kSpaces = " \t\f\v";

// Windows PowerShell writes UTF-16.
std::string FromUtf16(std::string_view bytes, bool big_endian) {
  std::u16string units;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>(static_cast<uint8_t>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
                                   static_cast<uint8_t>(bytes[at + (big_endian ? 1 : 0)]));
  }
  return boost::locale::conv::utf_to_utf<char>(units);
}

// Follows strings and block comments from line to line.
class Scanner {
 public:
  explicit Scanner(Syntax syntax) : python_(syntax == Syntax::kPython) {}

  bool InsideLiteral() const { return !closer_.empty(); }

  void Scan(std::string_view line) {
    const bool continued = line.ends_with('\\');
    while (!line.empty()) {
      if (!InsideLiteral() && line.starts_with(python_ ? "#" : "//")) break;
      line.remove_prefix(std::min(line.size(), InsideLiteral() ? Close(line) : Open(line)));
    }
    if (closer_.size() == 1 && !continued) closer_.clear();
  }

 private:
  // Each returns how many bytes to step over.
  size_t Open(std::string_view rest) {
    escapes_ = true;
    if (python_ && (rest.starts_with(R"(""")") || rest.starts_with("'''"))) {
      closer_ = rest.substr(0, 3);
      return 3;
    }
    if (!python_ && rest.starts_with("/*")) {
      closer_ = "*/";
      escapes_ = false;
      return 2;
    }
    if (!python_ && rest.starts_with("R\"")) {
      // C++ allows a raw string's delimiter 16 characters.
      const size_t parenthesis = rest.substr(0, 19).find('(');
      if (parenthesis == std::string_view::npos) return 1;
      closer_ = ")" + std::string(rest.substr(2, parenthesis - 2)) + "\"";
      escapes_ = false;
      return parenthesis + 1;
    }
    if (rest[0] == '"' || rest[0] == '\'') closer_ = rest.substr(0, 1);
    return 1;
  }

  size_t Close(std::string_view rest) {
    if (escapes_ && rest[0] == '\\') return 2;
    if (!rest.starts_with(closer_)) return 1;
    const size_t length = closer_.size();
    closer_.clear();
    return length;
  }

  bool python_;
  bool escapes_ = true;
  std::string closer_;  // What ends the literal that is open.
};

int Width(std::string_view text) {
  int width = 0;
  for (char c : text) width = c == '\t' ? (width / 8 + 1) * 8 : width + 1;
  return width;
}

SourceLine Classify(std::string_view line, Syntax syntax) {
  std::string_view text = Trim(line);
  if (text.empty()) return {SourceLine::Kind::kBlank};
  if (syntax != Syntax::kSidecar) {
    if (!text.starts_with(syntax == Syntax::kPython ? "#" : "//")) return {SourceLine::Kind::kCode};
    text = Trim(text.substr(std::min(text.size(), text.find_first_not_of(text[0]))));
  }
  const size_t start = text.data() - line.data();
  return {SourceLine::Kind::kComment, text, 0, static_cast<int>(start) + 1,
          Width(line.substr(0, start))};
}

}  // namespace

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpaces)));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

std::string NormalizeText(std::string_view text) {
  std::string decoded;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    decoded = FromUtf16(text, text[0] == '\xFE');
    text = decoded;
  }
  text = WithoutByteOrderMark(text);
  std::string clean;
  clean.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\xC2\xA0")) {
      clean += "  ";  // As many bytes, so that columns stay true.
      ++i;
    } else if (!text.substr(i).starts_with("\r\n")) {
      clean += text[i] == '\r' ? '\n' : text[i];
    }
  }
  return clean;
}

std::vector<SourceLine> SplitLines(std::string_view text, Syntax syntax) {
  std::vector<SourceLine> lines;
  Scanner scanner(syntax);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    lines.push_back(scanner.InsideLiteral() ? SourceLine{.starts_in_literal = true}
                                            : Classify(line, syntax));
    lines.back().number = static_cast<int>(lines.size());
    if (syntax != Syntax::kSidecar) scanner.Scan(line);
  }
  return lines;
}

}  // namespace kwitness::inline contract
