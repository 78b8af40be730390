// Text from users' files and exceptions, made safe for a terminal, a shell, HTML or XML.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kwitness::inline report {

// Valid UTF-8 on one line. A tab becomes a space; other control characters, stray bytes and
// characters that reorder text are spelled out, as in \x1b.
std::string Printable(std::string_view text);

// The same, but line breaks stay, and `indent` follows each.
std::string PrintableLines(std::string_view text, std::string_view indent);

// The length in bytes of the text's first character, or 0 if Printable would change it.
size_t PrintableLength(std::string_view text);

// The columns that printable text takes on a terminal.
size_t Width(std::string_view text);

// A line for each row of printable cells, padded so that they line up.
std::vector<std::string> InColumns(const std::vector<std::vector<std::string>>& rows);

// A start of printable text that fits in so many columns, and does not split a character.
std::string CutToColumns(std::string_view text, size_t columns);

// PrintableLines, for an element or a quoted attribute of HTML, XML or SVG. Everything in those
// that comes from a user goes through this.
std::string EscapeMarkup(std::string_view text);

// One word of a shell command, quoted only if it needs to be.
std::string ShellWord(std::string_view word);

// The values are ANSI's.
enum class Ink : uint8_t { kBold = 1, kFaint = 2, kRed = 31, kGreen = 32, kYellow = 33 };

struct Palette {
  bool colour = false;

  std::string operator()(Ink ink, std::string_view text) const {
    if (!colour) return std::string(text);
    return "\x1b[" + std::to_string(static_cast<int>(ink)) + "m" + std::string(text) + "\x1b[0m";
  }
};

}  // namespace kwitness::inline report
