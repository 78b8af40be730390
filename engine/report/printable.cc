#include "engine/report/printable.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <cstdint>
#include <optional>
#include <span>

namespace kwitness::inline report {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

struct CodeRange {
  char32_t first;
  char32_t last;
};

// Controls, text direction and line separators, and what XML does not allow.
constexpr auto kUnsafe = std::to_array<CodeRange>({{0, 0x1f},
                                                   {0x7f, 0x9f},
                                                   {0x200e, 0x200f},
                                                   {0x2028, 0x202e},
                                                   {0x2066, 0x2069},
                                                   {0xfffe, 0xffff}});
// The main East Asian blocks and emoji. wcwidth would depend on the locale.
constexpr auto kWide = std::to_array<CodeRange>(
    {{0x2e80, 0xa4cf}, {0xac00, 0xd7a3}, {0xff00, 0xff60}, {0x1f300, 0x1faff}});

bool Within(std::span<const CodeRange> ranges, char32_t code) {
  return std::ranges::any_of(ranges,
                             [=](CodeRange r) { return code >= r.first && code <= r.last; });
}

struct Character {
  char32_t code;
  size_t bytes;
};

std::optional<Character> FirstCharacter(std::string_view text) {
  std::string_view::iterator next = text.begin();
  const char32_t code = Utf8::decode(next, text.end());
  if (!boost::locale::utf::is_valid_codepoint(code)) return std::nullopt;
  return Character{code, static_cast<size_t>(next - text.begin())};
}

}  // namespace

size_t PrintableLength(std::string_view text) {
  const std::optional<Character> character = FirstCharacter(text);
  return character && !Within(kUnsafe, character->code) ? character->bytes : 0;
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length > 0) {
      out += text.substr(0, length);
    } else {
      out += text[0] == '\t' ? " " : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string PrintableLines(std::string_view text, std::string_view indent) {
  std::string out;
  for (size_t end; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    out += fmt::format("{}\n{}", Printable(text.substr(0, end)), indent);
  }
  return out + Printable(text);
}

size_t Width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Character character = FirstCharacter(text).value_or(Character{'?', 1});
    width += Within(kWide, character.code) ? 2 : 1;
    text.remove_prefix(character.bytes);
  }
  return width;
}

std::vector<std::string> InColumns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(row[i]));
  }
  std::vector<std::string> lines;
  for (const std::vector<std::string>& row : rows) {
    std::string text;
    for (size_t i = 0; i < row.size(); ++i)
      text += row[i] + std::string(widths[i] + 2 - Width(row[i]), ' ');
    lines.push_back(text.substr(0, text.find_last_not_of(' ') + 1));
  }
  return lines;
}

std::string CutToColumns(std::string_view text, size_t columns) {
  // No character has more columns than bytes.
  size_t end = std::min(text.size(), columns);
  while (end > 0 && end < text.size() && Utf8::is_trail(text[end])) --end;
  return std::string(text.substr(0, end));
}

std::string EscapeMarkup(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::array kEntities = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string out;
  for (const char c : PrintableLines(text, "")) {
    const size_t special = kSpecial.find(c);
    out += special == std::string_view::npos ? std::string(1, c) : kEntities[special];
  }
  return out;
}

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+./:,@").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace kwitness::inline report
