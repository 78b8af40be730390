// One product of 256 x 256 x 256, in tiles of 64 x 64 x 64: with mma, and with tensor maps and
// wgmma.
#include <cuda.h>
#include <cuda_fp16.h>

#include "timer.cuh"

constexpr int N = 256, TILE = 64;

__device__ unsigned shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Both instructions leave a warp's 16 rows in its registers alike.
__device__ void store(const float (&d)[32], float* c) {
  const int t = threadIdx.x;
  for (int i = 0; i < 32; ++i) {
    const int row = blockIdx.y * TILE + t / 32 * 16 + t % 32 / 4 + i / 2 % 2 * 8;
    c[row * N + blockIdx.x * TILE + i / 4 * 8 + t % 4 * 2 + i % 2] = d[i];
  }
}

__global__ void with_mma(const __half* a, const __half* b, float* c) {
  __shared__ __align__(16) __half a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int t = threadIdx.x;
  float d[32] = {};
  for (int first = 0; first < N; first += TILE) {
    for (int row = t / 8, at = t % 8 * 8; row < TILE; row += 16) {
      (int4&)a_tile[row][at] = (const int4&)a[(blockIdx.y * TILE + row) * N + first + at];
      (int4&)b_tile[row][at] = (const int4&)b[(blockIdx.x * TILE + row) * N + first + at];
    }
    __syncthreads();
    for (int k = 0; k < TILE; k += 16) {
      unsigned x[4], y[2];
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                   : "r"(shared(&a_tile[t / 32 * 16 + t % 16][k + t % 32 / 16 * 8])));
      for (int i = 0; i < 32; i += 4) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                     : "=r"(y[0]), "=r"(y[1])
                     : "r"(shared(&b_tile[2 * i + t % 8][k + t % 16 / 8 * 8])));
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
            "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
            : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
      }
    }
    __syncthreads();
  }
  store(d, c);
}

#define EIGHT(i)                                                                              \
  "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), \
      "+f"(d[i + 6]), "+f"(d[i + 7])

__device__ void load(__half* tile, const CUtensorMap* map, int column, int row, long* barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%2, %3}], [%4];" ::"r"(shared(tile)),
      "l"(map), "r"(column), "r"(row), "r"(shared(barrier))
      : "memory");
}

__device__ unsigned long describe(const __half* tile) {
  return (shared(tile) & 0x3ffff) >> 4 | 1UL << 16 | 64UL << 32 | 1UL << 62;
}

__global__ void with_wgmma(const __grid_constant__ CUtensorMap a,
                           const __grid_constant__ CUtensorMap b, float* c) {
  __shared__ __align__(1024) __half a_tile[TILE * TILE], b_tile[TILE * TILE];
  __shared__ long full;
  float d[32] = {};
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared(&full)));
  for (int first = 0; first < N; first += TILE) {
    __syncthreads();
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 16384;" ::"r"(shared(&full)));
      load(a_tile, &a, first, blockIdx.y * TILE, &full);
      load(b_tile, &b, first, blockIdx.x * TILE, &full);
    }
    asm volatile(
        "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }"
        "wgmma.fence.sync.aligned;" ::"r"(shared(&full)),
        "r"(first / TILE % 2)
        : "memory");
    for (int k = 0; k < TILE; k += 16) {
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, "
          "%8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, "
          "%25, %26, %27, %28, %29, %30, %31}, %32, %33, 1, 1, 1, 0, 0;"
          : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)
          : "l"(describe(a_tile + k)), "l"(describe(b_tile + k)));
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)::"memory");
  }
  store(d, c);
}

CUtensorMap map_of(const __half* matrix) {
  CUtensorMap map;
  const cuuint64_t sizes[] = {N, N}, stride = N * sizeof(__half);
  const cuuint32_t box[] = {TILE, TILE}, steps[] = {1, 1};
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, const_cast<__half*>(matrix),
                         sizes, &stride, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                         CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

// kwitness: both
//   in  a: f16[256, 256] range(-1, 1)
//   in  b: f16[256, 256] range(-1, 1)
//   out c: f32[256, 256] = a @ b.T
//   out d: f32[256, 256] = a @ b.T
void both(const __half* a, const __half* b, float* c, float* d) {
  const dim3 grid(N / TILE, N / TILE);
  {
    Timer timer{"mma"};
    with_mma<<<grid, 128>>>(a, b, c);
  }
  Timer timer{"wgmma"};
  with_wgmma<<<grid, 128>>>(map_of(a), map_of(b), d);
}
