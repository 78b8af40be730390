#include <fmt/core.h>

#include <bit>
#include <set>
#include <utility>

#include "engine/contract/syntax/grammar.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"

namespace kwitness::inline contract {
namespace {

using Arguments = std::vector<Expression>;

Arguments ParseList(TokenStream& tokens, std::string_view opener, std::string_view closer) {
  tokens.Expect(opener);
  Arguments items;
  while (!tokens.Accept(closer)) {
    if (items.size() == kMaxChoices) {
      FailAt(tokens.Where(), "a list may have at most {} items", kMaxChoices);
    }
    items.push_back(ParseExpression(tokens));
    if (!tokens.Accept(",") && !tokens.Peek().Is(closer)) {
      tokens.FailExpecting(fmt::format("',' or '{}'", closer));
    }
  }
  return items;
}

// Accepts NaN, Inf, true and none as well as Python's own spellings.
void RespellConstants(Expression& expression) {
  for (Expression& operand : expression.operands) RespellConstants(operand);
  if (expression.form != Expression::Form::kName) return;
  for (const char* name : {"inf", "nan", "True", "False", "None"}) {
    if (Lowercase(expression.text) == Lowercase(name)) expression.text = name;
  }
}

void SetAllowed(Declaration& declaration, Arguments& arguments) {
  for (Expression& argument : arguments) {
    RespellConstants(argument);
    const std::optional<Number> value = Evaluate(argument, {});
    if (!value) FailAt(argument.where, "expected a number, nan, inf or -inf");
    declaration.parameter.allowed.push_back(*value);
  }
}

void SetAlignment(Declaration& declaration, Arguments& arguments) {
  constexpr int64_t kLargestAlignment = 256;
  const std::optional<Number> value = Evaluate(arguments[0], {});
  const int64_t* bytes = value ? std::get_if<int64_t>(&*value) : nullptr;
  if (bytes == nullptr || *bytes < 1 || *bytes > kLargestAlignment ||
      !std::has_single_bit<uint64_t>(*bytes)) {
    FailAt(arguments[0].where, "an alignment is a power of two, up to {} bytes", kLargestAlignment);
  }
  declaration.parameter.alignment = *bytes;
}

struct Modifier {
  enum Place : uint8_t {
    kScalar = 1,
    kIn = 2,
    kInOut = 4,
    kOut = 8,
    kUpstream = 16,
    kTensorInput = kIn | kInOut,
    kAnyInput = kScalar | kTensorInput,
  };
  static constexpr int kAnyNumber = -1;

