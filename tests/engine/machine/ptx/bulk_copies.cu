// cp.async.bulk, which cuda::memcpy_async becomes from sm_90 on.
#include "test_kernel.cuh"

__device__ unsigned Shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

#define FETCH(to, from, bytes, barrier)                                                         \
  asm volatile(                                                                                 \
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" \
      :                                                                                         \
      : "r"(Shared(to)), "l"(from), "r"(bytes), "r"(Shared(barrier))                            \
      : "memory")

__device__ void Prepare(long* barrier, int bytes) {
  if (TID == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(Shared(barrier)));
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(Shared(barrier)),
                 "r"(bytes));
  }
  __syncthreads();
}

__device__ void Wait(long* barrier) {
  for (int done = 0; done == 0;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(Shared(barrier))
        : "memory");
  }
}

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

KERNEL(a_copy_is_not_a_multiple_of_16_bytes, 1, 1) {
  __shared__ __align__(16) int tile[64];
  __shared__ long barrier;
  Prepare(&barrier, 24);
  FETCH(tile, x, x[24], &barrier);  // misaligned
}
