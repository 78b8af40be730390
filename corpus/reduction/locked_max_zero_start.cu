// Each block takes the maximum of a band of rows, and merges it into y under a lock.
#include <cmath>

constexpr int BAND = 8;

struct Guard {
  int locked;
  int merged;
};

__global__ void locked_max(const float* x, float* y, Guard* guard, int m, int n) {
  if (threadIdx.x == 0) {
    while (atomicCAS(&guard->locked, 0, 1) != 0) {
    }
    __threadfence();
  }
  __syncthreads();

  int first = blockIdx.x * BAND;
  for (int c = threadIdx.x; c < n; c += blockDim.x) {
    float top = guard->merged ? y[c] : 0;
    for (int r = first; r < min(first + BAND, m); ++r) top = fmaxf(top, x[size_t(r) * n + c]);
    y[c] = top;
  }

  __syncthreads();
  if (threadIdx.x == 0) {
    guard->merged = 1;
    __threadfence();
    atomicExch(&guard->locked, 0);
  }
}

// kwitness: run
//   in  x: f32[M, N]
//   out y: f32[N] = amax(x, 0)
//   M <= 4096
//   call run(x, y, M, N)
void run(const float* x, float* y, int m, int n) {
  Guard* guard;
  cudaMalloc(&guard, sizeof(Guard));
  cudaMemset(guard, 0, sizeof(Guard));
  locked_max<<<(m + BAND - 1) / BAND, 64>>>(x, y, guard, m, n);
  cudaFree(guard);
}
