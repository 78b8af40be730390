// Each of these runs with no finding and no warning.
#include <cuda_fp16.h>

#include "test_kernel.cuh"

KERNEL(lanes_leave_a_loop_one_by_one, 1, 40) {
  int sum = 0;
  for (int i = 0; i < x[TID]; ++i) {
    if (x[i] % 3 == 0) continue;
    if (x[i] == 31) break;
    sum += x[i];
  }
  const int n = min(TID, 31), thirds = (n + 2) / 3;
  EXPECT(sum == n * (n - 1) / 2 - 3 * thirds * (thirds - 1) / 2);
  __syncwarp();
  EXPECT(__activemask() == (TID < 32 ? kAll : 0xff));
}

KERNEL(a_switch_sends_lanes_many_ways, 1, 32) {
  switch (x[TID] & 7) {
    case 0:
      y[TID] = x[5];
      break;
    case 1:
      y[TID] = x[9] * 2;
      break;
    case 2:
      atomicAdd(&y[TID], 7);
      break;
    case 3:
      y[TID] = x[1] - x[4];
    case 4:
      atomicSub(&y[TID], 1);
      break;
    case 5:
      y[TID] = __popc(x[15]);
      break;
    case 6:
      y[TID] = x[x[3] * 4];
      break;
  }
  const int wanted[] = {5, 18, 7, -4, -1, 4, 12, 0};
  EXPECT(y[TID] == wanted[TID & 7]);
}

struct Pair {
  long long wide;
  short narrow[3];
};

__device__ __noinline__ Pair Swap(Pair pair, int* count) {
  ++*count;
  return {pair.narrow[1], {1, static_cast<short>(pair.wide), -3}};
}

__device__ __noinline__ int Factorial(int n) { return n < 2 ? 1 : n * Factorial(n - 1); }

KERNEL(calls_take_structs_and_generic_pointers, 1, 32) {
  __shared__ int in_shared[32];
  int in_local = in_shared[TID] = 0;
  int* count = TID % 3 == 0 ? &in_local : TID % 3 == 1 ? &in_shared[TID] : &y[TID];
  const Pair pair = Swap(Swap({x[TID], {0, -7, 0}}, count), count);
  EXPECT(pair.wide == TID && pair.narrow[1] == -7 && pair.narrow[2] == -3 && *count == 2);
  EXPECT(Factorial(x[TID % 6]) == (TID % 6 < 5 ? "\1\1\2\6\30"[TID % 6] : 120));
  EXPECT(__isShared(count) == (TID % 3 == 1) && __isGlobal(count) == (TID % 3 == 2));
}

__constant__ float kWeights[3] = {0.5F, -2, 4};
__device__ int table[4] = {3, 1, 4, 1};
__device__ int* into_table = &table[2];

KERNEL(variables_have_their_initial_values, 1, 3) {
  EXPECT(kWeights[TID] * 2 == (TID == 0 ? 1 : TID == 1 ? -4 : 8) && *into_table == 4);
}

KERNEL(narrow_and_vector_accesses_keep_their_bytes, 1, 32) {
  reinterpret_cast<int4*>(fresh)[TID] = reinterpret_cast<const int4*>(x)[TID];
  reinterpret_cast<char*>(y)[TID] = static_cast<char>(-x[TID]);
  __syncwarp();
  EXPECT(reinterpret_cast<long long*>(fresh)[2 * (31 - TID)] >> 32 == 4 * (31 - TID) + 1);
  EXPECT(reinterpret_cast<signed char*>(y)[31 - TID] == TID - 31);
  EXPECT(reinterpret_cast<short*>(y)[1] == -514 && reinterpret_cast<ushort2*>(y)[0].y == 0xfdfe);
}

KERNEL(shuffles_in_every_direction_and_width, 1, 32) {
  const int v = x[TID];
  EXPECT(__shfl_up_sync(kAll, v, 3, 8) == (v % 8 < 3 ? v : v - 3));
  EXPECT(__shfl_down_sync(kAll, v, 5, 16) == (v % 16 > 10 ? v : v + 5));
  EXPECT(__shfl_xor_sync(kAll, v, 9) == (v ^ 9) && __shfl_sync(kAll, v, 6, 4) == (v & ~3) + 2);
  EXPECT(__shfl_sync(kAll, v * 0x100000001LL, 31 - v) == (31 - v) * 0x100000001LL);
}

