// One warp fills two stages through tensor maps, while a warpgroup multiplies from them.
#include <cuda.h>
#include <cuda_fp16.h>

constexpr int BM = 64, BN = 8, BK = 16, STAGES = 2;

__device__ unsigned shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void wait(long* barrier, int parity) {
  for (int done = 0; !done;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(shared(barrier)), "r"(parity)
        : "memory");
  }
}

__device__ void load(__half* tile, const CUtensorMap* map, int column, int row, long* barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%2, %3}], [%4];" ::"r"(shared(tile)),
      "l"(map), "r"(column), "r"(row), "r"(shared(barrier))
      : "memory");
}

// Rows of 32 swizzled bytes, in groups of eight.
__device__ unsigned long describe(const __half* tile) {
  return (shared(tile) & 0x3ffff) >> 4 | 1UL << 16 | 16UL << 32 | 3UL << 62;
}

__global__ void wgmma_matmul(const __grid_constant__ CUtensorMap a,
                             const __grid_constant__ CUtensorMap b, float* c, int m, int n, int k) {
  __shared__ __align__(256) __half a_tiles[STAGES][BM * BK], b_tiles[STAGES][BN * BK];
  __shared__ long full[STAGES], empty[STAGES];
  int t = threadIdx.x, top = blockIdx.y * BM, left = blockIdx.x * BN, steps = (k + BK - 1) / BK;
  if (t < STAGES) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared(&full[t])));
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared(&empty[t])));
    asm volatile("fence.proxy.async;" ::: "memory");
  }
  __syncthreads();

  if (t >= 128) {
    for (int step = 0; t == 128 && step < steps; ++step) {
      int stage = step % STAGES;
      wait(&empty[stage], (step / STAGES + 1) % 2);
      int bytes = (BM + BN) * BK * sizeof(__half);
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared(&full[stage])),
                   "r"(bytes));
      load(a_tiles[stage], &a, step * BK, top, &full[stage]);
      load(b_tiles[stage], &b, step * BK, left, &full[stage]);
    }
    return;
  }

  float d[4] = {};
  for (int step = 0; step < steps; ++step) {
    int stage = step % STAGES;
    wait(&full[stage], step / STAGES % 2);
    asm volatile(
        "wgmma.fence.sync.aligned;"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "l"(describe(a_tiles[stage])), "l"(describe(b_tiles[stage]))
        : "memory");
    int done = step - 1;
    if (t == 0 && done >= 0) {
      asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared(&empty[done % STAGES])));
    }
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  for (int i = 0; i < 4; ++i) {
    asm volatile("" : "+f"(d[i])::"memory");
    int row = top + t / 32 * 16 + t % 32 / 4 + i / 2 * 8, col = left + t % 4 * 2 + i % 2;
    if (row < m && col < n) c[row * n + col] = d[i];
  }
}

CUtensorMap map_of(const __half* matrix, int rows, int k, int box_rows) {
  CUtensorMap map;
  cuuint64_t sizes[] = {cuuint64_t(k), cuuint64_t(rows)}, stride = k * sizeof(__half);
  cuuint32_t box[] = {BK, cuuint32_t(box_rows)}, steps[] = {1, 1};
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, const_cast<__half*>(matrix),
                         sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                         CU_TENSOR_MAP_SWIZZLE_32B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

// kwitness: run
//   in  a: f16[M, K]
//   in  b: f16[N, K]
//   out c: f32[M, N] = a @ b.T
//   K % 8 == 0 and M <= 16384 and N <= 16384 and K <= 16384
//   call run(a, b, c, M, N, K)
void run(const __half* a, const __half* b, float* c, int m, int n, int k) {
  dim3 grid((n + BN - 1) / BN, (m + BM - 1) / BM);
  wgmma_matmul<<<grid, 160>>>(map_of(a, m, k, BM), map_of(b, n, k, BN), c, m, n, k);
}
