// Keeps the row in shared memory, so that x is read once.
#include <cuda_fp16.h>

__global__ void cached_rmsnorm(const __half* x, const __half* w, __half* y, int n) {
  extern __shared__ float cache[];
  __shared__ float total;
  size_t row = size_t(blockIdx.x) * n;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();

  float squares = 0;
  for (int c = threadIdx.x; c < n; c += blockDim.x) {
    cache[c] = x[row + c];
    squares += cache[c] * cache[c];
  }
  atomicAdd(&total, squares);
  __syncthreads();

  float scale = rsqrtf(total / n + 1e-6f);
  for (int c = threadIdx.x; c < n; c += blockDim.x) y[row + c] = cache[c] * scale * float(w[c]);
}

// kwitness: run
//   in  x: f16[M, N]
//   in  w: f16[N] range(-4, 4)
//   out y: f16[M, N] = x * rsqrt(mean(x * x, -1, keepdim=True) + 1e-6) * w
//   N <= 16000
//   call run(x, w, y, M, N)
void run(const __half* x, const __half* w, __half* y, int m, int n) {
  int bytes = n * sizeof(float);
  cudaFuncSetAttribute(cached_rmsnorm, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  cached_rmsnorm<<<m, 64, bytes>>>(x, w, y, n);
}
