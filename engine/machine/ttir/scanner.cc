#include "engine/machine/ttir/scanner.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "engine/core/errors.h"

namespace kwitness::ttir {
namespace {

bool IsOneOf(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

}  // namespace

bool Scanner::AtEnd() {
  SkipBlanks();
  return rest_.empty();
}

bool Scanner::Sees(std::string_view token) {
  SkipBlanks();
  return rest_.starts_with(token);
}

bool Scanner::Takes(std::string_view token) {
  if (!Sees(token)) return false;
  Advance(token.size());
  return true;
}

void Scanner::Expect(std::string_view token) {
  if (!Takes(token)) Fail("`" + std::string(token) + "`");
}

std::string_view Scanner::Word() {
  SkipBlanks();
  size_t end = 0;
  while (end < rest_.size() && (std::isalnum(static_cast<unsigned char>(rest_[end])) != 0 ||
                                IsOneOf(rest_[end], "_.$%^#@!+-"))) {
    ++end;
  }
  if (end == 0) Fail("a name or a number");
  return Advance(end);
}

int64_t Scanner::Integer() {
  SkipBlanks();
  int64_t value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  if (error != std::errc()) Fail("an integer");
  Advance(end - rest_.data());
  return value;
}

std::string_view Scanner::Quoted() {
  if (!Sees("\"")) Fail("a string");
  const size_t close = EndOfQuote(0);
  return Advance(close + 1).substr(1, close - 1);
}

std::string Scanner::String() {
  const std::string_view raw = Quoted();
  std::string text;
  for (size_t i = 0; i < raw.size(); ++i) {
    if (raw[i] != '\\') {
      text += raw[i];
      continue;
    }
    const std::string_view code = raw.substr(++i, 2);
    uint8_t byte = 0;
    if (std::from_chars(code.data(), code.data() + code.size(), byte, 16).ptr == code.data() + 2) {
      text += static_cast<char>(byte);
      ++i;
    } else {
      text += code[0] == 'n' ? '\n' : code[0] == 't' ? '\t' : code[0];
    }
  }
  return text;
}

std::string_view Scanner::Until(std::string_view stops) {
  SkipBlanks();
  size_t end = 0;
  for (int depth = 0; end < rest_.size(); ++end) {
    const char c = rest_[end];
    if (depth == 0 && IsOneOf(c, stops)) break;
    if (c == '"') {
      end = EndOfQuote(end);
    } else if (IsOneOf(c, "([{<")) {
      ++depth;
    } else if (IsOneOf(c, ")]}>") && !rest_.substr(0, end + 1).ends_with("->")) {
      if (depth-- == 0) break;
    }
  }
  return Advance(end);
}

void Scanner::Fail(std::string_view wanted) const {
  constexpr size_t kQuoted = 60;
  throw Unsupported("cannot read this Triton IR: expected " + std::string(wanted) + " at `" +
                    std::string(rest_.substr(0, std::min(rest_.find('\n'), kQuoted))) + "`");
}

void Scanner::SkipBlanks() {
  while (!rest_.empty()) {
    if (std::isspace(static_cast<unsigned char>(rest_[0])) != 0) {
      Advance(1);
    } else if (rest_.starts_with("//")) {
      Advance(std::min(rest_.find('\n'), rest_.size()));
    } else {
      return;
    }
  }
}

std::string_view Scanner::Advance(size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

size_t Scanner::EndOfQuote(size_t open) const {
  for (size_t i = open + 1; i < rest_.size(); i += rest_[i] == '\\' ? 2 : 1) {
    if (rest_[i] == '"') return i;
  }
  Fail("the end of a string");
}

}  // namespace kwitness::ttir
