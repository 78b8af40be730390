// One warp for each 16 x 16 tile of c. Tiles pass through shared memory, so any size will do.
#include <mma.h>

using namespace nvcuda::wmma;
using Accumulator = float;

__global__ void wmma_matmul(const __half* a, const __half* b, float* c, int m, int n, int k) {
  __shared__ __align__(32) __half a_tile[256], b_tile[256];
  __shared__ __align__(32) Accumulator c_tile[256];
  fragment<matrix_a, 16, 16, 16, __half, row_major> a_part;
  fragment<matrix_b, 16, 16, 16, __half, row_major> b_part;
  fragment<accumulator, 16, 16, 16, Accumulator> sum;
  fill_fragment(sum, 0);

  int top = blockIdx.y * 16, left = blockIdx.x * 16;
  for (int start = 0; start < k; start += 16) {
    for (int i = threadIdx.x; i < 256; i += 32) {
      int y = i / 16, x = i % 16;
      a_tile[i] = top + y < m && start + x < k ? a[(top + y) * k + start + x] : __half(0);
      b_tile[i] = start + y < k && left + x < n ? b[(start + y) * n + left + x] : __half(0);
    }
    __syncwarp();
    load_matrix_sync(a_part, a_tile, 16);
    load_matrix_sync(b_part, b_tile, 16);
    mma_sync(sum, a_part, b_part, sum);
    __syncwarp();
  }

  store_matrix_sync(c_tile, sum, 16, mem_row_major);
  __syncwarp();
  for (int i = threadIdx.x; i < 256; i += 32) {
    int row = top + i / 16, col = left + i % 16;
    if (row < m && col < n) c[row * n + col] = c_tile[i];
  }
}

// kwitness: run
//   in  a: f16[M, K]
//   in  b: f16[K, N]
//   out c: f32[M, N] = a @ b
//   M <= 16384 and N <= 16384 and K <= 16384
//   call run(a, b, c, M, N, K)
void run(const __half* a, const __half* b, float* c, int m, int n, int k) {
  wmma_matmul<<<dim3((n + 15) / 16, (m + 15) / 16), 32>>>(a, b, c, m, n, k);
}
