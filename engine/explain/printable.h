// Text from users' files and exceptions, made safe for a terminal, a shell or XML.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kwitness {

// Valid UTF-8 on one line. A tab becomes a space; other control characters, stray bytes and
// characters that reorder text are spelled out, as in \x1b.
std::string Printable(std::string_view text);

// The same, but line breaks stay, and `indent` follows each.
std::string PrintableLines(std::string_view text, std::string_view indent);

// The columns that printable text takes on a terminal.
size_t Width(std::string_view text);

// One word of a shell command, quoted only if it needs to be.
std::string ShellWord(std::string_view word);

}  // namespace kwitness
