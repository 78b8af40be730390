// Spells out the input that a case describes.
#pragma once

#include "engine/contract/admit/domain.h"
#include "engine/contract/contract.h"
#include "engine/contract/solve/rules.h"
#include "engine/core/case.h"

namespace kwitness::inline generators {

// One parameter, with its domain and shape resolved for a case's sizes and types.
struct Slot {
  const Parameter& parameter;
  Domain domain;
  Shape shape;  // Without the repeats along broadcast axes.

  static Slot Of(const Rules& rules, const Case& source, size_t parameter);
  bool tensor() const { return parameter.form == Parameter::Form::kTensor; }
};

// Whether a case gives the parameter values of its own: it is not absent, a literal or a dim.
bool HasValues(const Rules& rules, const Case& source, size_t parameter);

// Whether it is a tensor that is present and not empty.
bool HasElements(const Rules& rules, const Case& source, size_t parameter);

// A tensor of the slot's shape. For a scalar, that is rank 0.
Tensor MakeValues(const Slot& slot, const Operand& operand);

Input MakeInput(const Rules& rules, const Case& source);

// Whether the parameter's elements depend on each other.
bool IsArranged(const Parameter& parameter);

// False for `unique` floats: Arrange would push equal values apart into neighbours that differ only
// in their last digit, which nobody can read.
bool CanBeConstant(const Parameter& parameter, DType type);

// Makes a tensor sorted, unique or a list of offsets, whatever values it starts with. One that is
// already as the parameter asks stays unchanged.
void Arrange(const Parameter& parameter, const Domain& domain, Tensor& tensor);

// The position, among a fixed argument's choices, that its operand's `scalar` stands for.
size_t ChosenIn(const Parameter& parameter, const Operand& operand);

// fit_strides.cc

// Changes strides until the contract's constraints on them hold. If it finds no way, which some
// sizes leave it, the input stays as it is, and a trial skips it.
void FitStrides(const Contract& contract, Input& input);
// The storage is resized to suit, and along an axis of stride 0 the first value is repeated.
void SetStrides(TensorArgument& tensor, Shape strides);

}  // namespace kwitness::inline generators
