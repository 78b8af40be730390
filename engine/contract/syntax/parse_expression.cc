#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "engine/contract/contract.h"
#include "engine/contract/expression.h"
#include "engine/contract/syntax/grammar.h"
#include "engine/contract/syntax/spelling.h"

namespace kwitness::inline contract {
namespace {

using Form = Expression::Form;

Number ReadNumber(std::string_view token, const SourceLocation& where) {
  std::string digits = Lowercase(token);
  std::erase(digits, '_');
  const char* end = digits.data() + digits.size();
  const bool hexadecimal = digits.starts_with("0x");
  Number value;
  const std::from_chars_result result =
      hexadecimal || digits.find_first_of(".e") == std::string::npos
          ? std::from_chars(digits.data() + (hexadecimal ? 2 : 0), end, value.emplace<int64_t>(),
                            hexadecimal ? 16 : 10)
          : std::from_chars(digits.data(), end, value.emplace<double>());
  if (result.ptr != end) FailAt(where, "'{}' is not a number", token);
  if (result.ec != std::errc()) FailAt(where, "{} does not fit in 64 bits", token);
  return value;
}

std::string ReadString(std::string_view token) {
  std::string text;
  for (size_t i = 1; i + 1 < token.size(); ++i) {
    const bool escaped = token[i] == '\\';
    const char c = token[escaped ? ++i : i];
    text += escaped && c == 'n' ? '\n' : escaped && c == 't' ? '\t' : c;
  }
  return text;
}

// torch.exp(x) and exp(x) are the same call.
bool IsModule(std::string_view name) {
  return name == "torch" || name == "math" || name == "nn" || name == "functional" ||
         name == "special" || name == "linalg" || name == "triton";
}

// `^` is xor, so `N <= 2^20` would silently mean N <= 22.
void RefuseXorAsPower(const Expression& node) {
  if (node.text != "^") return;
  const Expression& base = node.operands[0];
  const Expression* exponent = &node.operands[1];
  // ^ binds more weakly than arithmetic, so 2^20 - 1 is 2 ^ (20 - 1).
  while (exponent->form == Form::kBinary || exponent->form == Form::kUnary) {
    exponent = exponent->operands.data();
  }
  if (base.form != Form::kNumber || exponent->form != Form::kNumber) return;
  if (AsDouble(base.value) != 2 && AsDouble(base.value) != 10) return;
  FailAt(node.where, "^ is exclusive or, as in Python; a power is written with **");
}

class Parser {
 public:
  Parser(TokenStream& tokens, bool in_list) : tokens_(tokens), in_list_(in_list) {}

  // a if b else c
  Expression Parse() {
    Expression value = Parse(Precedence::kOr);
    if (tokens_.Peek().text != "if") return value;
    Expression choice = TakeOperator(Form::kConditional);
    choice.operands.push_back(std::move(value));
    choice.operands.push_back(Parse(Precedence::kOr));
    tokens_.Expect("else");
    choice.operands.push_back(Parse());
    return choice;
  }

  Expression Parse(Precedence weakest) {
    if (++depth_ > 3 * kMaxNesting) FailTooDeep();
    Expression left = ParsePrefixed(weakest);
    for (Precedence level; (level = NextOperator()) >= weakest;) {
      if (level == Precedence::kComparison) {
        left = ParseComparisons(std::move(left));
        continue;
      }
      Expression node = TakeOperator(Form::kBinary);
      node.operands.push_back(std::move(left));
      // ** groups to the right, and its exponent may have a sign.
      node.operands.push_back(
          Parse(level == Precedence::kPower ? Precedence::kSign : Above(level)));
      RefuseXorAsPower(node);
      left = std::move(node);
    }
    --depth_;
    return left;
  }

 private:
  [[noreturn]] void FailTooDeep() const {
    FailAt(tokens_.Where(), "an expression may nest at most {} deep", kMaxNesting);
  }

  void Count(size_t terms) {
    terms_ += terms;
    if (terms_ <= kMaxTermsPerLine) return;
    FailAt(tokens_.Where(), "an expression may have at most {} terms", kMaxTermsPerLine);
  }

  Expression Node(Form form, std::string text = {}) {
    Count(1);
    return {.form = form, .text = std::move(text), .where = tokens_.Where()};
  }

  static std::string Spelling(const Token& token) {
    return token.Is("&&") ? "and" : token.Is("||") ? "or" : Lowercase(token.text);
  }

  Expression TakeOperator(Form form) {
    Expression node = Node(form, Spelling(tokens_.Peek()));
    tokens_.Take();
    return node;
  }

  bool StartsNextItem() const {
    const Token& token = tokens_.Peek();
    return in_list_ && brackets_ == 0 && token.spaced &&
           (token.Nesting() > 0 || (token.Is("-") && !tokens_.Peek(1).spaced));
  }

  Precedence NextOperator() const {
    return StartsNextItem() ? Precedence::kNone : PrecedenceOf(Spelling(tokens_.Peek()));
  }

  Expression ParseComparisons(Expression left) {
    std::optional<Expression> chain;
    while (true) {
      Expression link = TakeOperator(Form::kBinary);
      if (link.text == "is" && tokens_.Accept("not")) link.text = "is not";
      const size_t terms_before = terms_;
      Expression right = Parse(Above(Precedence::kComparison));
      link.operands = {std::move(left), right};
      chain = chain ? Binary("and", std::move(*chain), std::move(link)) : std::move(link);
      if (NextOperator() != Precedence::kComparison) return std::move(*chain);
      Count(terms_ - terms_before);
      left = std::move(right);
    }
  }

