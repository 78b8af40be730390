// Clusters of two blocks, and the shared memory that they have in common.
#include <cooperative_groups.h>

#include "hopper.cuh"

#undef KERNEL
#define KERNEL(name, blocks, threads) \
  extern "C" __global__ void __cluster_dims__(2, 1, 1) name(const int* x, int* y, int* fresh)

#define RANK static_cast<int>(blockIdx.x % 2)
#define PEERS(pointer) cooperative_groups::this_cluster().map_shared_rank(pointer, RANK ^ 1)
#define MULTICAST(to, from, bytes, barrier, mask)                                             \
  RUN("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster " \
      "[%0], [%1], %2, [%3], %4;",                                                            \
      "r"(Shared(to)), "l"(from), "r"(bytes), "r"(Shared(barrier)), "h"(short{mask}))

KERNEL(blocks_swap_their_tiles, 6, 64) {
  __shared__ int tile[64], count;
  tile[TID] = x[blockIdx.x * 64 + TID];
  if (TID == 0) count = 0;
  cooperative_groups::this_cluster().sync();
  EXPECT(PEERS(tile)[63 - TID] == (blockIdx.x ^ 1) * 64 + 63 - TID);
  atomicAdd(PEERS(&count), 1);
  cooperative_groups::this_cluster().sync();
  EXPECT(count == 64);
}

KERNEL(a_block_may_not_have_started, 2, 32) {  // race
  __shared__ int tile[32];
  PEERS(tile)[TID] = TID;  // race
  CLUSTER_SYNC();
}

KERNEL(a_block_may_have_exited, 2, 32) {
  __shared__ int tile[32];
  tile[TID] = TID;
  CLUSTER_SYNC();
  if (RANK == 0) y[TID] = PEERS(tile)[TID];  // race
}  // race

KERNEL(a_block_barrier_does_not_order_a_peer, 2, 32) {
  __shared__ int tile[32];
  CLUSTER_SYNC();
  if (RANK == 1) tile[TID] = TID;  // race
  __syncthreads();
  if (RANK == 0) y[TID] = PEERS(tile)[TID];  // race
  CLUSTER_SYNC();
}

KERNEL(a_tile_is_reused_while_a_peer_reads_it, 2, 32) {
  __shared__ int tile[32];
  tile[TID] = TID;
  CLUSTER_SYNC();
  if (RANK == 0) y[TID] = PEERS(tile)[TID];  // race
  __syncthreads();
  if (RANK == 1) tile[TID] = -1;  // race
  CLUSTER_SYNC();
}

KERNEL(a_relaxed_arrival_releases_no_write, 2, 32) {
  __shared__ int tile[32];
  tile[TID] = TID;  // race
  RUN("barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  y[blockIdx.x * 32 + TID] = PEERS(tile)[TID];  // race
  CLUSTER_SYNC();
}

KERNEL(a_peers_array_has_bounds, 2, 32) {
  __shared__ int tile[32], next[32];
  tile[TID] = next[TID] = TID;
  CLUSTER_SYNC();
  y[blockIdx.x * 32 + TID] = PEERS(tile)[TID + 1] + PEERS(next)[TID];  // out_of_bounds
  CLUSTER_SYNC();
}

KERNEL(threads_that_exit_count_as_arrived, 2, 64) {
  if (TID >= 40) return;
  CLUSTER_SYNC();
  EXPECT(true);
}

KERNEL(a_wait_has_no_arrival, 2, 32) {
  RUN("barrier.cluster.wait;");  // deadlock
}

KERNEL(cluster_scope_reaches_the_cluster, 2, 32) {
  RUN("red.relaxed.cluster.global.add.u32 [%0], 1;", "l"(y));
  CLUSTER_SYNC();
  EXPECT(y[0] == 64);
}

KERNEL(cluster_scope_reaches_no_further, 4, 32) {
  RUN("red.relaxed.cluster.global.add.u32 [%0], 1;", "l"(y));  // race
}

KERNEL(a_peers_address_needs_the_cluster_form, 2, 1) {
  __shared__ int value;
  CLUSTER_SYNC();
  RUN("st.shared::cta.b32 [%0], 1;", "r"(InBlock(&value, RANK ^ 1)));  // launch_error
}

// Each block sends its half of a tile to both.
#define SHARE_TILES(readers)                                    \
  __shared__ __align__(16) int tile[64];                        \
  __shared__ long full, empty;                                  \
  if (TID == 0) {                                               \
    SET_UP(&full, 1);                                           \
    SET_UP(&empty, readers);                                    \
  }                                                             \
  RUN("fence.mbarrier_init.release.cluster;");                  \
  RUN("barrier.cluster.arrive.relaxed; barrier.cluster.wait;"); \
  for (int round = 0; round < x[4]; ++round)
#define REFILL()                                                            \
  if (TID == 0) {                                                           \
    WAIT(&empty, round % 2 ^ 1);                                            \
    EXPECT_BYTES(&full, sizeof tile);                                       \
    MULTICAST(tile + 32 * RANK, x + 64 * round + 32 * RANK, 128, &full, 3); \
  }                                                                         \
  WAIT(&full, round % 2)

KERNEL(both_blocks_free_a_multicast_tile, 4, 64) {
  SHARE_TILES(2) {
    REFILL();
    EXPECT(tile[TID] == 64 * round + TID);
    __syncthreads();
    if (TID < 2) ARRIVE_IN(TID, &empty);
  }
  if (TID == 0) WAIT(&empty, 1);
}

KERNEL(a_multicast_does_not_wait_for_the_peers_readers, 2, 64) {
  SHARE_TILES(1) {
    REFILL();  // race
    y[blockIdx.x * 64 + TID] += tile[TID];
    __syncthreads();
    if (TID == 0) ARRIVE(&empty);
  }
}

KERNEL(the_last_arrival_may_find_its_block_gone, 2, 64) {
  SHARE_TILES(2) {
    REFILL();
    __syncthreads();
    if (TID < 2) ARRIVE_IN(TID, &empty);  // race
  }
}  // race

KERNEL(an_asynchronous_store_is_read_too_early, 2, 1) {
  __shared__ int value;
  __shared__ long barrier;
  SET_UP(&barrier, 1);
  CLUSTER_SYNC();
  EXPECT_BYTES(&barrier, 4);
  const unsigned to = InBlock(&value, RANK ^ 1), at = InBlock(&barrier, RANK ^ 1);
#define STORE() \
  RUN("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], 1, [%1];", "r"(to), "r"(at))
  STORE();  // race
  CLUSTER_SYNC();
  y[RANK] = *static_cast<volatile int*>(&value);  // race
}
