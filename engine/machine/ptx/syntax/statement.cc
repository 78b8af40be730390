#include "engine/machine/ptx/syntax/statement.h"

#include <algorithm>
#include <string>

#include "engine/core/errors.h"

namespace kwitness::ptx {
namespace {

using enum DType;
using enum Sign;
using enum ops::Rounding::Direction;

constexpr std::pair<std::string_view, Type> kTypes[] = {
    {"pred", {kBool}},
    {"s8", {kI8}},
    {"s16", {kI16}},
    {"s32", {kI32}},
    {"s64", {kI64}},
    {"u8", {kI8, kUnsigned}},
    {"u16", {kI16, kUnsigned}},
    {"u32", {kI32, kUnsigned}},
    {"u64", {kI64, kUnsigned}},
    {"b8", {kI8, kUnsigned, false, true}},
    {"b16", {kI16, kUnsigned, false, true}},
    {"b32", {kI32, kUnsigned, false, true}},
    {"b64", {kI64, kUnsigned, false, true}},
    {"f16", {kF16}},
    {"bf16", {kBF16}},
    {"f32", {kF32}},
    {"f64", {kF64}},
    {"s16x2", {kI16, kSigned, true}},
    {"u16x2", {kI16, kUnsigned, true}},
    {"f16x2", {kF16, kSigned, true}},
    {"bf16x2", {kBF16, kSigned, true}},
    {"f32x2", {kF32, kSigned, true}},
    {"e4m3x2", {kF8E4M3, kSigned, true}},
    {"e5m2x2", {kF8E5M2, kSigned, true}},
};

constexpr std::pair<std::string_view, StateSpace> kStateSpaces[] = {
    {"global", StateSpace::kGlobal},         {"shared", StateSpace::kShared},
    {"shared::cta", StateSpace::kShared},    {"shared::cluster", StateSpace::kSharedCluster},
    {"local", StateSpace::kLocal},           {"const", StateSpace::kConstant},
    {"param", StateSpace::kParameter},       {"param::entry", StateSpace::kParameter},
    {"param::func", StateSpace::kParameter},
};

constexpr std::pair<std::string_view, ThreadScope> kScopes[] = {
    {"cta", ThreadScope::kBlock}, {"cluster", ThreadScope::kCluster}, {"gpu", ThreadScope::kGpu},
    {"gl", ThreadScope::kGpu},    {"sys", ThreadScope::kSystem},
};

constexpr std::pair<std::string_view, ops::Rounding> kRoundings[] = {
    {"rn", {kNearest}},     {"rz", {kTowardZero}},     {"rm", {kDown}},
    {"rp", {kUp}},          {"rni", {kNearest, true}}, {"rzi", {kTowardZero, true}},
    {"rmi", {kDown, true}}, {"rpi", {kUp, true}},
};

template <typename T, size_t kRows>
std::optional<T> LookUp(const std::pair<std::string_view, T> (&table)[kRows],
                        std::string_view name) {
  for (const auto& [key, value] : table) {
    if (key == name) return value;
  }
  return std::nullopt;
}

void AddModifier(Statement& statement, std::string_view modifier) {
  statement.modifiers.push_back(modifier);
  if (const auto space = LookUp(kStateSpaces, modifier)) statement.spaces.push_back(*space);
  if (const auto scope = LookUp(kScopes, modifier)) statement.thread_scope = scope;
  if (const auto rounding = LookUp(kRoundings, modifier))
    statement.rounding = {modifier, *rounding};
}

void ParseSuffixes(Statement& statement) {
  for (std::string_view rest = statement.text; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('.'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    if (statement.opcode.empty()) {
      statement.opcode = part;
    } else if (const std::optional<Type> type = TypeNamed(part)) {
      statement.types.push_back(*type);
    } else {
      AddModifier(statement, part);
    }
  }
}

// Up to the closing bracket `end`.
void ParseNames(Lexer& in, std::string_view end, Operand& operand) {
  // Addresses wrap.
  const auto add = [&](uint64_t term) {
    operand.offset = static_cast<int64_t>(operand.offset + term);
  };
  while (!in.Takes(end)) {
    const std::string_view token = in.Next();
    if (token == "+") {
      add(in.Integer());
    } else if (end == "]" && token.starts_with('-') && !operand.names.empty()) {
      add(BitsOfNumber(token));
    } else if (token == "{") {
      if (end == "}") in.Fail();
      ParseNames(in, "}", operand.nested.emplace_back());
    } else if (token != ",") {
      operand.names.push_back(token);
    }
  }
}

Operand ParseOperand(Lexer& in) {
  Operand operand;
  const std::string_view first = in.Next();
  operand.is_address = first == "[";
  if (first == "{" || first == "[" || first == "(") {
    ParseNames(in, first == "{" ? "}" : first == "[" ? "]" : ")", operand);
  } else {
    operand.names.push_back(first);
    if (in.Takes("+")) operand.offset = in.Integer();
  }
  if (in.Takes("|")) operand.predicate = in.Next();
  return operand;
}

}  // namespace

std::optional<Type> TypeNamed(std::string_view name) { return LookUp(kTypes, name); }

std::string_view WithoutSubQualifiers(std::string_view modifier) {
  return modifier.substr(0, modifier.find("::"));
}

bool Statement::Has(std::string_view modifier) const {
  return std::ranges::any_of(modifiers, [modifier](std::string_view own) {
    return own == modifier || WithoutSubQualifiers(own) == modifier;
  });
}

const Operand& Statement::operand(size_t index) const {
  if (index >= operands.size()) ThrowNotModelled(*this);
  return operands[index];
}

const Type& Statement::type() const {
  if (types.empty()) ThrowNotModelled(*this);
  return types.back();
}

Statement ParseStatement(Lexer& in) {
  Statement statement;
  if (in.Takes("@")) statement.guard = in.Next();
  statement.text = in.Next();
  ParseSuffixes(statement);
  // Inline assembly may leave out its last semicolon.
  while (!in.Takes(";") && !in.AtEnd()) {
    if (in.Takes(",")) continue;
    Operand operand = ParseOperand(in);
    if (!operand.names.empty()) statement.operands.push_back(std::move(operand));
  }
  return statement;
}

void ThrowNotModelled(const Statement& statement) {
  throw NotModelled("the PTX instruction " + std::string(statement.text) + " is not modelled");
}

}  // namespace kwitness::ptx
