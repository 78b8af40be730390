// The CUDA runtime's binary interface, as far as the stand-in needs it. It is the same in CUDA 12
// and 13. Pointers to the device are Addresses, and handles are numbers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "engine/machine/machine.h"

// Defines a function that the user's library can call. The runner's exports.txt must match its
// name.
#define KWITNESS_EXPORT extern "C" [[gnu::visibility("default")]]

// CUDA's functions take at most this many words, and none takes a float. So a function with these
// parameters can pass on the arguments of any.
#define KWITNESS_ANY_PARAMETERS                                                              \
  uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, \
      uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k, uintptr_t l
#define KWITNESS_ANY_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l

// Gives a function a second name. With a default stream for each thread, the headers add _ptds or
// _ptsz to the first.
#define KWITNESS_ALIAS(name, suffix)                                                 \
  KWITNESS_EXPORT Error name##suffix(KWITNESS_ANY_PARAMETERS) {                      \
    return PassOn(reinterpret_cast<void*>(name), #suffix, {KWITNESS_ANY_ARGUMENTS}); \
  }                                                                                  \
  static_assert(true)

namespace kwitness::cuda {

using Error = int;
inline constexpr Error kSuccess = 0;
inline constexpr Error kInvalidValue = 1;
inline constexpr Error kLaunchFailure = 719;
inline constexpr Error kNotSupported = 801;

// "cudaErrorInvalidValue"
const char* ErrorName(Error error);

// For a call that only answers a question.
template <typename T>
Error Give(T* result, std::type_identity_t<T> value) {
  if (result != nullptr) *result = value;
  return kSuccess;
}

using AnyArguments = std::array<uintptr_t, 12>;

// Calls one of CUDA's functions on behalf of the one whose name has this suffix.
Error PassOn(void* function, std::string_view suffix, const AnyArguments& arguments);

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
