// The containers of GPU code that nvcc embeds in a library, one for each source file.
#pragma once

#include <vector>

namespace kwitness::cuda {

// All that libraries have given to __cudaRegisterFatBinary. Each lies within its library.
const std::vector<const void*>& RegisteredFatBinaries();

}  // namespace kwitness::cuda
