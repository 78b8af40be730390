// tcgen05 for a pair of blocks, and clusters that take over the work of others.
#define BLOCKS_IN_GROUP "2"
#include "blackwell.cuh"

#undef KERNEL
#define KERNEL(name, blocks, threads) \
  extern "C" __global__ void __cluster_dims__(2, 1, 1) name(const int* x, int* y, int* fresh)

#define RANK static_cast<int>(blockIdx.x % 2)
#define COMMIT_TO(barrier, mask)                                                                  \
  RUN("tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 " \
      "[%0], %1;",                                                                                \
      "r"(Shared(barrier)), "h"(short{mask}))

// Row i of a block's A is all i + 100 * its rank, and column j of its B all j + 50 * its rank.
__device__ int Prepare(Pipeline& shared) {
  if (WARP == 0) ALLOCATE(&shared.sums, 32);
  if (TID == 0) SET_UP(&shared.done, 1);
  shared.a.Fill(TID, TID + 100 * RANK);
  shared.b.Fill(TID, TID + 50 * RANK);
  PROXY_FENCE();
  CLUSTER_SYNC();
  return shared.sums;
}

#define CLOSE(sums) \
  CLUSTER_SYNC();   \
  if (WARP == 0) FREE(sums, 32)

KERNEL(each_block_has_its_rows_and_half_of_b, 2, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared), sum;
  if (RANK == 0 && TID == 0) {
    MULTIPLY(sums, shared.a, shared.b, FormOf(256, 32), 0);
    COMMIT_TO(&shared.done, 3);
  }
  WAIT(&shared.done, 0);
  GET(sum, OwnLanes(sums) + 19);
  EXPECT(sum == 32 * (TID + 100 * RANK) * 53);
  CLOSE(sums);
}

KERNEL(sixty_four_rows_fold_their_columns, 2, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared), sum;
  if (RANK == 0 && TID == 0) {
    MULTIPLY(sums, shared.a, shared.b, FormOf(128, 32), 0);
    COMMIT_TO(&shared.done, 3);
  }
  WAIT(&shared.done, 0);
  GET(sum, OwnLanes(sums) + 3);
  EXPECT(sum == 32 * (TID % 64 + 100 * RANK) * (TID < 64 ? 3 : 53));
  CLOSE(sums);
}

KERNEL(the_other_block_is_not_told_of_the_end, 2, 128) {
  __shared__ Pipeline shared;
  int sums = Prepare(shared);
  if (RANK == 0 && TID == 0) MULTIPLY(sums, shared.a, shared.b, FormOf(256, 32), 0);  // race
  CLUSTER_SYNC();
  if (RANK == 0 && TID == 0) COMMIT_TO(&shared.done, 1);
  if (RANK == 0) WAIT(&shared.done, 0);
  GET(y[RANK * 128 + TID], OwnLanes(sums));  // race
  CLOSE(sums);
}

KERNEL(each_cluster_is_run_or_taken_over_once, 24, 1) {
  __shared__ __align__(16) int response[4];
  __shared__ long answered;
  SET_UP(&answered, 1);
  for (int first = blockIdx.x - RANK, parity = 0; first >= 0; parity ^= 1) {
    ++y[first + RANK];
    y[100 + first + RANK] = first + RANK != blockIdx.x;
    EXPECT_BYTES(&answered, 16);
    CLUSTER_SYNC();
    if (RANK == 0) {
      RUN("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes."
          "multicast::cluster::all.b128 [%0], [%1];",
          "r"(Shared(response)), "r"(Shared(&answered)));
    }
    WAIT(&answered, parity);
    asm volatile(
        "{ .reg .b128 r; .reg .pred p; ld.shared.b128 r, [%1]; mov.b32 %0, -1;"
        "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, r;"
        "@p clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%0, _, _, _}, r; }"
        : "=r"(first)
        : "r"(Shared(response))
        : "memory");
  }
}
AFTER(each_cluster_is_run_or_taken_over_once) {
  int taken_over = 0;
  for (int block = 0; block < 24; ++block) {
    EXPECT(y[block] == 1);
    taken_over += y[100 + block];
  }
  EXPECT(taken_over > 0);
}
