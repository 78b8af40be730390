// Scopes, acquires, `volatile` and the other rules of the PTX memory model. A comment names the
// finding on each line that it must mark, and a kernel with none must run cleanly.
#include "test_kernel.cuh"

#define VOLATILE(x) (*static_cast<volatile int*>(&(x)))

__device__ void WaitFor(int* flag, int value) {
  while (atomicAdd(flag, 0) != value) {
  }
}

KERNEL(block_atomics_meet_in_one_block, 2, 64) {
  atomicAdd_block(&y[blockIdx.x], 1);
  __syncthreads();
  EXPECT(y[blockIdx.x] == 64);
}

KERNEL(block_atomics_meet_across_blocks, 2, 1) {
  atomicAdd_block(&y[0], 1);  // race
}

KERNEL(one_narrow_atomic_is_enough, 3, 1) {
  if (blockIdx.x == 1) atomicAdd_block(&y[0], 1);  // race
  if (blockIdx.x != 1) atomicMax(&y[0], 5);        // race
}

KERNEL(a_block_fence_does_not_acquire_from_another_block, 2, 1) {
  fresh[blockIdx.x] = 1;  // race
  __threadfence();
  if (atomicAdd(&y[0], 1) == 0) return;
  __threadfence_block();
  y[1] = fresh[1 - blockIdx.x];  // race
}

KERNEL(the_last_block_does_not_acquire, 2, 1) {
  fresh[blockIdx.x] = 1;  // race
  __threadfence();
  if (atomicAdd(&y[0], 1) == 1) y[1] = fresh[1 - blockIdx.x];  // race
}

KERNEL(a_fence_before_the_flag_does_not_acquire_it, 2, 64) {
  __shared__ bool is_last;
  if (TID == 0) fresh[blockIdx.x] = 1;  // race
  __threadfence();
  if (TID == 0) is_last = atomicAdd(&y[0], 1) == 1;
  if (TID == 32) __threadfence();
  __syncthreads();
  if (is_last && TID == 32) y[1] = fresh[1 - blockIdx.x];  // race
}

KERNEL(volatile_data_needs_no_acquire, 3, 1) {
  VOLATILE(fresh[blockIdx.x]) = x[blockIdx.x + 1];
  __threadfence();
  if (atomicAdd(&y[0], 1) != 2) return;
  VOLATILE(fresh[0]) = VOLATILE(fresh[0]) + VOLATILE(fresh[1]) + VOLATILE(fresh[2]);
  y[0] = 0;
}
AFTER(volatile_data_needs_no_acquire) { EXPECT(fresh[0] == 6); }

KERNEL(a_read_round_the_cache_is_only_warned_of, 2, 1) {
  fresh[blockIdx.x] = 1;  // warning:race
  __threadfence();
  if (atomicAdd(&y[0], 1) == 1) y[1] = __ldcg(&fresh[1 - blockIdx.x]);  // warning:race
}

KERNEL(fences_of_both_scopes_make_a_chain, 2, 33) {
  if (blockIdx.x == 0 && TID == 0) {
    fresh[0] = x[7];
    __threadfence_block();
    atomicExch_block(&y[0], 1);
  } else if (blockIdx.x == 0 && TID == 32) {
    while (atomicAdd_block(&y[0], 0) == 0) {
    }
    __threadfence();
    atomicExch(&y[1], 1);
  } else if (TID == 0) {
    WaitFor(&y[1], 1);
    __threadfence();
    EXPECT(fresh[0] == 7);
  }
}

KERNEL(a_lock_is_released_by_a_volatile_store, 4, 33) {
  if (TID % 32 != 0) return;
  while (atomicExch(&y[0], 1) != 0) {
  }
  __threadfence();
  y[1] += x[3];
  __threadfence();
  VOLATILE(y[0]) = 0;
}
AFTER(a_lock_is_released_by_a_volatile_store) { EXPECT(y[1] == 24); }

KERNEL(a_lock_has_no_fence_after_it_is_taken, 2, 1) {
  while (atomicCAS(&y[0], 0, 1) != 0) {
  }
  VOLATILE(y[1]) = blockIdx.x + 1;  // race
  __threadfence();
  atomicExch(&y[0], 0);
}

KERNEL(volatile_flags_go_back_and_forth, 2, 1) {
  for (int round = 0; round < x[3]; ++round) {
    const int turn = 2 * round + blockIdx.x;
    int seen = VOLATILE(y[0]);
    while (seen != turn) {
      __nanosleep(10);
      seen = VOLATILE(y[0]);
    }
    VOLATILE(y[0]) = seen + 1;
  }
}
AFTER(volatile_flags_go_back_and_forth) { EXPECT(y[0] == 6); }

KERNEL(warps_add_through_volatile, 1, 64) {
  if (TID % 32 == 0) VOLATILE(y[0]) += x[1];  // race
}

