#include "engine/contract/syntax/tokens.h"

#include <algorithm>

#include "engine/contract/syntax/spelling.h"

namespace kwitness::inline contract {
namespace {

using Kind = Token::Kind;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool IsAscii(char c) { return static_cast<uint8_t>(c) < 0x80; }

size_t LengthWhile(std::string_view text, auto matches) {
  return std::ranges::find_if_not(text, matches) - text.begin();
}

// Takes letters too, so that 4k is one bad number and not a number and a name.
size_t NumberLength(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool after_e = !hexadecimal && (text[length - 1] == 'e' || text[length - 1] == 'E');
    const bool exponent_sign = after_e && (c == '+' || c == '-');
    if (!IsDigit(c) && !IsLetter(c) && c != '.' && !exponent_sign) break;
  }
  return length;
}

// The length of the string at the start of `text`, or 0 if it is never closed.
size_t StringLength(std::string_view text) {
  for (size_t i = 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[0]) return i + 1;
  }
  return 0;
}

Token FirstToken(std::string_view text) {
  const char first = text[0];
  if (IsLetter(first)) {
    const size_t length = LengthWhile(text, [](char c) { return IsLetter(c) || IsDigit(c); });
    return {Kind::kName, text.substr(0, length)};
  }
  if (IsDigit(first) || (first == '.' && text.size() > 1 && IsDigit(text[1]))) {
    return {Kind::kNumber, text.substr(0, NumberLength(text))};
  }
  if (first == '"' || first == '\'') {
    if (const size_t length = StringLength(text)) return {Kind::kString, text.substr(0, length)};
  }
  if (!IsAscii(first)) {
    return {Kind::kSymbol, text.substr(0, LengthWhile(text, [](char c) { return !IsAscii(c); }))};
  }
  for (std::string_view symbol :
       {"...", "**", "//", "<=", ">=", "==", "!=", "<<", ">>", "&&", "||"}) {
    if (text.starts_with(symbol)) return {Kind::kSymbol, text.substr(0, symbol.size())};
  }
  return {Kind::kSymbol, text.substr(0, 1)};
}

std::string Describe(const Token& token) {
  if (token.kind == Kind::kEnd) return "the end of the line";
  if (token.Is("\"") || token.Is("'")) return "a string that is never closed";
  if (const std::string_view ascii = AsciiFor(token); !ascii.empty()) {
    return fmt::format("'{}'; write {} in its place", token.text, ascii);
  }
  const auto first = static_cast<uint8_t>(token.text[0]);
  if (first < ' ' || first >= 0x7f) return fmt::format("the character with byte {:#04x}", first);
  return fmt::format("'{}'", token.text);
}

}  // namespace

std::string_view AsciiFor(const Token& token) {
  constexpr std::pair<std::string_view, std::string_view> kSigns[] = {
      {"≤", "<="},  {"⩽", "<="}, {"≥", ">="}, {"⩾", ">="},  {"≠", "!="},  {"×", "*"},   {"·", "*"},
      {"÷", "/"},   {"−", "-"},  {"–", "-"},  {"²", "**2"}, {"³", "**3"}, {"∞", "inf"}, {"∈", "in"},
      {"…", "..."}, {"“", "\""}, {"”", "\""}, {"‘", "'"},   {"’", "'"}};
  for (const auto& [sign, ascii] : kSigns) {
    if (token.text == sign) return ascii;
  }
  return {};
}

bool Token::Is(std::string_view lowercase) const {
  return text.size() == lowercase.size() && Lowercase(text) == lowercase;
}

bool Token::IsPlainName() const {
  return kind == Kind::kName && !Is("and") && !Is("or") && !Is("not") && text != "in";
}

int Token::Nesting() const {
  if (kind != Kind::kSymbol) return 0;
  if (text == "(" || text == "[" || text == "{") return 1;
  return text == ")" || text == "]" || text == "}" ? -1 : 0;
}

std::vector<Token> Tokenize(std::string_view text) {
  std::vector<Token> tokens;
  size_t end = 0;
  for (size_t at; (at = text.find_first_not_of(" \t", end)) != std::string_view::npos;) {
    Token token = FirstToken(text.substr(at));
    token.offset = at;
    token.spaced = at > end || at == 0;
    end = at + token.text.size();
    tokens.push_back(token);
  }
  tokens.push_back({Kind::kEnd, {}, end, true});
  return tokens;
}

TokenStream::TokenStream(std::span<const Line> lines) {
  for (const Line& line : lines) {
    if (!tokens_.empty()) tokens_.pop_back();
    if (!tokens_.empty() && tokens_.back().token.Is("\\")) tokens_.pop_back();
    for (const Token& token : Tokenize(line.text)) tokens_.push_back({token, &line});
  }
}

const Token& TokenStream::Peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)].token;
}

const Token& TokenStream::Take() {
  const Token& token = Peek();
  if (!AtEnd()) ++next_;
  return token;
}

SourceLocation TokenStream::Where() const { return tokens_[next_].line->At(Peek().offset); }

bool TokenStream::Accept(std::string_view lowercase) {
  if (!Peek().Is(lowercase)) return false;
  Take();
  return true;
}

void TokenStream::Expect(std::string_view lowercase) {
  if (!Accept(lowercase)) FailExpecting(fmt::format("'{}'", lowercase));
}

void TokenStream::ExpectEnd() const {
  if (!AtEnd()) FailExpecting("the end of the line");
}

std::string TokenStream::ExpectName(std::string_view what) {
  if (!Peek().IsPlainName()) FailExpecting(what);
  return std::string(Take().text);
}

void TokenStream::FailExpecting(std::string_view what) const {
  FailAt(Where(), "expected {}, but found {}", what, Describe(Peek()));
}

}  // namespace kwitness::inline contract