KERNEL(votes_matches_and_reductions_heed_their_masks, 1, 32) {
  const int v = x[TID];
  const unsigned half = v < 16 ? 0xffff : 0xffff0000;
  EXPECT(__ballot_sync(half, v % 2) == (half & 0xaaaaaaaa));
  EXPECT(__any_sync(half, v == 3) == (v < 16) && __all_sync(half, v > 3) == (v >= 16));
  EXPECT(__match_any_sync(kAll, v / 8) == 0xffU << (v & 24));
  EXPECT(__reduce_add_sync(half, v) == (v < 16 ? 120 : 376) && __reduce_min_sync(kAll, -v) == -31);
}

KERNEL(both_arms_of_a_branch_meet_in_one_shuffle, 1, 32) {
  if (x[TID] % 2 == 0) {
    y[TID] = __shfl_xor_sync(kAll, x[TID], 1);
  } else {
    atomicSub(&y[TID], __shfl_xor_sync(kAll, -x[TID + 32], 1));
  }
  EXPECT(y[TID] == (TID % 2 == 0 ? -TID - 33 : 1 - TID));
}

KERNEL(threads_may_exit_before_a_barrier, 1, 96) {
  __shared__ int tile[20];
  if (TID >= x[20]) {
    y[TID] = 1;
    return;
  }
  tile[TID] = TID;
  __syncthreads();
  EXPECT(tile[19 - TID] == 19 - TID);
}

KERNEL(unrolled_loops_read_rows_columns_and_vectors, 1, 64) {
  __shared__ __align__(16) int tile[16][16];
  for (int i = TID; i < 256; i += 64) tile[i / 16][i % 16] = x[i];
  __syncthreads();
  int row = 0, column = 0, scattered = 0, corners = 0;
  for (int i = 0; i < 16; ++i) row += tile[TID / 8][15 - i] * (i + 1);
  for (int i = 0; i < 16; ++i) column += tile[i][TID % 16] * (i + 1);
  for (int i = 0; i < 4; ++i) scattered += tile[TID % 16][i];
  for (int i = 0; i < 4; ++i) {
    const int4 four = reinterpret_cast<int4*>(tile[TID % 16])[i];
    corners += four.x - 2 * four.y + 3 * four.z + four.w;
  }
  EXPECT(row == 2176 * (TID / 8) + 680 && column == 21760 + 136 * (TID % 16));
  EXPECT(scattered == 64 * (TID % 16) + 6 && corners == 192 * (TID % 16) + 100);
}

KERNEL(barriers_count_and_vote, 2, 70) {
  EXPECT(__syncthreads_count(x[TID] % 2) == 35);
  EXPECT(__syncthreads_and(x[TID] < 70) && !__syncthreads_and(x[TID]) &&
         __syncthreads_or(x[TID] == 69));
}

