// Whether a contract allows an input.
#pragma once

#include <optional>
#include <string>

#include "engine/contract/contract.h"

namespace kwitness::inline contract {

// Fits a stored input to today's contract: orders its arguments as the parameters are ordered, and
// works out `dims` and `types` afresh, so that renaming a dim excludes nothing. Returns why the
// contract excludes the input, as in "N is 9000, but the contract says N <= 8192", if it does.
std::optional<std::string> Admit(const Contract& contract, Input& input);

// Whether each axis steps over all that the finer ones span, which rules out any overlap.
bool IsNested(const Shape& shape, const Shape& strides);

}  // namespace kwitness::inline contract
