#include "engine/contract/expression.h"

#include "engine/contract/arithmetic.h"
#include "engine/core/float_format.h"

namespace kwitness {
namespace {

using Form = Expression::Form;

std::optional<Number> EvaluateName(const std::string& name, const Dims& dims) {
  if (const auto found = dims.find(name); found != dims.end()) return found->second;
  return ConstantNamed(name);
}

}  // namespace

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

}  // namespace kwitness
