// wgmma: its registers and its operands are in flight until the wait.
#include "hopper.cuh"

// 64 rows of 32 bytes, with no swizzle. B is the first 8 of them.
constexpr int kTileWords = 512;

__device__ unsigned long Describe(const void* tile) {
  return (Shared(tile) & 0x3ffff) >> 4 | 8UL << 16 | 16UL << 32;
}

#define FENCE() RUN("wgmma.fence.sync.aligned;")
#define COMMIT() RUN("wgmma.commit_group.sync.aligned;")
#define FINISH(pending) RUN("wgmma.wait_group.sync.aligned " #pending ";")
#define MULTIPLY(d, tile)                                                                     \
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%0, %1, %2, %3}, %4, %4, 1;" \
               : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                               \
               : "l"(Describe(tile))                                                          \
               : "memory")
#define MULTIPLY_HELD(d, a, tile)                                                            \
  asm volatile(                                                                              \
      "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%0,%1,%2,%3}, {%4,%4,%4,%4}, %5, 1;" \
      : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                       \
      : "r"(a), "l"(Describe(tile))                                                          \
      : "memory")
// Keeps the compiler from moving a use of the sums before this point.
#define PIN(d) asm volatile("" : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])::"memory")

#define FILL(tile, byte) \
  for (int i = TID; i < kTileWords; i += 128) tile[i] = 0x01010101 * (byte)

__device__ void Prepare(int* tile) {
  FILL(tile, 1);
  PROXY_FENCE();
  __syncthreads();
  FENCE();
}

KERNEL(products_chain_with_no_wait_between, 1, 128) {
  __shared__ __align__(128) int other[kTileWords], tile[kTileWords];
  int d[4] = {};
  FILL(other, 2);
  Prepare(tile);
  for (int trip = 0; trip < x[3]; ++trip) {
    FENCE();
    MULTIPLY(d, tile);
    MULTIPLY(d, other);
    COMMIT();
    FINISH(1);
  }
  FINISH(0);
  PIN(d);
  EXPECT(d[0] == 3 * 5 * 32 && d[3] == d[0]);
}

KERNEL(a_sum_is_read_before_the_wait, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords];
  int d[4] = {};
  Prepare(tile);
  MULTIPLY(d, tile);  // race
  COMMIT();
  FINISH(1);
  y[TID] = d[2];  // race
}

KERNEL(a_wait_covers_only_what_was_committed, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords];
  int d[4] = {};
  Prepare(tile);
  MULTIPLY(d, tile);  // race
  FINISH(0);
  y[TID] = d[2];  // race
}

KERNEL(a_factor_in_registers_is_reloaded_in_flight, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords];
  int d[4] = {};
  Prepare(tile);
#pragma unroll 1
  for (int trip = 0; trip < x[3]; ++trip) {
    const int a = x[trip + TID];  // race
    FENCE();
    MULTIPLY_HELD(d, a, tile);  // race
    COMMIT();
  }
  FINISH(0);
}

KERNEL(a_product_has_no_fence, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords];
  int d[4] = {};
  FILL(tile, 1);
  PROXY_FENCE();
  __syncthreads();
  MULTIPLY(d, tile);  // warning:race
  COMMIT();
  FINISH(0);
}

KERNEL(an_operand_has_no_proxy_fence, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords];
  int d[4] = {};
  FILL(tile, 1);  // race
  __syncthreads();
  FENCE();
  MULTIPLY(d, tile);  // race
  COMMIT();
  FINISH(0);
}

KERNEL(an_operand_is_overwritten_before_the_wait, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords];
  int d[4] = {};
  Prepare(tile);
  MULTIPLY(d, tile);  // race
  COMMIT();
  __syncthreads();
  FILL(tile, 2);  // race
  FINISH(0);
}

KERNEL(an_operand_was_never_written, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords];
  int d[4] = {};
  FENCE();
  MULTIPLY(d, tile);  // uninitialized
  COMMIT();
  FINISH(0);
  y[d[0] & 1] = 1;  // uninitialized
}

KERNEL(an_operand_leaves_its_variable, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords], next[kTileWords];
  int d[4] = {};
  Prepare(tile);
  Prepare(next);
  MULTIPLY(d, tile + 64);  // out_of_bounds
}

KERNEL(a_warp_stays_away, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords];
  int d[4] = {};
  Prepare(tile);
  if (TID >= 96) return;
  MULTIPLY(d, tile);
  COMMIT();
  FINISH(0);  // deadlock
}

KERNEL(specialised_warps_meet_from_their_own_branches, 1, 64) {
  __shared__ int value;
  if (TID < 32) {
    value = x[5];
    RUN("barrier.sync.aligned 15;");
  } else {
    RUN("bar.sync 15;");
    EXPECT(value == 5);
  }
}

// Warp 8 fills two stages, for two warpgroups.
#define PIPELINE                                      \
  __shared__ __align__(128) int tiles[2][kTileWords]; \
  __shared__ long full[2], empty[2];                  \
  int d[4] = {};                                      \
  if (TID < 2) {                                      \
    SET_UP(&full[TID], 1);                            \
    SET_UP(&empty[TID], 2);                           \
  }                                                   \
  __syncthreads();                                    \
  for (int round = 0, stage = 0; round < x[6] && TID <= 256; stage = ++round % 2)
#define REFILL()                               \
  WAIT(&empty[stage], round / 2 % 2 ^ 1);      \
  EXPECT_BYTES(&full[stage], sizeof tiles[0]); \
  FETCH(tiles[stage], x + 4 * round, 2048, &full[stage])

KERNEL(one_thread_frees_a_stage_for_its_warpgroup, 1, 288) {
  PIPELINE {
    if (TID == 256) {
      REFILL();
      continue;
    }
    WAIT(&full[stage], round / 2 % 2);
    FENCE();
    MULTIPLY(d, tiles[stage]);
    COMMIT();
    FINISH(1);
    if (round > 0 && TID % 128 == 33) ARRIVE(&empty[stage ^ 1]);
  }
  if (TID < 256) FINISH(0);
  EXPECT(true);
}

KERNEL(a_stage_is_freed_before_its_product_has_ended, 1, 288) {
  PIPELINE {
    if (TID == 256) {
      REFILL();  // race
      continue;
    }
    WAIT(&full[stage], round / 2 % 2);
    FENCE();
    MULTIPLY(d, tiles[stage]);  // race
    COMMIT();
    FINISH(1);
    if (TID % 128 == 0) ARRIVE(&empty[stage]);
  }
  if (TID < 256) FINISH(0);
}

KERNEL(a_product_does_not_wait_for_its_stage, 1, 288) {
  PIPELINE {
    if (TID == 256) {
      REFILL();  // race
      continue;
    }
    if (TID < 128) WAIT(&full[stage], round / 2 % 2);
    FENCE();
    MULTIPLY(d, tiles[stage]);  // race
    COMMIT();
    FINISH(0);
    if (TID % 128 == 0) ARRIVE(&empty[stage]);
  }
}

KERNEL(a_product_is_no_barrier_for_writes, 1, 128) {
  __shared__ __align__(128) int tile[kTileWords], own[128];
  int d[4] = {};
  Prepare(tile);
  own[TID] = TID;  // warning:race
  MULTIPLY(d, tile);
  COMMIT();
  FINISH(0);
  y[TID] = own[127 - TID];  // warning:race
}