KERNEL(named_barriers_hand_data_between_warps, 1, 96) {
  __shared__ int slot[32];
  for (int round = 0; round < x[3] && TID < 64; ++round) {
    if (TID < 32) {
      if (round > 0) asm volatile("bar.sync 2, 64;" ::: "memory");
      slot[TID] = round + TID;
      asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      EXPECT(slot[63 - TID] == round + 63 - TID);
      if (round < 2) asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}

KERNEL(syncwarp_orders_part_of_a_warp, 1, 32) {
  extern __shared__ int tile[];
  tile[TID] = x[TID];
  __syncwarp();
  for (int half = 16; half > 0 && TID < half; half /= 2) {
    tile[TID] += tile[TID + half];
    __syncwarp((1U << half) - 1);
  }
  if (TID == 0) EXPECT(tile[0] == 496);
}

KERNEL(volatile_shared_memory_is_ordered_by_syncwarp, 1, 64) {
  __shared__ int tile[64];
  tile[TID] = x[TID];
  __syncthreads();
  volatile int* sums = tile;
  if (TID >= 32) return;
  for (int half = 32; half > 0; half /= 2) {
    if (TID < half) sums[TID] += sums[TID + half];
    __syncwarp();
  }
  if (TID == 0) EXPECT(tile[0] == 2016);
}

KERNEL(every_thread_writes_the_same_value, 3, 64) {
  __shared__ int scale[2];
  scale[x[0]] = y[0] = x[7];
  EXPECT(scale[x[1] - 1] == 7);
}

KERNEL(a_lock_is_shared_by_lanes_warps_and_blocks, 3, 40) {
  while (atomicCAS(&y[0], 0, 1) != 0) {
  }
  __threadfence();
  y[1] += x[2];
  __threadfence();
  atomicExch(&y[0], 0);
}
AFTER(a_lock_is_shared_by_lanes_warps_and_blocks) { EXPECT(y[1] == 240); }

KERNEL(the_last_block_adds_up_what_all_threads_wrote, 5, 64) {
  __shared__ bool is_last;
  fresh[blockIdx.x * 64 + TID] = x[TID];
  __threadfence();
  __syncthreads();
  if (TID == 0) is_last = atomicInc(reinterpret_cast<unsigned*>(y), 4) == 4;
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  int sum = 0;
  for (int block = 0; block < 5; ++block) sum += fresh[block * 64 + 63 - TID];
  EXPECT(sum == 5 * (63 - TID));
}

KERNEL(the_last_block_resets_the_counter, 5, 64) {
  __shared__ bool is_last;
  if (TID == 0) is_last = atomicAdd(&y[0], 1) == 4;
  __syncthreads();
  if (is_last && TID == 33) y[0] = 0;
}
AFTER(the_last_block_resets_the_counter) { EXPECT(y[0] == 0); }

KERNEL(a_block_resets_the_counter_that_it_waited_for, 5, 1) {
  if (blockIdx.x > 0) {
    atomicAdd(&y[0], 1);
    return;
  }
  while (*static_cast<volatile int*>(y) < 4) __nanosleep(20);
  y[0] = 0;
}
AFTER(a_block_resets_the_counter_that_it_waited_for) { EXPECT(y[0] == 0); }

KERNEL(each_block_waits_for_a_volatile_flag, 4, 32) {
  volatile int* flags = y;
  const int block = blockIdx.x;
  if (TID == 0 && block < 3) {
    while (flags[block + 1] == 0) __nanosleep(20);
    __threadfence();
  }
  __syncthreads();
  fresh[block * 32 + TID] = block < 3 ? fresh[block * 32 + 63 - TID] + 1 : 0;
  __syncthreads();
  __threadfence();
  if (TID == 0) flags[block] = 1;
  if (block == 0) EXPECT(fresh[TID] == 3);
}

KERNEL(the_compiler_loads_for_all_what_one_thread_tests, 1, 64) {
  __shared__ int best, gained;
  if (TID == 0) best = gained = 0;
  __syncthreads();
  for (int i = 0; i < x[5]; ++i) {
    const int value = __shfl_xor_sync(kAll, x[TID + i], 1);
    if (TID == 0 && value > best) {
      gained += value - best;
      best = value;
    }
  }
  __syncthreads();
  EXPECT(best == 5 && gained == 5);
}

KERNEL(the_compiler_loads_for_all_what_one_thread_selects, 1, 32) {
  __shared__ int carry;
  if (TID == 0) carry = 0;
  for (int i = 0; i < x[3]; ++i) {
    const int own = TID == 0 ? carry : 0;
    const int sum = __shfl_sync(kAll, own + (TID < x[7] ? x[TID + 1] : 0), 0);
    if (TID == 0) carry = sum;
  }
  __syncthreads();
  EXPECT(carry == 3);
}

KERNEL(a_ticket_lock_guards_volatile_data, 4, 1) {
  volatile int* words = y;
  const int ticket = atomicAdd(&y[0], 1);
  while (words[1] != ticket) __nanosleep(20);
  __threadfence();
  words[2] += 5;
  __threadfence();
  words[1] += 1;
}
AFTER(a_ticket_lock_guards_volatile_data) { EXPECT(y[2] == 20); }

KERNEL(a_volatile_flag_reaches_its_branch_through_shared_memory, 4, 32) {
  __shared__ int found;
  volatile int* flag = y;
  if (TID == 0) found = *flag;
  __syncthreads();
  if (found == 0 && TID == 7) *flag = 1;
}
AFTER(a_volatile_flag_reaches_its_branch_through_shared_memory) { EXPECT(y[0] == 1); }

KERNEL(a_volatile_read_may_lag_behind_atomics, 4, 1) {
  atomicMax(&y[0], max(*static_cast<volatile int*>(y), x[blockIdx.x]));
}
AFTER(a_volatile_read_may_lag_behind_atomics) { EXPECT(y[0] == 3); }

KERNEL(a_load_may_peek_before_a_compare_and_swap, 2, 64) {
  int seen = y[0], expected;
  do {
    expected = seen;
    seen = atomicCAS(&y[0], expected, expected + x[TID]);
  } while (seen != expected);
}
AFTER(a_load_may_peek_before_a_compare_and_swap) { EXPECT(y[0] == 4032); }

KERNEL(atomics_of_each_type, 2, 32) {
  atomicAdd(reinterpret_cast<float*>(y), 0.5F);
  atomicAdd(reinterpret_cast<double*>(y + 2), 0.25);
  atomicAdd(reinterpret_cast<__half2*>(y + 4), __half2(__half(1), __half(-2)));
  atomicMin(y + 5, -x[TID]);
  atomicMax(reinterpret_cast<unsigned*>(y + 6), -x[TID]);
  atomicDec(reinterpret_cast<unsigned*>(y + 7), 9);
}
AFTER(atomics_of_each_type) {
  EXPECT(__int_as_float(y[0]) == 32 && *reinterpret_cast<double*>(y + 2) == 16);
  EXPECT(y[4] == static_cast<int>(0xd8005400) && y[5] == -31 && y[6] == -1 && y[7] == 6);
}

__device__ void CopyAsync(int* to, const int* from, int bytes) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;\n cp.async.commit_group;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(to))),
               "l"(from), "r"(bytes)
               : "memory");
}

