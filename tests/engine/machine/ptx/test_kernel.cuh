// What programs_test.cc and the kernels beside it agree on.
#pragma once

#include <cassert>

// A kernel that is launched with this grid, this block and 1,024 bytes of dynamic shared memory.
// x is an input that holds 0 to 1,023, y as many zeros, and `fresh` as many unwritten elements.
#define KERNEL(name, blocks, threads) \
  extern "C" __global__ void name(const int* x, int* y, int* fresh)
// Runs on one thread after the kernel of that name.
#define AFTER(name) extern "C" __global__ void name##_after(const int* x, int* y, int* fresh)

// A correct kernel must get to at least one of these.
__device__ int expectation_met;
#define EXPECT(condition) (assert(condition), expectation_met = 1)

#define TID static_cast<int>(threadIdx.x)
constexpr unsigned kAll = ~0U;
