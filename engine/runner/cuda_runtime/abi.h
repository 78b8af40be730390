// The CUDA runtime's binary interface, as far as the stand-in needs it. It is the same in CUDA 12
// and 13. Pointers to the device are Addresses, and handles are numbers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/machine/machine.h"

// Defines a function that the user's library can call. The runner's exports.txt must match its
// name.
#define KWITNESS_EXPORT extern "C" [[gnu::visibility("default")]]

// Gives a function a second name. With a default stream for each thread, the headers add _ptds or
// _ptsz to the first.
#define KWITNESS_ALIAS(name, suffix) \
  extern "C" [[gnu::visibility("default"), gnu::alias(#name)]] decltype(name) name##suffix

namespace kwitness::cuda {

using Error = int;
inline constexpr Error kSuccess = 0;
inline constexpr Error kInvalidValue = 1;

// "cudaErrorInvalidValue"
const char* ErrorName(Error error);

using Handle = uintptr_t;

struct Dim3 {
  uint32_t x, y, z;

  static Dim3 Of(const Grid& grid) {
    return {static_cast<uint32_t>(grid[0]), static_cast<uint32_t>(grid[1]),
            static_cast<uint32_t>(grid[2])};
  }
  Grid ToGrid() const { return {x, y, z}; }
};

}  // namespace kwitness::cuda
