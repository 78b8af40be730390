// Each of these has one fault. A comment names its kind on each line that the report must mark.
#include <cuda_fp16.h>

#include "test_kernel.cuh"

KERNEL(reads_past_an_input, 1, 32) {
  y[TID] = x[1000 + TID];  // out_of_bounds
}

KERNEL(a_vector_straddles_the_end, 1, 1) {
  __shared__ __align__(16) int tile[6];
  reinterpret_cast<int4*>(tile)[x[1]] = *reinterpret_cast<const int4*>(x);  // out_of_bounds
  y[0] = tile[x[4]];
}

KERNEL(one_shared_array_overruns_into_the_next, 1, 32) {
  __shared__ int first[31], second[32];
  second[TID] = 1;
  first[TID] = 2;  // out_of_bounds
  __syncthreads();
  y[TID] = first[x[0]] + second[x[0]];
}

KERNEL(dynamic_shared_memory_is_too_small, 1, 512) {
  extern __shared__ int tile[];
  tile[TID] = 0;  // out_of_bounds
}

KERNEL(overruns_a_local_array, 1, 32) {
  int own[8];
  for (int i = 0; i < 8; ++i) own[i] = x[i];
  y[TID] = own[x[TID]];  // out_of_bounds
}

__constant__ int kTable[4];

KERNEL(overruns_a_constant, 1, 5) {
  y[TID] = kTable[TID];  // out_of_bounds
}

KERNEL(a_fault_in_a_library_is_the_callers, 1, 1) {
  atomicAdd(reinterpret_cast<__half*>(y) - 1, __half(1));  // out_of_bounds
}

KERNEL(a_vector_is_misaligned, 1, 1) {
  const int4 four = *reinterpret_cast<const int4*>(x + 1);  // misaligned
  y[0] = four.x + four.y + four.z + four.w;
}

KERNEL(writes_an_input, 1, 1) {
  const_cast<int*>(x)[3] = 0;  // input_modified
}

KERNEL(indexes_by_unwritten_shared_memory, 1, 32) {
  __shared__ int tile[32];
  if (TID < 31) tile[TID] = 0;
  __syncthreads();
  const int index = tile[31 - TID];  // uninitialized
  y[TID] = x[index & 7];             // uninitialized
}

KERNEL(shared_memory_does_not_outlive_its_block, 2, 1) {
  __shared__ volatile int flag;
  if (blockIdx.x == 0) flag = 1;
  if (flag != 0) y[blockIdx.x] = 1;  // uninitialized
}

KERNEL(a_barrier_is_missing_before_a_read, 1, 64) {
  __shared__ int tile[64];
  tile[TID] = x[TID];       // race
  y[TID] = tile[63 - TID];  // race
}

KERNEL(a_barrier_is_missing_before_a_write, 1, 64) {
  __shared__ int tile[64];
  tile[TID] = x[TID];
  __syncthreads();
  y[TID] = tile[x[0]];            // race
  if (TID == 0) tile[0] = x[99];  // race
  __syncthreads();
  y[TID] += tile[0];
}

KERNEL(one_of_an_unrolled_loops_reads_races, 1, 64) {
  __shared__ int tile[72];
  for (int i = TID; i < 72; i += 64) tile[i] = x[i];
  __syncthreads();
  int sum = 0;
  for (int i = 0; i < 8; ++i) sum += tile[TID + 7 - i];  // race
  if (TID == 0) tile[70] = -sum;                         // race
  __syncthreads();
  y[TID] = sum + tile[TID];
}

KERNEL(one_of_an_unrolled_loops_reads_is_out_of_bounds, 1, 32) {
  __shared__ int tile[38];
  for (int i = TID; i < 38; i += 32) tile[i] = x[i];
  __syncthreads();
  int sum = 0;
  for (int i = 0; i < 8; ++i) sum += tile[TID + i];  // out_of_bounds
  y[TID] = sum;
}

KERNEL(syncwarp_does_not_order_two_warps, 1, 64) {
  __shared__ int tile[64];
  tile[TID] = x[TID];  // race
  __syncwarp();
  y[TID] = tile[63 - TID];  // race
}

KERNEL(lanes_race_without_syncwarp, 1, 32) {
  __shared__ int tile[32];
  tile[TID] = x[TID];      // race
  y[TID] = tile[TID ^ 1];  // race
}

KERNEL(lanes_write_different_values_at_once, 1, 2) {
  y[0] = TID;  // race
}

KERNEL(blocks_add_without_an_atomic, 2, 1) {
  y[0] += x[3];  // race
}

KERNEL(a_byte_races_with_a_word, 2, 1) {
  if (blockIdx.x == 0) y[0] = 0x01010101;                  // race
  if (blockIdx.x == 1) reinterpret_cast<char*>(y)[2] = 5;  // race
}

KERNEL(reads_a_sum_while_others_still_add, 1, 64) {
  atomicAdd(&y[0], x[TID]);   // race
  if (TID == 0) y[1] = y[0];  // race
}

KERNEL(zeroes_a_sum_while_others_add, 2, 1) {
  if (blockIdx.x == 0) y[0] = 0;  // race
  atomicAdd(&y[0], 1);            // race
}

KERNEL(the_first_block_resets_the_counter, 2, 1) {
  const int ticket = atomicAdd(&y[0], 1);  // race
  if (ticket == 0) y[0] = 0;               // race
}

KERNEL(the_last_block_has_no_fence, 2, 1) {
  fresh[blockIdx.x] = 1;                                       // race
  if (atomicAdd(&y[0], 1) == 1) y[1] = fresh[1 - blockIdx.x];  // race
}

