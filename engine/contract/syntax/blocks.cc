// Finds where each contract begins and ends.
//
// A block begins at a comment `kwitness: NAME`. It goes on while comments follow, up to prose: a
// line that is indented no deeper than `kwitness:` and does not look like a line of a contract. In
// a block with no indentation, prose must follow an empty comment line. Whatever looks like part of
// a contract but falls just outside one is an error, so that no line is dropped in silence.
#include <fmt/core.h>

#include <algorithm>
#include <iomanip>
#include <optional>
#include <span>
#include <sstream>
#include <string_view>

#include "engine/contract/syntax/draft.h"
#include "engine/contract/syntax/source_lines.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/contract/syntax/tokens.h"
#include "engine/core/dtype.h"
#include "engine/core/errors.h"

namespace kwitness::inline contract {
namespace {

using Kind = Token::Kind;

using Tokens = std::span<const Token>;

bool IsOperand(const Token& token) { return token.IsPlainName() || token.kind == Kind::kNumber; }

// Two operands in a row mark prose: most sentences have them, and no expression does.
bool HasAdjacentWords(Tokens tokens) {
  const auto both = [](const Token& a, const Token& b) { return IsOperand(a) && IsOperand(b); };
  return std::ranges::adjacent_find(tokens, both) != tokens.end();
}

bool HasComparison(Tokens tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) {
    return token.Is("<") || token.Is("<=") || token.Is(">") || token.Is(">=") || token.Is("==") ||
           token.Is("!=") || AsciiFor(token).ends_with('=');
  });
}

bool HasAssignment(Tokens tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) { return token.Is("="); });
}

bool IsDeclarationKeyword(const Token& token) {
  return token.Is("in") || token.Is("inout") || token.Is("out");
}

bool IsChoice(const Token& token) {
  if (token.kind != Kind::kName) return !token.Is(".");
  // Dims are written in capitals by custom.
  return DTypeNamed(Lowercase(token.text)) || token.text != Lowercase(token.text);
}

bool IsConstraint(Tokens tokens) {
  const Token& first = tokens.front();
  const Token& last = tokens[tokens.size() - 2];
  // Rulers such as ===== and arrows such as -> have comparisons, but no operand at one end.
  return (IsOperand(first) || first.Is("(") || first.Is("not")) &&
         (IsOperand(last) || last.Is(")")) && HasComparison(tokens) && !HasAdjacentWords(tokens) &&
         std::ranges::none_of(tokens, [](const Token& t) { return t.Is(":") || t.Is("["); }) &&
         std::ranges::adjacent_find(tokens, [](const Token& a, const Token& b) {
           return a.Is("-") && b.Is(">");
         }) == tokens.end();
}

bool StartsComment(const Token& token) { return token.Is("#") || token.Is("//"); }

// Whether a line that starts with these tokens is in the middle of an expression.
bool InExpression(Tokens before) {
  if (before.empty() || before.back().Is(",") || DTypeNamed(before.back().text)) return false;
  if (HasAssignment(before)) return true;
  const Token& first = before[0];
  const bool keyword = IsDeclarationKeyword(first) || first.Is("ref") || first.Is("call") ||
                       first.Is("grad") || first.Is("upstream") || first.Is("precision") ||
                       first.Is("setup") || first.Is("reset") || first.Is("kwitness");
  return !keyword || before.size() == 1 || !(before[1].IsPlainName() || before[1].Is(":"));
}

// In doubt `//` is division: a comment read as code gives an error, but the reverse is silent.
bool IsFloorDivision(std::string_view text, Tokens tokens, size_t at) {
  Tokens after = tokens.subspan(at + 1, tokens.size() - at - 2);
  after = after.first(std::ranges::find_if(after, StartsComment) - after.begin());
  if (after.empty() || !InExpression(tokens.first(at)) || HasAdjacentWords(after)) return false;
  // A word is a comment if two spaces set it off, as formatters write one.
  const size_t offset = tokens[at].offset;
  const std::string_view word = after[0].text;
  const bool set_off = offset >= 2 && Trim(text.substr(offset - 2, 2)).empty() &&
                       after[0].offset == offset + 3 && after[0].kind == Kind::kName;
  return !set_off || word.size() <= 2 || word.substr(1) != Lowercase(word.substr(1));
}

