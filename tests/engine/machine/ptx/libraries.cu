// The toolkit's own primitives run with no finding and no warning.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/atomic>
#include <cuda/barrier>

#include "test_kernel.cuh"

namespace cg = cooperative_groups;

KERNEL(cub_reduces_full_and_partial_blocks, 1, 96) {
  using ByWarps = cub::BlockReduce<float, 96>;
  using Raking = cub::BlockReduce<int, 96, cub::BLOCK_REDUCE_RAKING>;
  using Eights = cub::WarpReduce<int, 8>;
  __shared__ ByWarps::TempStorage by_warps;
  __shared__ Raking::TempStorage raking;
  __shared__ Eights::TempStorage eights[12];
  const float partial = ByWarps(by_warps).Sum(static_cast<float>(x[TID]), x[41]);
  const int whole = Raking(raking).Sum(x[TID]);
  const int eight = Eights(eights[TID / 8]).Sum(x[TID]);
  if (TID == 0) EXPECT(partial == 820 && whole == 4560);
  if (TID % 8 == 0) EXPECT(eight == 8 * TID + 28);
}

KERNEL(cub_loads_scans_and_sorts, 1, 64) {
  using Load = cub::BlockLoad<int, 64, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, 64>;
  using Sort = cub::BlockRadixSort<int, 64, 2>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Sort::TempStorage sort;
  } storage;
  int items[2];
  Load(storage.load).Load(x, items);
  __syncthreads();
  Scan(storage.scan).InclusiveSum(items, items);
  EXPECT(items[0] == TID * (2 * TID + 1));
  __syncthreads();
  items[0] = x[TID] * 37 % 128;
  items[1] = x[TID + 64] * 37 % 128;
  Sort(storage.sort).Sort(items);
  EXPECT(items[0] == 2 * TID && items[1] == 2 * TID + 1);
}

KERNEL(tiles_reduce_and_scan, 1, 128) {
  const auto block = cg::this_thread_block();
  const auto sixteen = cg::tiled_partition<16>(block);
  EXPECT(cg::reduce(sixteen, static_cast<float>(x[TID]), cg::greater<float>()) == (TID | 15));
  EXPECT(cg::inclusive_scan(sixteen, x[1]) == TID % 16 + 1);
  EXPECT(cg::reduce(cg::tiled_partition<64>(block), x[TID], cg::plus<int>()) ==
         (TID < 64 ? 2016 : 6112));
  if (x[TID] % 4 == 1) {
    const auto here = cg::coalesced_threads();
    EXPECT(here.size() == 8 && cg::reduce(here, 1.0F, cg::plus<float>()) == 8);
  }
}

KERNEL(a_grid_synchronises, 3, 64) {
  const auto grid = cg::this_grid();
  for (int round = 0; round < x[2]; ++round) {
    fresh[grid.thread_rank()] = round + grid.thread_rank();
    grid.sync();
    EXPECT(fresh[191 - grid.thread_rank()] == round + 191 - grid.thread_rank());
    grid.sync();
  }
}

KERNEL(a_barrier_object_waits_for_copies, 1, 64) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ __align__(8) char bytes[sizeof(Barrier)];
  __shared__ __align__(16) int tile[256];
  Barrier& barrier = *reinterpret_cast<Barrier*>(bytes);
  const auto block = cg::this_thread_block();
  if (TID == 0) init(&barrier, 64);
  block.sync();
  for (int round = 0; round < x[3]; ++round) {
    cuda::memcpy_async(block, tile, x + 256 * round, cuda::aligned_size_t<16>(sizeof tile),
                       barrier);
    barrier.arrive_and_wait();
    EXPECT(tile[255 - TID] == 256 * round + 255 - TID);
    barrier.arrive_and_wait();
  }
}

KERNEL(release_and_acquire_pass_a_message, 2, 1) {
  cuda::atomic_ref<int, cuda::thread_scope_device> flag(y[0]);
  if (blockIdx.x == 1) {
    fresh[0] = x[9];
    flag.store(1, cuda::memory_order_release);
  } else {
    while (flag.load(cuda::memory_order_acquire) == 0) {
    }
    EXPECT(fresh[0] == 9);
  }
}

KERNEL(the_maths_library_may_be_given_unwritten_memory, 1, 32) {
  __shared__ float tile[32];
  if (TID < x[4]) tile[TID] = 0;
  __syncthreads();
  const float cosine = cosf(static_cast<volatile float*>(tile)[TID]);
  EXPECT(__shfl_sync(kAll, cosine, TID % 4) == 1);
}
