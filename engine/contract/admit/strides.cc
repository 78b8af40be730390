#include "engine/contract/admit/strides.h"

#include <fmt/core.h>

namespace kwitness::inline contract {

Expression StrideOf(const std::string& tensor, size_t axis) {
  return {Expression::Form::kName, fmt::format("{}.stride({})", tensor, axis)};
}

bool HasStrideOf(const Expression& expression, const Parameter& tensor) {
  bool found = false;
  for (size_t axis = 0; axis < tensor.type.shape.size(); ++axis) {
    const std::string name = StrideOf(tensor.name, axis).text;
    ForEachNode(expression, [&](const Expression& node) { found |= node.text == name; });
  }
  return found;
}

void NoteStrides(const std::string& tensor, const Shape& strides, Dims& known) {
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    known[StrideOf(tensor, axis).text] = strides[axis];
  }
}

const Expression* BrokenLayoutConstraint(const Contract& contract, const Dims& known) {
  for (const Expression& constraint : contract.layout_constraints) {
    bool applies = true;
    ForEachNode(constraint, [&](const Expression& node) {
      applies &= node.form != Expression::Form::kName || known.contains(node.text) ||
                 ConstantNamed(node.text);
    });
    const std::optional<Number> truth = applies ? Evaluate(constraint, known) : int64_t{1};
    if (!truth || AsDouble(*truth) == 0) return &constraint;
  }
  return nullptr;
}

const Expression* BrokenLayoutConstraint(const Contract& contract, const Input& input) {
  if (contract.layout_constraints.empty()) return nullptr;
  Dims known = input.dims;
  for (const Argument& argument : input.arguments) {
    if (const TensorArgument* tensor = argument.tensor()) {
      NoteStrides(argument.name, tensor->placement.strides, known);
    }
  }
  return BrokenLayoutConstraint(contract, known);
}

}  // namespace kwitness::inline contract
