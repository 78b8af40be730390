// Constraints on strides. In Contract::layout_constraints each stride is a name, such as
// "x.stride(1)", so they are evaluated as those on dims are.
#pragma once

#include <optional>
#include <string>

#include "engine/contract/contract.h"

namespace kwitness::inline contract {

Expression StrideOf(const std::string& tensor, size_t axis);

// Whether the expression has a stride of this tensor in it.
bool HasStrideOf(const Expression& expression, const Parameter& tensor);

// Sets the values of the tensor's strides among the `known` names.
void NoteStrides(const std::string& tensor, const Shape& strides, Dims& known);

// The first constraint that fails, or null. One with a stride that is not known holds, as it does
// for a tensor that is None.
const Expression* BrokenLayoutConstraint(const Contract& contract, const Dims& known);
const Expression* BrokenLayoutConstraint(const Contract& contract, const Input& input);

}  // namespace kwitness::inline contract
