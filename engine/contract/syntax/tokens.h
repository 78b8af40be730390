// The words, numbers and symbols of a contract's lines.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/core/errors.h"
#include "engine/core/source_location.h"

namespace kwitness::inline contract {

// Throws a UserError about a place in a contract.
template <typename... Args>
[[noreturn]] void FailAt(const SourceLocation& where, fmt::format_string<Args...> format,
                         Args&&... args) {
  throw UserError(fmt::format(format, std::forward<Args>(args)...), where);
}

// A line of a contract, without comment marks.
struct Line {
  std::string text;
  SourceLocation where;

  SourceLocation At(size_t offset) const {
    return {where.file, where.line, where.column + static_cast<int>(offset)};
  }
};

struct Token {
  enum class Kind : uint8_t { kName, kNumber, kString, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  std::string_view text;  // A string keeps its quotes.
  size_t offset = 0;
  bool spaced = false;  // Whether space precedes it.

  // Whether the token is this keyword or symbol, in any letter case.
  bool Is(std::string_view lowercase) const;
  // A name other than and, or, not and in.
  bool IsPlainName() const;
  // +1 for an opening bracket, -1 for a closing one.
  int Nesting() const;
};

// What to type for a sign that was pasted from typeset text: "<=" for ≤. Empty for any other token.
std::string_view AsciiFor(const Token& token);

// Never fails, so that it can look at prose: a stray character is a symbol that no rule accepts.
// The tokens refer to `text`, and the last is kEnd.
std::vector<Token> Tokenize(std::string_view text);

// A cursor over one statement: a line and those that continue it, which must outlive the cursor.
class TokenStream {
 public:
  explicit TokenStream(std::span<const Line> lines);

  const Token& Peek(size_t ahead = 0) const;
  const Token& Take();
  bool AtEnd() const { return Peek().kind == Token::Kind::kEnd; }
  SourceLocation Where() const;

  bool Accept(std::string_view lowercase);
  // These throw UserError at the next token.
  void Expect(std::string_view lowercase);
  void ExpectEnd() const;
  std::string ExpectName(std::string_view what);
  [[noreturn]] void FailExpecting(std::string_view what) const;

 private:
  struct Placed {
    Token token;
    const Line* line;
  };
  std::vector<Placed> tokens_;
  size_t next_ = 0;
};

}  // namespace kwitness::inline contract
