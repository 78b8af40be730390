// sm_100's instructions, as in hopper.cuh. No GPU has confirmed what their tests expect.
#pragma once

#include "hopper.cuh"

// Each file defines BLOCKS_IN_GROUP, as "1" or "2".
#define FOR_BLOCKS "cta_group::" BLOCKS_IN_GROUP

#define WARP (TID / 32)
#define ALLOCATE(slot, columns)                                                                 \
  RUN("tcgen05.alloc." FOR_BLOCKS ".sync.aligned.shared::cta.b32 [%0], %1;", "r"(Shared(slot)), \
      "r"(columns))
#define FREE(address, columns) \
  RUN("tcgen05.dealloc." FOR_BLOCKS ".sync.aligned.b32 %0, %1;", "r"(address), "r"(columns))
#define PUT(address, value) \
  RUN("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};", "r"(address), "r"(value))
#define GET(value, address)                                        \
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" \
               : "=r"(value)                                       \
               : "r"(address)                                      \
               : "memory")
#define FINISH_LOADS() RUN("tcgen05.wait::ld.sync.aligned;")
#define FINISH_STORES() RUN("tcgen05.wait::st.sync.aligned;")
#define COMMIT(barrier)                                                                \
  RUN("tcgen05.commit." FOR_BLOCKS ".mbarrier::arrive::one.shared::cluster.b64 [%0];", \
      "r"(Shared(barrier)))
#define MULTIPLY(d, a, b, form, keeps)                                \
  RUN("{ .reg .pred p; setp.ne.b32 p, %4, 0; tcgen05.mma." FOR_BLOCKS \
      ".kind::i8 [%0], %1, %2, %3, p; }",                             \
      "r"(d), "l"(Describe(a)), "l"(Describe(b)), "r"(form), "r"(keeps))

// 128 lines of 32 bytes, with no swizzle.
struct __align__(128) Factor {
  int words[1024];

  // Gives each of a line's elements this value.
  __device__ void Fill(int line, int byte) {
    for (int i = 0; i < 8; ++i)
      words[line / 8 * 64 + i / 4 * 32 + line % 8 * 4 + i % 4] = 0x01010101 * byte;
  }
};

__device__ inline unsigned long Describe(const Factor& factor) {
  return (Shared(&factor) & 0x3ffff) >> 4 | 8UL << 16 | 16UL << 32 | 1UL << 46;
}

// Of unsigned bytes, with 32-bit sums.
__device__ constexpr int FormOf(int rows, int columns) {
  return 2 << 4 | columns / 8 << 17 | rows / 16 << 24;
}

__device__ inline int OwnLanes(int address) { return address + (WARP % 4 * 32 << 16); }

struct Pipeline {
  Factor a, b;
  long done;
  int sums;
};
