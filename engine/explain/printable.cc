#include "engine/explain/printable.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdint>
#include <optional>
#include <span>

namespace kwitness {
namespace {

struct CodeRange {
  char32_t first;
  char32_t last;
};

// Controls, text direction and line separators, and what UTF-8 or XML does not allow.
constexpr auto kUnsafe = std::to_array<CodeRange>({{0, 0x1f},
                                                   {0x7f, 0x9f},
                                                   {0x200e, 0x200f},
                                                   {0x2028, 0x202e},
                                                   {0x2066, 0x2069},
                                                   {0xd800, 0xdfff},
                                                   {0xfffe, 0xffff},
                                                   {0x110000, 0x1fffff}});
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
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t bytes = std::countl_one(lead);
  if (bytes == 0) return Character{lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return std::nullopt;
  char32_t code = lead & (0x7f >> bytes);
  for (size_t i = 1; i < bytes; ++i) {
    if ((text[i] & 0xc0) != 0x80) return std::nullopt;
    code = code << 6 | (text[i] & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLeastForLength = {0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeastForLength[bytes]) return std::nullopt;
  return Character{code, bytes};
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::optional<Character> character = FirstCharacter(text);
    const bool safe = character && !Within(kUnsafe, character->code);
    if (safe) {
      out += text.substr(0, character->bytes);
    } else {
      out += text[0] == '\t' ? " " : fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    }
    text.remove_prefix(safe ? character->bytes : 1);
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

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+./:,@").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace kwitness
