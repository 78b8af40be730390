#include "engine/contract/syntax/draft.h"

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <span>
#include <sstream>
#include <utility>

#include "engine/contract/solve/arithmetic.h"
#include "engine/contract/syntax/grammar.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"

namespace kwitness::inline contract {
namespace {

using Statement = std::span<const Line>;

// A line goes on after a backslash, inside brackets that a later line closes, and before `= EXPR`.
Statement FirstStatement(std::span<const Line> lines) {
  int depth = 0;
  for (size_t count = 1; count <= lines.size(); ++count) {
    const std::string& text = lines[count - 1].text;
    for (const Token& token : Tokenize(text)) depth += token.Nesting();
    const bool before_reference = count < lines.size() && lines[count].text.starts_with('=');
    if (depth <= 0 && !text.ends_with('\\') && !before_reference) return lines.first(count);
  }
  return lines.first(1);
}

// What follows the keyword, as it was written.
Line Verbatim(Statement statement, TokenStream& tokens, std::string_view what) {
  if (tokens.AtEnd()) tokens.FailExpecting(what);
  const SourceLocation where = tokens.Where();
  std::string text;
  for (const Line& line : statement) {
    if (line.where.line < where.line) continue;
    if (text.ends_with('\\')) text.pop_back();
    text +=
        line.where.line == where.line ? line.text.substr(tokens.Peek().offset) : ' ' + line.text;
  }
  return {text, where};
}

void RefuseSecond(std::string_view keyword, const auto& first, const SourceLocation& where) {
  if (!first) return;
  FailAt(where, "there is already a '{}' on line {}", keyword, first->where.line);
}

void AddParameter(Parameter parameter, Contract& contract) {
  if (contract.parameters.size() == kMaxParameters) {
    FailAt(parameter.where, "a contract may have at most {} inputs", kMaxParameters);
  }
  contract.parameters.push_back(std::move(parameter));
}

void AddDeclaration(TokenStream& tokens, Direction direction, Draft& draft) {
  auto [parameter, type_where, ties, ignored] = ParseDeclaration(tokens, direction);
  if (const auto* variable = std::get_if<std::string>(&parameter.type.element)) {
    draft.type_variables.push_back({*variable, type_where});
  }
  Contract& contract = draft.contract;
  if (direction == Direction::kOut) {
    if (type_where.line == 0 && contract.host == HostLanguage::kCuda) {
      FailAt(parameter.where, "a CUDA buffer needs a type and a shape, also if it is ignored");
    }
    contract.outputs.push_back({parameter.name, parameter.type, parameter.within,
                                parameter.reference, parameter.where, ties, ignored,
                                parameter.overwritten, parameter.alignment});
  } else {
    AddParameter(std::move(parameter), contract);
  }
}

void AddCall(Statement statement, TokenStream& tokens, Contract& contract) {
  RefuseSecond("call", contract.call, tokens.Where());
  Line call = Verbatim(statement, tokens, "a call, as in run(x, y, N)");
  if (call.text.ends_with(';')) call.text.pop_back();
  int depth = 0;
  for (; !tokens.AtEnd(); tokens.Take()) depth += tokens.Peek().Nesting();
  if (depth > 0) tokens.FailExpecting("')'");
  contract.call = {call.text, call.where};
}

void AddGradients(TokenStream& tokens, Draft& draft) {
  do {
    const SourceLocation where = tokens.Where();
    draft.gradients.push_back({tokens.ExpectName("the name of an input"), where});
    tokens.Accept(",");
  } while (!tokens.AtEnd());
}

void AddBuild(Statement statement, TokenStream& tokens, Contract& contract) {
  Build build;
  do {
    build.names.push_back(tokens.ExpectName("a name"));
  } while (tokens.Accept(","));
  if (!tokens.Accept("=")) tokens.FailExpecting("'=', as in build k = normalize(k)");
  Line source = Verbatim(statement, tokens, "a Python expression");
  build.text = std::move(source.text);
  build.where = std::move(source.where);
  contract.builds.push_back(std::move(build));
}

// The bracket that closes a list of choices written as (1, 2), [1, 2] or {1, 2}, if there is one.
std::string_view ListCloser(const TokenStream& tokens) {
  size_t ahead = 0;
  for (int depth = 0; tokens.Peek(ahead).kind != Token::Kind::kEnd; ++ahead) {
    depth += tokens.Peek(ahead).Nesting();
    if (depth == 0) break;
  }
  const bool whole = ahead > 0 && tokens.Peek(ahead + 1).kind == Token::Kind::kEnd;
  return whole ? tokens.Peek(ahead).text : "";
}

ChoiceLine ParseChoices(TokenStream& tokens) {
  ChoiceLine line{{std::string(tokens.Peek().text), tokens.Where()}};
  tokens.Take();
  tokens.Expect("in");
  const std::string_view closer = ListCloser(tokens);
  if (!closer.empty()) tokens.Take();
  do {
    if (line.items.size() == kMaxChoices) {
      FailAt(tokens.Where(), "a list may have at most {} items", kMaxChoices);
    }
    line.items.push_back(ParseListItem(tokens));
    tokens.Accept(",");
  } while (!tokens.AtEnd() && tokens.Peek().text != closer);
  if (!closer.empty()) tokens.Expect(closer);
  return line;
}

// `in mode in "mean" "sum"`. Whole numbers make an int that is also a dim, so that shapes and
// constraints can use it.
void AddInputWithChoices(ChoiceLine line, Draft& draft) {
  Parameter parameter = {.name = line.subject.name, .where = line.subject.where};
  const auto is_size = [](const Expression& item) {
    const std::optional<Value> literal = LiteralOf(item);
    return !literal || std::holds_alternative<int64_t>(*literal);
  };
  if (std::ranges::all_of(line.items, is_size)) {
    parameter.form = Parameter::Form::kInt;
    draft.choices.push_back(std::move(line));
    return AddParameter(std::move(parameter), draft.contract);
  }
  for (const Expression& item : line.items) {
    const std::optional<Value> literal = LiteralOf(item);
    if (!literal) {
      FailAt(item.where, "expected a string in quotes, a number, True, False or None");
    }
    parameter.choices.push_back(*literal);
  }
  parameter.form = Parameter::Form::kLiteral;
  parameter.literal = parameter.choices[0];
  AddParameter(std::move(parameter), draft.contract);
}

// A `ref`, `setup` or `reset` line, after its keyword.
void SetFunction(std::string_view keyword, Statement statement, TokenStream& tokens,
                 const FunctionName& launcher, std::optional<FunctionName>& function) {
  tokens.Accept(":");
  RefuseSecond(keyword, function, tokens.Where());
  function = ParseFunctionName(Verbatim(statement, tokens, "the name of a function"), launcher);
}

void AddSources(const Line& line, Contract& contract) {
  if (contract.host != HostLanguage::kCuda) {
    FailAt(line.where, "'sources' is for a CUDA launcher; Python names its own, as in load()");
  }
  std::istringstream words(line.text);
  for (std::string word; words >> std::quoted(word, '"', '\0');) {
    if (word.ends_with(',')) word.pop_back();
    if (word.empty()) continue;
    std::ranges::replace(word, '\\', '/');
    const SourceLocation where = line.At(std::min(line.text.find(word), line.text.size()));
    if (!IsCudaFile(word)) FailAt(where, "expected a file that ends in .cu, .cc or .cpp");
    const auto file = (std::filesystem::path(where.file).parent_path() / word).lexically_normal();
    contract.sources.push_back({file, where});
  }
}

void AddTry(TokenStream& tokens, Draft& draft) {
  TryDraft& line = draft.tries.emplace_back(TryDraft{.where = tokens.Where()});
  do {
    const SourceLocation where = tokens.Where();
    Mention name = {tokens.ExpectName("a dim or a type variable"), where};
    if (!tokens.Accept("=")) tokens.FailExpecting("'=', as in try M=4096 T=bf16");
    line.settings.emplace_back(std::move(name), ParseListItem(tokens));
    tokens.Accept(",");
  } while (!tokens.AtEnd());
}

bool IsCondition(const Expression& expression) {
  const std::optional<Operation> operation = OperationOf(expression);
  return operation && (IsComparison(*operation) || operation == Operation::kAnd ||
                       operation == Operation::kOr || operation == Operation::kNot);
}

void AddConstraints(TokenStream& tokens, Contract& contract) {
  do {
    const SourceLocation where = tokens.Where();
    Expression constraint = ParseExpression(tokens);
    if (tokens.Peek().Is("=")) {
      const Token& next = tokens.Peek(1);
      const std::string meant = next.Is("<") ? "<=" : next.Is(">") ? ">=" : "==";
      FailAt(tokens.Where(), "unknown comparison; did you mean '{}'?", meant);
    }
    if (!IsCondition(constraint)) tokens.FailExpecting("a comparison, as in N <= 8192");
    constraint.where = where;
    contract.constraints.push_back(std::move(constraint));
  } while (tokens.Accept(",") && !tokens.AtEnd());
  tokens.ExpectEnd();
}

[[noreturn]] void RefuseKeyword(const TokenStream& tokens) {
  const std::string_view word = tokens.Peek().text;
  const std::vector<std::string> keywords = {"in",    "inout",    "out",    "ref",       "call",
                                             "grad",  "upstream", "build",  "precision", "setup",
                                             "reset", "try",      "sources"};
  constexpr std::pair<std::string_view, std::string_view> kLongForms[] = {
      {"input", "in"}, {"output", "out"}, {"reference", "ref"}, {"gradient", "grad"}};
  for (const auto& [long_form, keyword] : kLongForms) {
    if (!tokens.Peek().Is(long_form)) continue;
    throw UserError(UnknownWord("keyword", word, {std::string(keyword)}), tokens.Where());
  }
  if (tokens.Peek(1).Is(":")) {
    FailAt(tokens.Where(), "expected 'in', 'inout' or 'out' before '{}'", word);
  }
  std::string message = UnknownWord("keyword", word, keywords);
  if (!LikelySpelling(word, keywords)) message += " (a remark inside a contract starts with #)";
  throw UserError(message, tokens.Where());
}

void AddStatement(Statement statement, Draft& draft) {
  TokenStream tokens(statement);
  Contract& contract = draft.contract;
  const Token& first = tokens.Peek();
  const Token& second = tokens.Peek(1);
  if (IsSourcesLine(statement[0].text)) {
    tokens.Take();
    return AddSources(Verbatim(statement, tokens, "a file"), contract);
  }
  if (first.IsPlainName() && second.Is("in") && !tokens.Peek(2).Is(":")) {
    return draft.choices.push_back(ParseChoices(tokens));
  }
  if (second.kind == Token::Kind::kNumber || second.Is("=") || second.Is(":") || second.Is("(")) {
    RefuseTolerance(first.text, tokens.Where());
  }
  // A dim may be called IN or OUT, and is then followed by an operator.
  const bool as_dim = first.text != Lowercase(first.text) && second.kind == Token::Kind::kSymbol &&
                      !second.Is(".") && !second.Is(":");
  // A tensor may be called `out` or `grad`.
  const bool as_tensor = second.Is(".") && tokens.Peek(2).Is("stride");
  if (as_dim || as_tensor) return AddConstraints(tokens, contract);
  if (second.IsPlainName() && tokens.Peek(2).Is("in") && tokens.Accept("in")) {
    return AddInputWithChoices(ParseChoices(tokens), draft);
  }
  if (tokens.Accept("in")) return AddDeclaration(tokens, Direction::kIn, draft);
  if (tokens.Accept("inout")) return AddDeclaration(tokens, Direction::kInOut, draft);
  if (tokens.Accept("out")) return AddDeclaration(tokens, Direction::kOut, draft);
  if (tokens.Accept("call")) return AddCall(statement, tokens, contract);
  if (tokens.Accept("grad")) return AddGradients(tokens, draft);
  // A dim may have any of these names too.
  if (second.IsPlainName() && tokens.Accept("build")) return AddBuild(statement, tokens, contract);
  if (second.IsPlainName() && tokens.Accept("try")) return AddTry(tokens, draft);
  if (second.IsPlainName() && tokens.Accept("upstream")) {
    RefuseSecond("upstream", contract.upstream, tokens.Where());
    contract.upstream = ParseUpstream(tokens);
    return;
  }
  if (second.IsPlainName() && tokens.Accept("precision")) {
    if (!tokens.Accept("ieee")) tokens.FailExpecting("'ieee', the only precision to ask for");
    contract.ieee = true;
    return tokens.ExpectEnd();
  }
  if (tokens.Accept("ref")) {
    return SetFunction("ref", statement, tokens, contract.launcher, contract.reference);
  }
  const bool names_function = second.IsPlainName() || second.Is(".") || second.Is("...");
  if (names_function && tokens.Accept("setup")) {
    return SetFunction("setup", statement, tokens, contract.launcher, contract.setup);
  }
  if (names_function && tokens.Accept("reset")) {
    return SetFunction("reset", statement, tokens, contract.launcher, contract.reset);
  }
  if (first.IsPlainName() && (second.IsPlainName() || second.Is(":"))) RefuseKeyword(tokens);
  AddConstraints(tokens, contract);
}

}  // namespace

Draft ParseBlock(const Block& block, Syntax syntax) {
  Draft draft;
  Contract& contract = draft.contract;
  contract.where = block.where;
  const FunctionName home{.file = syntax == Syntax::kSidecar ? "" : block.where.file};
  contract.launcher = ParseFunctionName(block.launcher, home);
  if (IsCudaFile(contract.launcher.file)) contract.host = HostLanguage::kCuda;
  contract.text = "kwitness: " + block.launcher.text;
  for (const Line& line : block.lines) contract.text += "\n  " + line.text;

  for (std::span<const Line> rest = block.lines; !rest.empty();) {
    const Statement statement = FirstStatement(rest);
    AddStatement(statement, draft);
    rest = rest.subspan(statement.size());
  }
  return draft;
}

}  // namespace kwitness::inline contract