// True for a line with the outline of a declaration, a choice or a constraint, valid or not.
bool LooksLikeContractLine(std::string_view text) {
  const std::vector<Token> tokens = Tokenize(text);
  if (tokens.size() < 3) return false;
  if (IsSourcesLine(text)) return true;
  const Token& first = tokens[0];
  const Token& third = tokens[2];
  const auto all_from = [&](size_t start, auto matches) {
    return std::all_of(tokens.begin() + start, tokens.end() - 1, matches);
  };
  if (first.kind == Kind::kName && tokens[1].IsPlainName()) {
    if (third.Is(":") && tokens.size() > 5 && tokens[4].Is("[")) return true;
    if (IsDeclarationKeyword(first) && third.Is("=")) return true;
    if (IsDeclarationKeyword(first) && third.Is(":")) {
      return tokens[3].Is("int") || tokens[3].Is("float") || tokens[3].Is("bool");
    }
    if (first.Is("precision") && tokens[1].Is("ieee")) return tokens.size() == 3;
    if (first.Is("out") && third.Is("ignored")) return tokens.size() == 4;
    if (first.text == "build") return (third.Is("=") || third.Is(",")) && HasAssignment(tokens);
    if (first.text == "try")
      return third.Is("=") && (tokens.size() == 5 || (tokens.size() > 6 && tokens[5].Is("=")));
    if (first.text == "upstream") {
      return all_from(1, [](const Token& t) {
        return t.kind != Kind::kName || t.Is("range") || t.Is("contiguous") ||
               t.Is("overwritten") || t.Is("once");
      });
    }
    if (first.Is("call")) return third.Is("(") || third.Is("<") || third.Is(":");
    if (first.Is("in") && third.Is("in")) {
      return tokens[3].kind == Token::Kind::kString || tokens[3].kind == Token::Kind::kNumber;
    }
    if (first.text == "setup" || first.text == "reset") {
      // "reset counters" may well be prose.
      return (tokens.size() > 3 || tokens[1].text.find('_') != std::string_view::npos) &&
             !tokens[tokens.size() - 2].Is(".") && !tokens[tokens.size() - 2].Is(":") &&
             all_from(2, [](const Token& t) { return !t.spaced; });
    }
    if (first.Is("ref")) return all_from(2, [](const Token& t) { return !t.spaced; });
    if (first.text == "grad") {
      return all_from(1, [](const Token& t) { return t.IsPlainName() || t.Is(","); });
    }
  }
  if (first.kind == Kind::kName && tokens[1].Is("in")) {
    return third.kind != Kind::kEnd && all_from(2, IsChoice);
  }
  return IsConstraint(tokens);
}

// Cuts a trailing comment. `#` always starts one. Outside Python so does `//`, unless it can be
// floor division: inside brackets, or in an expression and followed by an operand.
std::string_view WithoutComment(std::string_view text, Syntax syntax) {
  const std::vector<Token> tokens = Tokenize(text);
  int depth = 0;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    depth += token.Nesting();
    const bool slashes = token.Is("//") && depth <= 0 && syntax != Syntax::kPython;
    if (token.Is("#") || (slashes && token.spaced && !IsFloorDivision(text, tokens, at))) {
      return Trim(text.substr(0, token.offset));
    }
  }
  return text;
}

using Lines = std::span<const SourceLine>;

constexpr std::string_view kKeyword = "kwitness";

// Where the launcher's name starts, if this is a `kwitness:` line.
std::optional<size_t> LauncherOffset(const SourceLine& line) {
  if (Lowercase(line.text.substr(0, kKeyword.size())) != kKeyword) return std::nullopt;
  const std::string_view rest = Trim(line.text.substr(kKeyword.size()));
  if (!rest.starts_with(':')) return std::nullopt;
  return Trim(rest.substr(1)).data() - line.text.data();
}

class BlockFinder {
 public:
  BlockFinder(Lines lines, Syntax syntax, const std::string& file)
      : rest_(lines), syntax_(syntax), file_(file) {}

  std::vector<Block> FindAll() {
    std::vector<Block> blocks;
    while (!rest_.empty()) {
      const SourceLine& line = Take();
      if (line.kind != SourceLine::Kind::kComment || Content(line).empty()) continue;
      const std::optional<size_t> offset = LauncherOffset(line);
      if (!offset) {
        RefuseLostHeader(line);
      } else if (IsHeader(line, *offset)) {
        if (blocks.size() == kMaxContractsPerFile) {
          Fail(line, fmt::format("a file may hold at most {} contracts", kMaxContractsPerFile));
        }
        blocks.push_back(ReadBlock(line, *offset));
      }
    }
    return blocks;
  }

