// Makes a tensor sorted, unique or a list of offsets, whatever values it starts with.
#pragma once

#include "engine/contract/contract.h"
#include "engine/contract/domain.h"

namespace kwitness {

// Whether the parameter's elements depend on each other.
bool IsArranged(const Parameter& parameter);

// Whether equal values can be arranged into something readable. Unique floats cannot: they would
// be pushed apart into neighbours that differ in their last digit.
bool CanBeConstant(const Parameter& parameter, DType type);

// Leaves a tensor that is already as the parameter asks unchanged.
void Arrange(const Parameter& parameter, const Domain& domain, Tensor& tensor);

}  // namespace kwitness
