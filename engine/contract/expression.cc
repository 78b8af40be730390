#include "engine/contract/expression.h"

#include <fmt/format.h>

#include <span>
#include <utility>

#include "engine/contract/solve/arithmetic.h"
#include "engine/core/float_format.h"

namespace kwitness::inline contract {
namespace {

using Form = Expression::Form;

std::optional<Number> EvaluateName(const std::string& name, const Dims& dims) {
  if (const auto found = dims.find(name); found != dims.end()) return found->second;
  return ConstantNamed(name);
}

Precedence Binding(const Expression& expression) {
  if (expression.form == Form::kBinary) return PrecedenceOf(expression.text);
  if (expression.form != Form::kUnary) return Precedence::kAtom;
  return expression.text == "not" ? Precedence::kNot : Precedence::kSign;
}

std::string OperandText(const Expression& operand, Precedence weakest) {
  return Binding(operand) < weakest ? "(" + ToText(operand) + ")" : ToText(operand);
}

std::string ListText(std::span<const Expression> items) {
  std::string text;
  for (const Expression& item : items) text += (text.empty() ? "" : ", ") + ToText(item);
  return text;
}

std::string BinaryText(const Expression& expression) {
  const Precedence level = Binding(expression);
  const bool power = level == Precedence::kPower;
  const bool groups_left = !power && level != Precedence::kComparison;
  return fmt::format("{} {} {}",
                     OperandText(expression.operands[0], groups_left ? level : Above(level)),
                     expression.text,
                     OperandText(expression.operands[1], power ? Precedence::kSign : Above(level)));
}

std::string SliceText(std::span<const Expression> parts) {
  const auto part = [&](size_t i) {
    return parts[i].form == Form::kName && parts[i].text == "None" ? "" : ToText(parts[i]);
  };
  return part(0) + ":" + part(1) + (part(2).empty() ? "" : ":") + part(2);
}

}  // namespace

Expression Binary(std::string op, Expression left, Expression right) {
  Expression node{.form = Form::kBinary, .text = std::move(op), .where = left.where};
  node.operands.push_back(std::move(left));
  node.operands.push_back(std::move(right));
  return node;
}

std::string ToText(const Expression& expression) {
  const std::string& text = expression.text;
  const std::span<const Expression> operands = expression.operands;
  switch (expression.form) {
    case Form::kNumber:
      return ToText(expression.value);
    case Form::kName:
      return text;
    case Form::kString:
      return '"' + text + '"';
    case Form::kUnary:
      return (text == "not" ? "not " : text) + OperandText(operands[0], Binding(expression));
    case Form::kBinary:
      return BinaryText(expression);
    case Form::kConditional:
      return fmt::format("({} if {} else {})", ToText(operands[0]), ToText(operands[1]),
                         ToText(operands[2]));
    case Form::kCall:
      return fmt::format("{}({})", text, ListText(operands));
    case Form::kKeyword:
      return text + "=" + ToText(operands[0]);
    case Form::kAttribute:
      return OperandText(operands[0], Precedence::kAtom) + "." + text;
    case Form::kIndex:
      return fmt::format("{}[{}]", OperandText(operands[0], Precedence::kAtom),
                         ListText(operands.subspan(1)));
    case Form::kSlice:
      return SliceText(operands);
    case Form::kTuple:
      return fmt::format("({}{})", ListText(operands), operands.size() == 1 ? "," : "");
  }
  return text;
}

std::optional<Number> ConstantNamed(std::string_view name) {
  if (name == "inf") return kInfinity;
  if (name == "nan") return kNaN;
  if (name == "True") return int64_t{1};
  if (name == "False") return int64_t{0};
  return std::nullopt;
}

std::optional<Number> Evaluate(const Expression& expression, const Dims& dims) {
  if (expression.form == Form::kNumber) return expression.value;
  if (expression.form == Form::kName) return EvaluateName(expression.text, dims);
  const std::optional<Operation> operation = OperationOf(expression);
  if (!operation) return std::nullopt;

  const std::optional<Number> left = Evaluate(expression.operands[0], dims);
  if (!left || Decides(*operation, *left)) return left;
  if (expression.operands.size() == 1) return Apply(*operation, *left, *left);
  const std::optional<Number> right = Evaluate(expression.operands[1], dims);
  return right ? Apply(*operation, *left, *right) : std::nullopt;
}

}  // namespace kwitness::inline contract