  std::string_view name;
  std::string_view usage;
  int arguments;
  int places;
  void (*apply)(Declaration&, Arguments&);
};

template <bool Parameter::*kFlag>
void SetFlag(Declaration& declaration, Arguments& /*arguments*/) {
  declaration.parameter.*kFlag = true;
}

constexpr Modifier kModifiers[] = {
    {"range", "range(LOW, HIGH)", 2, Modifier::kAnyInput | Modifier::kUpstream,
     [](Declaration& d, Arguments& a) {
       d.parameter.range = Range{a[0], a[1]};
     }},
    {"allow", "allow(VALUE, ...)", Modifier::kAnyNumber, Modifier::kAnyInput, SetAllowed},
    {"contiguous", "", 0, Modifier::kTensorInput | Modifier::kUpstream,
     SetFlag<&Parameter::contiguous>},
    {"aligned", "aligned(BYTES)", 1, Modifier::kTensorInput | Modifier::kOut, SetAlignment},
    {"optional", "", 0, Modifier::kAnyInput, SetFlag<&Parameter::optional>},
    {"sorted", "", 0, Modifier::kTensorInput, SetFlag<&Parameter::sorted>},
    {"unique", "", 0, Modifier::kTensorInput, SetFlag<&Parameter::unique>},
    {"overwritten", "", 0, Modifier::kIn | Modifier::kOut | Modifier::kUpstream,
     SetFlag<&Parameter::overwritten>},
    {"once", "", 0, Modifier::kUpstream, SetFlag<&Parameter::once>},
    {"offsets", "offsets(TOTAL)", 1, Modifier::kTensorInput,
     [](Declaration& d, Arguments& a) { d.parameter.offsets_total = a[0]; }},
    {"within", "within(BOUND)", 1, Modifier::kInOut | Modifier::kOut,
     [](Declaration& d, Arguments& a) { d.parameter.within = a[0]; }},
    {"ties", "", 0, Modifier::kOut, [](Declaration& d, Arguments&) { d.ties = true; }},
    {"ignored", "", 0, Modifier::kOut, [](Declaration& d, Arguments&) { d.ignored = true; }},
};

const Modifier& FindModifier(std::string_view word, const SourceLocation& where) {
  std::vector<std::string> names;
  for (const Modifier& modifier : kModifiers) {
    if (modifier.name == Lowercase(word)) return modifier;
    names.emplace_back(modifier.name);
  }
  RefuseTolerance(word, where);
  throw UserError(UnknownWord("modifier", word, names), where);
}

using NamedPlace = std::pair<Modifier::Place, std::string_view>;

NamedPlace PlaceOf(Parameter::Form form, Direction direction) {
  if (form != Parameter::Form::kTensor) return {Modifier::kScalar, "a scalar"};
  if (direction == Direction::kOut) return {Modifier::kOut, "an output"};
  return {direction == Direction::kIn ? Modifier::kIn : Modifier::kInOut, "an input"};
}

void ParseModifiers(TokenStream& tokens, const NamedPlace& line, Declaration& declaration) {
  const auto [place, place_name] = line;
  std::set<std::string_view> seen;
  for (tokens.Accept(","); tokens.Peek().kind == Token::Kind::kName; tokens.Accept(",")) {
    const SourceLocation where = tokens.Where();
    const Modifier& modifier = FindModifier(tokens.Take().text, where);
    if (place == Modifier::kInOut &&
        (modifier.name == "overwritten" || modifier.name == "ignored")) {
      FailAt(where, "an 'inout' is always compared; one that is not is 'in ... overwritten'");
    }
    if ((modifier.places & place) == 0) {
      FailAt(where, "'{}' does not apply to {}", modifier.name, place_name);
    }
    if (!seen.insert(modifier.name).second) FailAt(where, "'{}' is given twice", modifier.name);
    Arguments arguments;
    if (modifier.arguments != 0) {
      if (tokens.Peek().Is("(")) arguments = ParseList(tokens, "(", ")");
      if (arguments.empty() || (modifier.arguments != Modifier::kAnyNumber &&
                                std::ssize(arguments) != modifier.arguments)) {
        FailAt(where, "write this as {}", modifier.usage);
      }
    }
    modifier.apply(declaration, arguments);
  }
}

Parameter::Form ScalarForm(const std::string& name, const SourceLocation& where) {
  const std::string lower = Lowercase(name);
  if (lower == "int") return Parameter::Form::kInt;
  if (lower == "float") return Parameter::Form::kFloat;
  if (lower == "bool") return Parameter::Form::kBool;
  const std::vector<std::string> scalars = {"int", "float", "bool"};
  if (!ElementTypeNamed(name) && LikelySpelling(name, scalars)) {
    throw UserError(UnknownWord("type", name, scalars), where);
  }
  FailAt(where, "a tensor needs a shape, as in {0}[N] or {0}[]; a scalar is int, float or bool",
         name);
}

void ParseType(TokenStream& tokens, Direction direction, Declaration& declaration) {
  Parameter& parameter = declaration.parameter;
  const SourceLocation& where = declaration.type_where = tokens.Where();
  if (tokens.Accept("torch")) tokens.Expect(".");
  const std::string name = tokens.ExpectName("a type");
  if (!tokens.Peek().Is("[")) {
    parameter.form = ScalarForm(name, where);
    if (direction == Direction::kIn) return;
    FailAt(where, "only a tensor can be written to; one with a single value is f32[]");
  }
  parameter.type.element = name;
  if (const std::optional<DType> type = ElementTypeNamed(name)) parameter.type.element = *type;
  parameter.type.shape = ParseList(tokens, "[", "]");
  if (parameter.type.shape.size() > kMaxRank) {
    FailAt(parameter.type.shape[kMaxRank].where, "a tensor may have at most {} axes", kMaxRank);
  }
}

bool GivesFloat(const Expression& expression) {
  bool real = false;
  ForEachNode(expression, [&](const Expression& node) {
    const bool binary = node.form == Expression::Form::kBinary;
    real |= std::holds_alternative<double>(node.value) || (binary && node.text == "/") ||
            (binary && node.text == "**" && node.operands[1].form == Expression::Form::kUnary);
  });
  return real;
}

void ParseLiteral(TokenStream& tokens, Parameter& parameter) {
  const Expression value = ParseExpression(tokens);
  if (std::optional<Value> literal = LiteralOf(value)) {
    parameter.form = Parameter::Form::kLiteral;
    parameter.literal = *std::move(literal);
  } else {
    // Arithmetic over dims is a scalar whose range holds one value.
    parameter.form = GivesFloat(value) ? Parameter::Form::kFloat : Parameter::Form::kInt;
    parameter.range = {value, value};
  }
}

}  // namespace

std::optional<Value> LiteralOf(Expression value) {
  RespellConstants(value);
  const bool name = value.form == Expression::Form::kName;
  if (value.form == Expression::Form::kString) return value.text;
  if (name && (value.text == "True" || value.text == "False")) return Value(value.text == "True");
  if (name && value.text == "None") return Value();
  const std::optional<Number> number = Evaluate(value, {});
  if (!number) return std::nullopt;
  return std::visit([](auto held) { return Value(held); }, *number);
}

std::optional<DType> ElementTypeNamed(std::string_view name) {
  constexpr std::pair<std::string_view, DType> kAliases[] = {
      {"double", DType::kF64}, {"float", DType::kF32}, {"half", DType::kF16},
      {"long", DType::kI64},   {"int", DType::kI32},   {"short", DType::kI16}};
  const std::string lower = Lowercase(name);
  for (const auto& [alias, type] : kAliases) {
    if (lower == alias) return type;
  }
  return DTypeNamed(lower);
}

std::vector<std::string> ElementTypeNames() {
  std::vector<std::string> names;
  names.reserve(kAllDTypes.size());
  for (DType type : kAllDTypes) names.emplace_back(NameOf(type));
  return names;
}

void RefuseTolerance(std::string_view word, const SourceLocation& where) {
  const std::string lower = Lowercase(word);
  if (lower != "atol" && lower != "rtol" && lower != "tol" && lower != "tolerance") return;
  FailAt(where,
         "a contract needs no '{}': the bound is derived from the reference; to allow more, "
         "put within(1e-3) on an 'out' line",
         word);
}

Declaration ParseDeclaration(TokenStream& tokens, Direction direction) {
  Declaration declaration;
  Parameter& parameter = declaration.parameter;
  parameter.where = tokens.Where();
  parameter.name = tokens.ExpectName("a name");
  parameter.inout = direction == Direction::kInOut;
  if (direction == Direction::kIn && tokens.Accept("=")) {
    ParseLiteral(tokens, parameter);
  } else if (direction == Direction::kOut && tokens.Accept("ignored")) {
    parameter.type.element = DType::kF32;
    declaration.ignored = true;
  } else {
    tokens.Expect(":");
    ParseType(tokens, direction, declaration);
    ParseModifiers(tokens, PlaceOf(parameter.form, direction), declaration);
    if (direction != Direction::kIn && tokens.Accept("=")) {
      parameter.reference = ParseExpression(tokens);
      ParseModifiers(tokens, PlaceOf(parameter.form, direction), declaration);
    } else if (tokens.Peek().Is("=")) {
      FailAt(tokens.Where(), "an input has no '= EXPR'; a fixed one is written 'in {} = VALUE'",
             parameter.name);
    }
  }
  tokens.ExpectEnd();
  return declaration;
}

Parameter ParseUpstream(TokenStream& tokens) {
  Declaration declaration{{.where = tokens.Where()}};
  ParseModifiers(tokens, {Modifier::kUpstream, "an upstream gradient"}, declaration);
  tokens.ExpectEnd();
  return declaration.parameter;
}

}  // namespace kwitness::inline contract