 private:
  const SourceLine& Take() {
    const SourceLine& line = rest_.front();
    rest_ = rest_.subspan(1);
    return line;
  }

  SourceLocation Where(const SourceLine& line) const { return {file_, line.number, line.column}; }

  [[noreturn]] void Fail(const SourceLine& line, const std::string& cause) const {
    throw UserError(cause, Where(line));
  }

  // Overlong lines are cut here and refused only if they turn out to be part of a contract.
  std::string_view Content(const SourceLine& line) const {
    return WithoutComment(line.text.substr(0, kMaxLineBytes), syntax_);
  }

  bool ContractLineFollows() const {
    for (const SourceLine& line : rest_) {
      if (line.kind != SourceLine::Kind::kComment) break;
      if (!Content(line).empty()) return LooksLikeContractLine(Content(line));
    }
    return false;
  }

  // Tells `kwitness: run` from `kwitness: finds bugs`.
  bool IsHeader(const SourceLine& line, size_t offset) const {
    const std::string_view content = Content(line);
    const std::string_view name = content.substr(std::min(offset, content.size()));
    return syntax_ == Syntax::kSidecar || ContractLineFollows() ||
           (!name.empty() && name.find_first_of(" \t") == std::string_view::npos);
  }

  void RefuseLostHeader(const SourceLine& line) const {
    const std::vector<Token> tokens = Tokenize(Content(line));
    const bool near = LikelySpelling(tokens[0].text, {std::string(kKeyword)}).has_value();
    if (near && (syntax_ == Syntax::kSidecar || ContractLineFollows())) {
      Fail(line, tokens[0].Is(kKeyword) ? "expected ':' after 'kwitness'"
                                        : UnknownWord("keyword", tokens[0].text, {"kwitness"}));
    }
    if (syntax_ == Syntax::kSidecar) Fail(line, "a contract begins with 'kwitness: FILE:NAME'");
  }

  Block ReadBlock(const SourceLine& header, size_t offset) {
    const Line whole = Keep(header);
    Block block{whole.where,
                {whole.text.substr(std::min(offset, whole.text.size())), whole.At(offset)}};
    bool indented = false;
    bool after_gap = false;
    for (; !rest_.empty() && !LauncherOffset(rest_.front()); Take()) {
      const SourceLine& line = rest_.front();
      if (line.kind != SourceLine::Kind::kComment && syntax_ != Syntax::kSidecar) break;
      const std::string_view content = Content(line);
      if (content.empty()) {
        after_gap = true;
        continue;
      }
      const bool deeper = line.indent > header.indent;
      const bool may_be_prose = syntax_ != Syntax::kSidecar && !deeper && (indented || after_gap);
      if (may_be_prose && !LooksLikeContractLine(content)) break;
      if (block.lines.size() == kMaxContractLines) {
        Fail(line, fmt::format("a contract may have at most {} lines", kMaxContractLines));
      }
      block.lines.push_back(Keep(line));
      indented |= deeper;
      after_gap = false;
    }
    RefuseStrandedLines(block.lines.empty() ? header.number : block.lines.back().where.line);
    return block;
  }

  Line Keep(const SourceLine& line) const {
    if (line.text.size() > kMaxLineBytes) {
      Fail(line, fmt::format("a line of a contract may have at most {} bytes", kMaxLineBytes));
    }
    return {std::string(Content(line)), Where(line)};
  }

  void RefuseStrandedLines(int last_line) const {
    for (const SourceLine& line : rest_) {
      if (line.kind == SourceLine::Kind::kCode || LauncherOffset(line)) return;
      if (LooksLikeContractLine(Content(line))) {
        Fail(line, fmt::format("this looks like part of the contract that ended on line {}; "
                               "remove the empty line or the prose between them",
                               last_line));
      }
    }
  }

  Lines rest_;
  Syntax syntax_;
  const std::string& file_;
};

}  // namespace

bool IsSourcesLine(std::string_view text) {
  std::istringstream words{std::string(text)};
  std::string keyword, file;
  words >> keyword >> std::quoted(file, '"', '\0');
  if (file.ends_with(',')) file.pop_back();
  return Lowercase(keyword) == "sources" && IsCudaFile(file);
}

std::vector<Block> FindBlocks(std::string_view text, Syntax syntax, const std::string& file) {
  const std::string clean = NormalizeText(text);
  const std::vector<SourceLine> lines = SplitLines(clean, syntax);
  return BlockFinder(lines, syntax, file).FindAll();
}

}  // namespace kwitness::inline contract