KERNEL(a_volatile_maximum_is_not_atomic, 2, 1) {
  const int mine = x[1] + y[1 + blockIdx.x] + blockIdx.x;
  if (VOLATILE(y[0]) != mine) VOLATILE(y[0]) = mine;  // race
}

KERNEL(a_plain_store_is_no_flag, 2, 1) {
  if (blockIdx.x == 0) y[0] = 1;                            // race
  while (blockIdx.x == 1 && VOLATILE(y[0]) == 0) continue;  // race
}

KERNEL(volatile_shared_memory_relies_on_lockstep, 1, 32) {
  __shared__ volatile int tile[32];
  tile[TID] = x[TID];      // warning:race
  y[TID] = tile[TID ^ 1];  // warning:race
}

KERNEL(lockstep_does_not_reach_another_warp, 1, 64) {
  __shared__ volatile int tile[64];
  tile[TID] = x[TID + 1];   // race
  y[TID] = tile[TID ^ 32];  // race
}

KERNEL(a_shuffle_is_no_barrier, 1, 32) {
  __shared__ int tile[32];
  tile[TID] = x[TID];  // warning:race
  const int other = __shfl_xor_sync(kAll, TID, 1);
  y[TID] = tile[other];  // warning:race
}

KERNEL(a_load_peeks_before_a_maximum, 2, 1) {
  if (x[blockIdx.x + 1] + y[1] > y[0] - 5) atomicMax(&y[0], x[blockIdx.x + 1]);  // warning:race
}

KERNEL(ldg_reads_what_the_launch_wrote, 1, 32) {
  y[TID] = x[TID];  // race
  __syncthreads();
  fresh[TID] = __ldg(&y[31 - TID]);  // race
}

KERNEL(ldg_may_read_what_is_then_overwritten, 1, 32) { y[TID] = __ldg(&y[TID]) + x[2]; }
AFTER(ldg_may_read_what_is_then_overwritten) { EXPECT(y[31] == 2); }

KERNEL(the_third_reader_does_not_release, 5, 1) {
  if (blockIdx.x == 4) {
    WaitFor(&y[0], 4);
    __threadfence();
    y[1] = 1;  // race
    return;
  }
  fresh[blockIdx.x] = y[1];  // race
  if (blockIdx.x != 1) __threadfence();
  atomicAdd(&y[0], 1);
}

KERNEL(the_third_atomic_does_not_release, 5, 1) {
  if (blockIdx.x == 4) {
    WaitFor(&y[0], 4);
    __threadfence();
    fresh[0] = y[1];  // race
    return;
  }
  atomicAdd(&y[1], 1);  // race
  if (blockIdx.x != 1) __threadfence();
  atomicAdd(&y[0], 1);
}

KERNEL(a_warp_looks_back_over_volatile_words_that_hold_flag_and_sum, 6, 32) {
  constexpr int kOwn = 1 << 20, kTotal = 2 << 20;
  const int tile = __shfl_sync(kAll, TID == 0 ? atomicAdd(&y[100], 1) : 0, 0);
  if (TID == 0) VOLATILE(y[tile]) = kOwn | x[tile + 1];
  int word;
  do {
    word = TID < tile ? VOLATILE(y[tile - 1 - TID]) : kTotal;
  } while (__any_sync(kAll, word == 0));
  const int nearest = __ffs(__ballot_sync(kAll, word >= kTotal)) - 1;
  const int before = __reduce_add_sync(kAll, TID <= nearest ? word % kOwn : 0);
  if (TID == 0) VOLATILE(y[tile]) = kTotal | (before + x[tile + 1]);
}
AFTER(a_warp_looks_back_over_volatile_words_that_hold_flag_and_sum) {
  EXPECT(y[5] % (1 << 20) == 21);
}

KERNEL(a_grid_barrier_counts_generations_through_volatile, 3, 64) {
  for (int round = 0; round < x[4]; ++round) {
    if (round % 2 == 0) fresh[blockIdx.x * 64 + TID] = round + TID;
    if (round % 2 == 1) EXPECT(fresh[(blockIdx.x + 1) % 3 * 64 + TID] == round - 1 + TID);
    __syncthreads();
    if (TID == 0) {
      const int generation = VOLATILE(y[1]);
      __threadfence();
      if (atomicAdd(&y[0], 1) == 2) {
        VOLATILE(y[0]) = 0;
        __threadfence();
        VOLATILE(y[1]) = generation + 1;
      }
      while (VOLATILE(y[1]) == generation) continue;
      __threadfence();
    }
    __syncthreads();
  }
}

KERNEL(one_lane_takes_a_lock_for_its_warp, 2, 64) {
  while (TID % 32 == 0 && atomicCAS(&y[32], 0, 1) != 0) continue;
  __syncwarp();
  __threadfence();
  y[(TID + TID / 32 + blockIdx.x) % 32] += x[1];
  __threadfence();
  __syncwarp();
  if (TID % 32 == 0) atomicExch(&y[32], 0);
}
AFTER(one_lane_takes_a_lock_for_its_warp) { EXPECT(y[0] == 4 && y[31] == 4); }
