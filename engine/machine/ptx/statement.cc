#include "engine/machine/ptx/statement.h"

#include <algorithm>
#include <string>

#include "engine/core/errors.h"

namespace kwitness::ptx {
namespace {

using enum DType;
using enum Sign;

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
    {"b8", {kI8, kUnsigned}},
    {"b16", {kI16, kUnsigned}},
    {"b32", {kI32, kUnsigned}},
    {"b64", {kI64, kUnsigned}},
    {"f16", {kF16}},
    {"bf16", {kBF16}},
    {"f32", {kF32}},
    {"f64", {kF64}},
    {"s16x2", {kI16, kSigned, true}},
    {"u16x2", {kI16, kUnsigned, true}},
    {"f16x2", {kF16, kSigned, true}},
    {"bf16x2", {kBF16, kSigned, true}},
    {"e4m3x2", {kF8E4M3, kSigned, true}},
    {"e5m2x2", {kF8E5M2, kSigned, true}},
};

void ParseSuffixes(Statement& statement) {
  for (std::string_view rest = statement.text; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('.'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    if (statement.opcode.empty()) {
      statement.opcode = part;
    } else if (const std::optional<Type> type = TypeNamed(part)) {
      statement.types.push_back(*type);
    } else {
      // A block is its own cluster, so "shared::cta" is "shared". Cache hints change no result.
      statement.modifiers.push_back(part.substr(0, part.find("::")));
    }
  }
}

// Whatever is nested inside, as in a texture's [t, {x, y}], joins the names.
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
    } else if (token != "," && token != "{" && token != "}") {
      operand.names.push_back(token);
    }
  }
}

Operand ParseOperand(Lexer& in) {
  Operand operand;
  const std::string_view first = in.Next();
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

std::optional<Type> TypeNamed(std::string_view name) {
  const auto* row = std::ranges::find(kTypes, name, [](const auto& row) { return row.first; });
  return row == std::end(kTypes) ? std::nullopt : std::optional(row->second);
}

bool Statement::Has(std::string_view modifier) const {
  return std::ranges::count(modifiers, modifier) > 0;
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
  throw Unsupported("the PTX instruction " + std::string(statement.text) + " is not modelled");
}

}  // namespace kwitness::ptx