KERNEL(volatile_data_is_no_substitute_for_a_fence, 2, 1) {
  volatile int* parts = fresh;
  parts[blockIdx.x] = 1;                                       // race
  if (atomicAdd(&y[0], 1) == 1) y[1] = parts[1 - blockIdx.x];  // race
}

KERNEL(nor_is_a_volatile_read_of_plain_data, 2, 32) {
  __shared__ bool is_last;
  __shared__ int total;
  if (TID == 0) {
    total = 0;
    fresh[blockIdx.x] = 1;  // race
    is_last = atomicAdd(&y[0], 1) == 1;
  }
  __syncthreads();
  if (!is_last) return;
  if (TID < 2) atomicAdd(&total, static_cast<volatile int*>(fresh)[TID]);  // race
  __syncthreads();
  if (TID == 0) y[1] = total;
}

KERNEL(another_thread_tests_what_one_writes, 1, 64) {
  __shared__ int best;
  if (TID == 0) best = 0;
  __syncthreads();
  if (TID == 32 && x[TID] > best) y[0] = 1;  // race
  if (x[TID] == 0) best = 7;                 // race
}

KERNEL(a_shared_maximum_is_passed_on_too_early, 1, 32) {
  __shared__ int best;
  if (TID == 0) best = 0;
  __syncthreads();
  atomicMax(&best, x[TID]);          // race
  if (TID == 0) atomicMax(y, best);  // race
}

KERNEL(a_volatile_sum_is_not_atomic, 2, 1) {
  *static_cast<volatile int*>(y) += 1;  // race
}

KERNEL(a_lane_is_not_in_the_mask_of_its_syncwarp, 1, 32) {
  if (TID <= 16) __syncwarp(0xffff);  // deadlock
  y[TID] = 1;
}

KERNEL(a_block_fence_does_not_reach_other_blocks, 2, 1) {
  fresh[blockIdx.x] = 1;  // race
  __threadfence_block();
  if (atomicAdd(&y[0], 1) == 1) y[1] = fresh[1 - blockIdx.x];  // race
}

KERNEL(a_fence_does_not_wait_for_other_warps, 2, 64) {
  if (TID == 32) fresh[blockIdx.x] = 1;  // race
  if (TID != 0) return;
  __threadfence();
  if (atomicAdd(&y[0], 1) == 1) y[1] = fresh[1 - blockIdx.x];  // race
}

KERNEL(a_copy_is_read_before_it_is_waited_for, 1, 1) {
  __shared__ int slot;
  const unsigned target = __cvta_generic_to_shared(&slot);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(target), "l"(x)  // uninitialized
               : "memory");
  asm volatile("cp.async.commit_group; cp.async.wait_group 1;" ::: "memory");
  y[slot & 1] = 1;  // uninitialized
}

KERNEL(the_barrier_comes_before_the_wait, 1, 64) {
  __shared__ int tile[64];
  const unsigned target = __cvta_generic_to_shared(&tile[TID]);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(target), "l"(x)  // race
               : "memory");
  __syncthreads();
  asm volatile("cp.async.wait_all;" ::: "memory");
  y[TID] = tile[TID ^ 32];  // race
}

KERNEL(threads_meet_at_different_barriers, 1, 64) {
  if (TID < x[32]) {
    y[TID] = 1;
    __syncthreads();  // deadlock
    y[TID] = 2;
  }
  __syncthreads();  // deadlock
  y[TID] += 1;
}

KERNEL(a_shuffle_waits_for_lanes_at_a_barrier, 1, 32) {
  if (TID < x[20]) y[TID] = __shfl_down_sync(kAll, TID, 1);  // deadlock
  __syncthreads();                                           // deadlock
}

KERNEL(a_lock_is_never_released, 2, 1) {
  while (atomicCAS(&y[0], 0, 1) != 0) {  // deadlock
  }
}

KERNEL(a_loop_steps_by_zero, 1, 1) {
  for (int i = 0; i < x[5]; i += x[0]) y[1] += i;  // hang
}

KERNEL(fails_an_assertion, 1, 32) {
  assert(x[TID] < 31);  // exception
}

KERNEL(branches_on_a_lane_that_never_ran, 1, 20) {
  if (__shfl_down_sync(kAll, x[TID], 16) == 0) y[TID] = 1;  // undefined_value
}

KERNEL(branches_on_a_lane_that_the_mask_leaves_out, 1, 32) {
  const unsigned half = TID < 16 ? 0xffff : 0xffff0000;
  if (__shfl_xor_sync(half, x[TID], 16) == 0) y[TID] = 1;  // undefined_value
}

KERNEL(uses_an_instruction_that_is_not_modelled, 1, 1) {
  asm volatile("pmevent 3;");  // unsupported
}

KERNEL(branches_on_the_unwritten_half_of_a_pair, 1, 1) {
  __shared__ volatile long long slot;
  long long pair;
  const int unwritten = fresh[0];  // uninitialized
  asm volatile("mov.b64 %0, {%1, %2};" : "=l"(pair) : "r"(x[1]), "r"(unwritten));
  slot = pair;
  if (slot >> 32 != 0) y[0] = 1;  // uninitialized
}

KERNEL(shifts_a_valid_word_by_an_unwritten_count, 1, 1) {
  const unsigned count = fresh[0] & 31;  // uninitialized
  unsigned word;
  asm volatile("shl.b32 %0, %1, %2;" : "=r"(word) : "r"(x[1]), "r"(count));
  if ((word & 0xff00) != 0) y[0] = 1;  // uninitialized
}

KERNEL(two_unwritten_words_do_not_cancel, 1, 1) {
  const volatile int* words = fresh;
  if ((words[0] ^ words[1]) != 0) y[0] = 1;  // uninitialized
}
