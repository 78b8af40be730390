// Has NVRTC and nvJitLink give PTX with source lines where they are asked for a cubin. Whoever asks
// hands the result to the driver API, which takes either.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace kwitness::cuda {

// The addresses of all that one copy of such a library exports.
using CompilerFunctions = std::map<std::string, uintptr_t>;

// What should be called in place of some of them.
std::map<std::string, void*> WrappersFor(const CompilerFunctions& own);

}  // namespace kwitness::cuda
