// The syntax tree of every expression in a contract: dims, bounds, constraints and `= EXPR`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/number.h"
#include "engine/core/source_location.h"
#include "engine/core/tensor.h"

namespace kwitness::inline contract {

struct Expression {
  enum class Form : uint8_t {
    kNumber,     // `value`
    kName,       // `text`; also None, True, False, inf, nan and `...`
    kString,     // `text`, without its quotes
    kUnary,      // operator `text`, one operand
    kBinary,     // operator `text`, two operands; a < b < c is read as a < b and b < c
    kCall,       // function `text`; x.f(y) is read as f(x, y)
    kKeyword,    // `text`=operand, among a call's operands
    kAttribute,  // operand.`text`
    kIndex,      // the first operand, subscripted by the others
    kSlice,      // start, stop and step; a missing one is the name None
    kTuple,
    kConditional,  // the first operand if the second, else the third
  };

  Form form = Form::kNumber;
  std::string text;
  Number value;
  std::vector<Expression> operands;
  SourceLocation where;
};

// Builds `left op right`, placed where `left` is.
Expression Binary(std::string op, Expression left, Expression right);

// As Python would write it, with the parentheses that it needs and no others.
std::string ToText(const Expression& expression);
using core::ToText;

// Calls visit(node) for the expression and all that it holds, left to right.
void ForEachNode(const Expression& expression, const auto& visit) {
  visit(expression);
  for (const Expression& operand : expression.operands) ForEachNode(operand, visit);
}

using Dims = std::map<std::string, int64_t>;

// The value of inf, nan, True or False.
std::optional<Number> ConstantNamed(std::string_view name);

// Evaluates arithmetic over dims. Empty on division by zero or overflow.
std::optional<Number> Evaluate(const Expression& expression, const Dims& dims);

// How tightly Python's operators bind.
enum class Precedence : uint8_t {
  kNone,
  kOr,
  kAnd,
  kNot,
  kComparison,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kSum,
  kProduct,
  kSign,
  kPower,
  kAtom,
};

constexpr Precedence Above(Precedence level) {
  return static_cast<Precedence>(static_cast<int>(level) + 1);
}

// kNone for what is not a binary operator.
constexpr Precedence PrecedenceOf(std::string_view op) {
  using enum Precedence;
  if (op == "or") return kOr;
  if (op == "and") return kAnd;
  if (op == "<" || op == "<=" || op == ">" || op == ">=" || op == "==" || op == "!=" ||
      op == "is" || op == "is not") {
    return kComparison;
  }
  if (op == "|") return kBitOr;
  if (op == "^") return kBitXor;
  if (op == "&") return kBitAnd;
  if (op == "<<" || op == ">>") return kShift;
  if (op == "+" || op == "-") return kSum;
  if (op == "*" || op == "/" || op == "//" || op == "%" || op == "@") return kProduct;
  return op == "**" ? kPower : kNone;
}

}  // namespace kwitness::inline contract
