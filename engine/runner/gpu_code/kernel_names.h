// The names that people know kernels by.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kwitness::inline gpu_code {

// "void ops::scale<float>(float*, int)" for its symbol. Any other name comes back as it is.
std::string Signature(std::string_view symbol);

// "ops::scale"
std::string PlainName(std::string_view symbol);

// {"float*", "int"}. Empty if the symbol does not tell.
std::vector<std::string> ParameterTypes(std::string_view symbol);

}  // namespace kwitness::inline gpu_code
