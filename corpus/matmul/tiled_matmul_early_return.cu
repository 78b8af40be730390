constexpr int TILE = 16;

__global__ void tiled_matmul(const float* a, const float* b, float* c, int m, int n, int k) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  if (row >= m || col >= n) return;
  float sum = 0;
  for (int start = 0; start < k; start += TILE) {
    a_tile[ty][tx] = row < m && start + tx < k ? a[row * k + start + tx] : 0;
    b_tile[ty][tx] = col < n && start + ty < k ? b[(start + ty) * n + col] : 0;
    __syncthreads();
    for (int i = 0; i < TILE; ++i) sum += a_tile[ty][i] * b_tile[i][tx];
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
  tiled_matmul<<<grid, dim3(TILE, TILE)>>>(a, b, c, m, n, k);
}
