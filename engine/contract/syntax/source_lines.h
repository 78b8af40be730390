// Splits a file into lines, and tells the comments from code and strings.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/source_files.h"

namespace kwitness::inline contract {

struct SourceLine {
  // In a .kw file every line that is not blank counts as a comment: it may hold a contract.
  enum class Kind : uint8_t { kCode, kBlank, kComment };

  Kind kind = Kind::kCode;
  std::string_view text;  // A comment's, without its marks or the space around it.
  int number = 0;
  int column = 0;                  // Of `text`, in bytes.
  int indent = 0;                  // The width of what precedes `text`, with tabs expanded.
  bool starts_in_literal = false;  // A string, or in C++ a block comment, is open before it.
};

// UTF-8 without a byte order mark, with \n ending each line and plain spaces for no-break ones.
std::string NormalizeText(std::string_view text);

// The lines refer to `text`, which is normalised.
std::vector<SourceLine> SplitLines(std::string_view text, Syntax syntax);

std::string_view Trim(std::string_view text);

}  // namespace kwitness::inline contract
