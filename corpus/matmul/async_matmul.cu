// Two buffers: cp.async fills one while the block multiplies from the other.
#include <cuda_pipeline_primitives.h>

constexpr int TILE = 8;

__device__ void fetch(float* to, const float* from, int at, bool inside) {
  if (inside) {
    __pipeline_memcpy_async(to, from + at, sizeof(float));
  } else {
    *to = 0;
  }
}

__global__ void async_matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tile[2][TILE][TILE], b_tile[2][TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  auto begin = [&](int step) {
    int start = step * TILE;
    fetch(&a_tile[step % 2][ty][tx], a, row * k + start + tx, row < m && start + tx < k);
    fetch(&b_tile[step % 2][ty][tx], b, (start + ty) * n + col, col < n && start + ty < k);
    __pipeline_commit();
  };

  int steps = (k + TILE - 1) / TILE;
  float sum = 0;
  begin(0);
  for (int step = 0; step < steps; ++step) {
    if (step + 1 < steps) {
      begin(step + 1);
    } else {
      __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    __syncthreads();
    for (int i = 0; i < TILE; ++i) sum += a_tile[step % 2][ty][i] * b_tile[step % 2][i][tx];
    __syncthreads();
  }
  if (row < m && col < n) c[row * n + col] = sum;
}

// kwitness: run
//   in  a: f32[M, K]
//   in  b: f32[K, N]
//   out c: f32[M, N] = a @ b
//   M <= 16384 and N <= 16384 and K <= 16384
//   call run(a, b, c, M, N, K)
void run(const float* a, const float* b, float* c, int m, int n, int k) {
  dim3 grid((n + TILE - 1) / TILE, (m + TILE - 1) / TILE);
  async_matmul<<<grid, dim3(TILE, TILE)>>>(a, b, c, m, n, k);
}
