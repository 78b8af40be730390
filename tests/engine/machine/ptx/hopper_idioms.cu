// Hopper as the toolkit's own headers spell it.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>

#include "hopper.cuh"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

#define PAIRED(name) \
  extern "C" __global__ void __cluster_dims__(2, 1, 1) name(const int*, int*, int*)

__device__ void SetUp(Barrier& barrier, int count) {
  if (TID == 0) {
    init(&barrier, count);
    ptx::fence_proxy_async(ptx::space_shared);
  }
  __syncthreads();
}

KERNEL(a_tile_is_fetched_changed_and_sent_back, 2, 64) {
  __shared__ __align__(16) int tile[64];
  __shared__ Barrier barrier;
  SetUp(barrier, 64);
  for (int trip = 0; trip < 3; ++trip) {
    const int first = (blockIdx.x * 3 + trip) * 64;
    if (TID == 0)
      cuda::memcpy_async(tile, x + first, cuda::aligned_size_t<16>(sizeof tile), barrier);
    barrier.arrive_and_wait();
    tile[TID] += 5;
    ptx::fence_proxy_async(ptx::space_shared);
    __syncthreads();
    if (TID == 0) {
      ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, y + first, tile, sizeof tile);
      ptx::cp_async_bulk_commit_group();
      ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    }
  }
}
AFTER(a_tile_is_fetched_changed_and_sent_back) { EXPECT(y[0] == 5 && y[383] == 388); }

KERNEL(an_elected_thread_feeds_a_ring_of_barriers, 1, 96) {
  __shared__ __align__(16) int tiles[2][64];
  __shared__ Barrier full[2], empty[2];
  for (int stage = 0; stage < 2; ++stage) {
    SetUp(full[stage], 1);
    SetUp(empty[stage], 2);
  }
  int sum = 0;
  for (int trip = 0; trip < x[5]; ++trip) {
    const int stage = trip % 2;
    if (TID < 64) {
      full[stage].wait_parity(trip / 2 % 2);
      sum += tiles[stage][63 - TID];
      __syncwarp();
      if (TID % 32 == 7) static_cast<void>(empty[stage].arrive());
      continue;
    }
    cg::invoke_one(cg::tiled_partition<32>(cg::this_thread_block()), [&] {
      if (trip >= 2) empty[stage].wait_parity((trip / 2 + 1) % 2);
      cuda::device::memcpy_async_tx(tiles[stage], x + trip * 64, cuda::aligned_size_t<16>(256),
                                    full[stage]);
      static_cast<void>(cuda::device::barrier_arrive_tx(full[stage], 1, 256));
    });
  }
  if (TID < 64) EXPECT(sum == 640 + 5 * (63 - TID));
}

KERNEL(a_pipeline_has_producers_and_consumers, 1, 64) {
  __shared__ __align__(16) int tiles[2][32];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, 32);
  for (int trip = 0; trip < x[5]; ++trip) {
    if (TID < 32) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&tiles[trip % 2][TID], &x[trip * 32 + TID], sizeof(int), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      EXPECT(tiles[trip % 2][63 - TID] == trip * 32 + 63 - TID);
      pipeline.consumer_release();
    }
  }
}

PAIRED(a_cluster_barrier_is_split_round_other_work);
KERNEL(a_cluster_barrier_is_split_round_other_work, 4, 64) {
  __shared__ int bins[4];
  cg::cluster_group cluster = cg::this_cluster();
  if (TID < 4) bins[TID] = 0;
  auto token = cluster.barrier_arrive();
  const int value = x[blockIdx.x * 64 + TID];
  cluster.barrier_wait(cuda::std::move(token));
  atomicAdd(cluster.map_shared_rank(&bins[value % 4], value / 4 % 2), 1);
  cluster.sync();
  if (TID < 4) EXPECT(bins[TID] == 16);
}

PAIRED(blocks_push_their_tiles_and_wait_for_the_receipt);
KERNEL(blocks_push_their_tiles_and_wait_for_the_receipt, 2, 32) {
  __shared__ __align__(16) int own[32], others[32];
  __shared__ uint64_t filled;
  cg::cluster_group cluster = cg::this_cluster();
  const int peer = cluster.block_rank() ^ 1;
  own[TID] = x[blockIdx.x * 32 + TID];
  if (TID == 0) {
    ptx::mbarrier_init(&filled, 1);
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cluster, ptx::space_shared, &filled,
                                   sizeof own);
  }
  ptx::fence_proxy_async();
  cluster.sync();
  if (TID == 0) {
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_shared,
                       cluster.map_shared_rank(&others[0], peer), own, sizeof own,
                       cluster.map_shared_rank(&filled, peer));
  }
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, &filled, 0, 1000))
    continue;
  EXPECT(others[TID] == peer * 32 + TID);
  cluster.sync();
}

KERNEL(a_barrier_that_backs_off_lacks_an_arrival, 1, 64) {
  __shared__ Barrier barrier;
  if (TID == 0) init(&barrier, 65);  // deadlock
  __syncthreads();
  barrier.arrive_and_wait();  // deadlock
}

KERNEL(a_wait_that_counts_its_trips_and_then_traps_lacks_bytes, 1, 1) {
  __shared__ __align__(16) int tile[8];
  __shared__ uint64_t barrier;
  SET_UP(&barrier, 1);
  EXPECT_BYTES(&barrier, 32);    // deadlock
  FETCH(tile, x, 16, &barrier);  // deadlock
  const long start = clock64();
  while (!ptx::mbarrier_try_wait_parity(&barrier, 0)) {  // deadlock
    if (clock64() - start > 20'000'000'000) __trap();
  }
}

KERNEL(a_wait_may_give_up, 1, 1) {
  __shared__ uint64_t barrier;
  SET_UP(&barrier, 1);
  int trips = 0;
  while (trips < x[300] && !ptx::mbarrier_try_wait_parity(&barrier, 0)) ++trips;
  EXPECT(trips == 300);
}
