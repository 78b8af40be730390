#pragma once

#include <string>

#include "engine/core/input.h"

namespace kwitness {

// "M = 3, N = 5"
std::string SizesText(const Dims& sizes);

// "M = 1, N = 3, T = f16"
std::string Describe(const Input& input);

}  // namespace kwitness