  Expression ParsePrefixed(Precedence weakest) {
    if (tokens_.Accept("+")) return Parse(Precedence::kSign);
    const bool negation = weakest <= Precedence::kNot && tokens_.Peek().Is("not");
    if (!negation && !tokens_.Peek().Is("-") && !tokens_.Peek().Is("~")) return ParseSuffixed();
    Expression node = TakeOperator(Form::kUnary);
    node.operands.push_back(Parse(negation ? Precedence::kNot : Precedence::kSign));
    return node;
  }

  Expression ParseSuffixed() {
    Expression value = ParseAtom();
    while (!StartsNextItem()) {
      const bool member = tokens_.Accept(".");
      if (!member && !tokens_.Peek().Is("[")) break;
      Expression node = Node(member ? Form::kAttribute : Form::kIndex);
      node.operands.push_back(std::move(value));
      if (member) {
        node.text = tokens_.ExpectName("a name after '.'");
        if (tokens_.Peek().Is("(")) ParseArguments(node);
      } else {
        ParseBracketed("]", [&] { node.operands.push_back(ParseSubscript()); });
        if (node.operands.size() == 1) FailAt(node.where, "expected an index inside []");
      }
      value = std::move(node);
    }
    return value;
  }

  Expression ParseAtom() {
    const Token& token = tokens_.Peek();
    if (token.Is("(") || token.Is("[")) return ParseTuple();
    if (token.IsPlainName() || token.Is("...")) return ParseName();
    const bool number = token.kind == Token::Kind::kNumber;
    if (!number && token.kind != Token::Kind::kString) tokens_.FailExpecting("a number or a name");
    Expression node = number ? Node(Form::kNumber) : Node(Form::kString, ReadString(token.text));
    if (number) node.value = ReadNumber(token.text, node.where);
    tokens_.Take();
    return node;
  }

  Expression ParseName() {
    if (tokens_.Peek().text == "torch" || tokens_.Peek().text == "math" ||
        tokens_.Peek().text == "triton") {
      while (IsModule(tokens_.Peek().text) && tokens_.Peek(1).Is(".") &&
             tokens_.Peek(2).IsPlainName()) {
        tokens_.Take();
        tokens_.Take();
      }
    }
    Expression node = Node(Form::kName, std::string(tokens_.Peek().text));
    tokens_.Take();
    if (tokens_.Peek().Is("(") && !StartsNextItem()) ParseArguments(node);
    if (node.text != "float" || node.operands.size() != 1) return node;
    // Python has no literal for these, so people write float("-inf").
    const std::string word = Lowercase(node.operands[0].text);
    if (node.operands[0].form != Form::kString) return node;
    if (word == "inf" || word == "nan") return {Form::kName, word, {}, {}, node.where};
    if (word != "-inf") return node;
    return {Form::kUnary, "-", {}, {{Form::kName, "inf", {}, {}, node.where}}, node.where};
  }

  Expression ParseTuple() {
    Expression tuple = Node(Form::kTuple);
    const bool list = tokens_.Peek().Is("[");
    const bool comma = ParseBracketed(list ? "]" : ")", [&] { tuple.operands.push_back(Parse()); });
    if (list || comma || tuple.operands.empty()) return tuple;
    return std::move(tuple.operands[0]);
  }

  void ParseArguments(Expression& call) {
    call.form = Form::kCall;
    ParseBracketed(")", [&] {
      if (!tokens_.Peek(1).Is("=")) return call.operands.push_back(Parse());
      Expression keyword = Node(Form::kKeyword);
      keyword.text = tokens_.ExpectName("a keyword");
      tokens_.Take();
      keyword.operands.push_back(Parse());
      call.operands.push_back(std::move(keyword));
    });
  }

  Expression ParseSubscript() {
    const auto part = [this] {
      const Token& next = tokens_.Peek();
      return next.Is(":") || next.Is(",") || next.Is("]") ? Node(Form::kName, "None") : Parse();
    };
    Expression start = tokens_.Peek().Is(":") ? part() : Parse();
    if (!tokens_.Peek().Is(":")) return start;
    Expression slice = Node(Form::kSlice);
    slice.operands.push_back(std::move(start));
    while (slice.operands.size() < 3) {
      slice.operands.push_back(tokens_.Accept(":") ? part() : Node(Form::kName, "None"));
    }
    return slice;
  }

  // Reads from an opening bracket through `closer`. Returns whether there was a comma.
  bool ParseBracketed(std::string_view closer, auto parse_item) {
    if (++brackets_ > kMaxNesting) FailTooDeep();
    tokens_.Take();
    bool comma = false;
    while (!tokens_.Accept(closer)) {
      parse_item();
      if (tokens_.Accept(",")) {
        comma = true;
      } else if (!tokens_.Peek().Is(closer)) {
        tokens_.FailExpecting(fmt::format("',' or '{}'", closer));
      }
    }
    --brackets_;
    return comma;
  }

  TokenStream& tokens_;
  bool in_list_;
  int depth_ = 0;
  int brackets_ = 0;
  size_t terms_ = 0;
};

}  // namespace

Expression ParseExpression(TokenStream& tokens) { return Parser(tokens, false).Parse(); }

Expression ParseListItem(TokenStream& tokens) { return Parser(tokens, true).Parse(); }

}  // namespace kwitness::inline contract