KERNEL(copies_land_group_by_group_and_pad_with_zeros, 1, 64) {
  __shared__ __align__(16) int tiles[2][256];
  CopyAsync(&tiles[0][4 * TID], x + 4 * TID, 16);
  CopyAsync(&tiles[1][4 * TID], x + 1020 + 4 * TID, TID == 0 ? 8 : 0);
  asm volatile("cp.async.wait_group 1;" ::: "memory");
  __syncthreads();
  EXPECT(tiles[0][255 - TID] == 255 - TID);
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  EXPECT(tiles[1][TID] == (TID < 2 ? 1020 + TID : 0));
}

KERNEL(a_valid_byte_is_packed_beside_an_unwritten_one, 1, 4) {
  unsigned low, high, word;
  reinterpret_cast<volatile char*>(fresh)[2 * TID] = 5;
  asm volatile("ld.global.v2.u8 {%0, %1}, [%2];"
               : "=r"(low), "=r"(high)
               : "l"(reinterpret_cast<char*>(fresh) + 2 * TID));
  asm volatile("prmt.b32 %0, %1, %2, 0x7740;" : "=r"(word) : "r"(low), "r"(high));
  EXPECT((word & 0xff) == 5);
  asm volatile("{ .reg .b32 t; shl.b32 t, %1, 16; or.b32 %0, t, %2; }"
               : "=r"(word)
               : "r"(low), "r"(high));
  EXPECT(word >> 16 == 5);
  asm volatile("bfi.b32 %0, %1, %2, 8, 8;" : "=r"(word) : "r"(low), "r"(high));
  asm volatile("bfe.u32 %0, %0, 8, 8;" : "+r"(word));
  EXPECT(word == 5);
}

KERNEL(a_valid_word_is_copied_beside_an_unwritten_one, 1, 4) {
  __shared__ volatile long long pairs[4];
  long long pair;
  asm volatile("mov.b64 %0, {%1, %2};" : "=l"(pair) : "r"(x[TID]), "r"(fresh[TID]));
  pairs[TID] = pair;
  __syncthreads();
  const long long other = pairs[3 - TID];
  y[TID] = static_cast<int>(x[TID] > 9 ? pair : other);
}
AFTER(a_valid_word_is_copied_beside_an_unwritten_one) { EXPECT(y[0] == 3 && y[3] == 0); }
