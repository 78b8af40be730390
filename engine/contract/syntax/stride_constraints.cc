// Spells the strides in constraints out, axis by axis.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/contract/admit/strides.h"
#include "engine/contract/syntax/draft.h"
#include "engine/core/errors.h"

namespace kwitness::inline contract {
namespace {

// x.stride(0) is read as stride(x, 0).
bool IsStrideCall(const Expression& node) {
  return node.form == Expression::Form::kCall && node.text == "stride" && !node.operands.empty();
}

bool IsAllStrides(const Expression& node) {
  return IsStrideCall(node) && node.operands.size() == 1;
}

const Parameter& StridedInput(const Expression& call, const Contract& contract) {
  const Expression& name = call.operands[0];
  const std::optional<size_t> index = IndexOf(contract.parameters, ToText(name));
  if (!index || contract.parameters[*index].form != Parameter::Form::kTensor) {
    FailAt(name.where, "'{}' is not an input tensor, so it has no strides", ToText(name));
  }
  return contract.parameters[*index];
}

// A dense tensor's strides follow from its shape, so they constrain dims.
Expression SpelledStride(const Parameter& tensor, size_t axis, const Contract& contract) {
  if (!MustBeDense(tensor, contract)) return StrideOf(tensor.name, axis);
  const std::vector<Expression>& shape = tensor.type.shape;
  Expression product = ++axis < shape.size() ? shape[axis] : Expression{.value = int64_t{1}};
  while (++axis < shape.size()) product = Binary("*", std::move(product), shape[axis]);
  return product;
}

size_t AxisOfCall(const Expression& call, const Parameter& tensor) {
  const auto rank = static_cast<int64_t>(tensor.type.shape.size());
  const std::optional<Number> number =
      call.operands.size() == 2 ? Evaluate(call.operands[1], {}) : std::nullopt;
  const int64_t* axis = number ? std::get_if<int64_t>(&*number) : nullptr;
  if (axis == nullptr) {
    FailAt(call.where,
           "write one stride as {0}.stride(0), or compare all with {0}.stride() ==", tensor.name);
  }
  if (*axis < -rank || *axis >= rank) {
    FailAt(call.operands[1].where, "'{}' has no axis {}", tensor.name, *axis);
  }
  return static_cast<size_t>(*axis < 0 ? *axis + rank : *axis);
}

void SpellStrides(Expression& node, const Contract& contract);

std::vector<Expression> ListOfStrides(Expression side, const Contract& contract) {
  if (side.form == Expression::Form::kTuple) {
    SpellStrides(side, contract);
    return side.operands;
  }
  if (!IsAllStrides(side)) FailAt(side.where, "expected a tuple, or another .stride()");
  const Parameter& tensor = StridedInput(side, contract);
  std::vector<Expression> strides(tensor.type.shape.size());
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    strides[axis] = SpelledStride(tensor, axis, contract);
  }
  return strides;
}

Expression AllStridesEqual(const Expression& equality, const Contract& contract) {
  const std::vector<Expression> left = ListOfStrides(equality.operands[0], contract);
  const std::vector<Expression> right = ListOfStrides(equality.operands[1], contract);
  if (left.size() != right.size() || left.empty()) {
    FailAt(equality.where, "this compares {} strides with {}", left.size(), right.size());
  }
  Expression all = Binary("==", left[0], right[0]);
  for (size_t axis = 1; axis < left.size(); ++axis) {
    all = Binary("and", std::move(all), Binary("==", left[axis], right[axis]));
  }
  return all;
}

void SpellStrides(Expression& node, const Contract& contract) {
  const SourceLocation where = node.where;
  if (node.form == Expression::Form::kBinary && node.text == "==" &&
      std::ranges::any_of(node.operands, IsAllStrides)) {
    node = AllStridesEqual(node, contract);
  } else if (IsStrideCall(node)) {
    const Parameter& tensor = StridedInput(node, contract);
    node = SpelledStride(tensor, AxisOfCall(node, tensor), contract);
  } else {
    for (Expression& operand : node.operands) SpellStrides(operand, contract);
  }
  node.where = where;
}

void AddEachPart(Expression constraint, const SourceLocation& where, Contract& contract) {
  if (constraint.form == Expression::Form::kBinary && constraint.text == "and") {
    for (Expression& part : constraint.operands) AddEachPart(std::move(part), where, contract);
    return;
  }
  constraint.where = where;
  const auto has_its_stride = [&](const Parameter& tensor) {
    return HasStrideOf(constraint, tensor);
  };
  (std::ranges::any_of(contract.parameters, has_its_stride) ? contract.layout_constraints
                                                            : contract.constraints)
      .push_back(std::move(constraint));
}

}  // namespace

void SeparateLayoutConstraints(Contract& contract) {
  for (Expression& constraint : std::exchange(contract.constraints, {})) {
    bool has_strides = false;
    ForEachNode(constraint, [&](const Expression& node) { has_strides |= IsStrideCall(node); });
    if (!has_strides) {
      contract.constraints.push_back(std::move(constraint));
      continue;
    }
    SpellStrides(constraint, contract);
    const SourceLocation where = constraint.where;
    AddEachPart(std::move(constraint), where, contract);
  }
}

}  // namespace kwitness::inline contract
