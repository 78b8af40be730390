// Changes code that is loaded in this process, so that calls of it reach the stand-in. The files
// stay as they are.
#pragma once

#include <cstdint>
#include <string>

namespace kwitness::cuda {

// The stand-in's function of this name, or null.
void* OwnFunction(const std::string& name);
// Where it has none, one that ends the case as Lacks does.
void* OwnFunctionOrRefusal(const std::string& name);

// How much of a function Redirect overwrites.
inline constexpr size_t kJumpBytes = 13;

// These do nothing where the system forbids it. The first also needs x86-64.
void Redirect(uintptr_t function, const void* target);
void OverwriteWord(uintptr_t address, uintptr_t value);

}  // namespace kwitness::cuda
