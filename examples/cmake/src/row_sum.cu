#include "warp_sum.cuh"

// One warp for each row.
__global__ void row_sum_kernel(const float* x, float* y, int m, int n) {
  const size_t row = blockIdx.x * ROWS_PER_BLOCK + threadIdx.y;
  if (row >= m) return;
  float sum = 0;
  for (int column = threadIdx.x; column < n; column += 32) sum += x[row * n + column];
  sum = warp_sum(sum);
  if (threadIdx.x == 0) y[row] = sum;
}

// kwitness: row_sum
//   in  x: f32[M, N]
//   out y: f32[M] = sum(x, -1)
//   call row_sum(x, y, M, N)
void row_sum(const float* x, float* y, int m, int n) {
  const int blocks = (m + ROWS_PER_BLOCK - 1) / ROWS_PER_BLOCK;
  row_sum_kernel<<<blocks, dim3(32, ROWS_PER_BLOCK)>>>(x, y, m, n);
}
