#include <cmath>

__global__ void largest(const float* x, float* y, int m, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m) return;
  y[row] = -INFINITY;
  for (int c = 0; c < n; ++c) {
    if (x[row * n + c] > y[row]) y[row] = x[row * n + c];
  }
}

// kwitness: run
//   in  x: f32[M, N]
//   out y: f32[M] = amax(x, -1)
//   call run(x, y, M, N)
void run(const float* x, float* y, int m, int n) { largest<<<(m + 63) / 64, 64>>>(x, y, m, n); }
