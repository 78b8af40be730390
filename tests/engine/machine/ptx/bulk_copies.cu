// cp.async.bulk, which cuda::memcpy_async becomes from sm_90 on.
#include "hopper.cuh"

__device__ void Prepare(long* barrier, int bytes) {
  if (TID == 0) {
    SET_UP(barrier, 1);
    EXPECT_BYTES(barrier, bytes);
  }
  __syncthreads();
}

__device__ void Wait(long* barrier, int parity = 0) { WAIT(barrier, parity); }

KERNEL(a_phase_lasts_until_every_byte_has_come, 1, 64) {
  __shared__ __align__(16) int tile[64];
  __shared__ long barrier;
  Prepare(&barrier, sizeof tile);
  if (TID % 32 == 0) FETCH(tile + TID, x + TID, 128, &barrier);
  Wait(&barrier);
  EXPECT(tile[63 - TID] == 63 - TID);
}

KERNEL(a_tile_is_copied_out, 1, 32) {
  __shared__ __align__(16) int tile[32];
  tile[TID] = x[TID];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (TID != 0) return;
  asm volatile(
      "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 128;"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::"l"(y),
      "r"(Shared(tile))
      : "memory");
}
AFTER(a_tile_is_copied_out) { EXPECT(y[31] == 31 && y[32] == 0); }

KERNEL(a_tile_is_read_without_waiting, 1, 64) {
  __shared__ __align__(16) int tile[64];
  __shared__ long barrier;
  Prepare(&barrier, sizeof tile);
  if (TID == 0) FETCH(tile, x, 256, &barrier);  // race
  if (TID == 32) y[0] = tile[5];                // race
}

KERNEL(a_thread_does_not_wait_for_its_own_copy, 1, 1) {
  __shared__ __align__(16) int tile[4];
  __shared__ long barrier;
  Prepare(&barrier, sizeof tile);
  FETCH(tile, x, 16, &barrier);  // race
  y[tile[1] & 3] = 1;            // race
}

KERNEL(only_another_thread_waits, 1, 33) {
  __shared__ __align__(16) int tile[4];
  __shared__ long barrier;
  Prepare(&barrier, sizeof tile);
  if (TID == 0) FETCH(tile, x, 16, &barrier);  // race
  __syncthreads();
  if (TID == 32) Wait(&barrier);
  if (TID == 32) atomicExch(y, 1);
  if (TID != 0) return;
  while (atomicAdd(y, 0) == 0) {
  }
  y[1] = tile[1];  // race
}

KERNEL(a_tile_is_copied_out_with_no_proxy_fence, 1, 32) {
  __shared__ __align__(16) int tile[32];
  if (TID == 0) asm volatile("fence.proxy.async;" ::: "memory");
  tile[TID] = x[TID];  // race
  __syncthreads();
  if (TID == 0) SEND(y, tile, 128);  // race
}

KERNEL(the_proxy_fence_may_follow_the_barrier, 1, 64) {
  __shared__ __align__(16) int tile[64];
  for (int row = 0; row < x[3]; ++row) {
    tile[TID] = x[TID + row];
    __syncthreads();
    if (TID == 0) {
      asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
      SEND(y + 64 * row, tile, 256);
      asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
    }
    __syncthreads();
    EXPECT(y[64 * row + TID] == TID + row);
  }
}

KERNEL(a_tile_is_overwritten_while_it_is_copied_out, 1, 4) {
  __shared__ __align__(16) int tile[4];
  tile[TID] = x[TID];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (TID == 0) SEND(y, tile, 16);  // race
  asm volatile("cp.async.bulk.wait_group.read 1;" ::: "memory");
  __syncthreads();
  static_cast<volatile int*>(tile)[TID] = x[9];  // race
}

KERNEL(a_wait_for_the_read_does_not_end_the_write, 1, 1) {
  __shared__ __align__(16) int tile[4];
  *reinterpret_cast<int4*>(tile) = *reinterpret_cast<const int4*>(x);
  asm volatile("fence.proxy.async;" ::: "memory");
  SEND(y, tile, 16);  // race
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
  fresh[y[1] & 3] = 1;  // race
}

KERNEL(a_producer_and_its_consumers_share_two_stages, 1, 96) {
  __shared__ __align__(16) int tiles[2][64];
  __shared__ long full[2], empty[2];
  if (TID < 2) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(Shared(&full[TID])));
    asm volatile("mbarrier.init.shared.b64 [%0], 64;" ::"r"(Shared(&empty[TID])));
  }
  __syncthreads();
  for (int round = 0; round < x[7] && TID <= 64; ++round) {
    const int stage = round % 2, parity = round / 2 % 2;
    if (TID == 64) {
      Wait(&empty[stage], parity ^ 1);
      asm volatile(
          "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;" ::"r"(Shared(&full[stage])));
      FETCH(tiles[stage], x + 64 * round, 256, &full[stage]);
    } else {
      Wait(&full[stage], parity);
      EXPECT(tiles[stage][63 - TID] == 64 * round + 63 - TID);
      asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(Shared(&empty[stage])) : "memory");
    }
  }
}

KERNEL(a_copy_is_not_a_multiple_of_16_bytes, 1, 1) {
  __shared__ __align__(16) int tile[64];
  __shared__ long barrier;
  Prepare(&barrier, 24);
  FETCH(tile, x, x[24], &barrier);  // misaligned
}

KERNEL(a_block_exits_while_its_tile_is_copied_out, 1, 1) {
  __shared__ __align__(16) int tile[4];
  *reinterpret_cast<int4*>(tile) = *reinterpret_cast<const int4*>(x);
  PROXY_FENCE();
  SEND(y, tile, 16);  // warning:race
}  // warning:race

KERNEL(a_whole_warp_arrives_where_one_thread_should, 1, 32) {
  __shared__ long barrier;
  if (TID == 0) SET_UP(&barrier, 1);  // launch_error
  __syncthreads();
  ARRIVE(&barrier);  // launch_error
}
