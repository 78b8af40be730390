#include <cmath>

constexpr int WARPS = 4, THREADS = 32 * WARPS;

// Gives every thread the result.
template <typename Combine>
__device__ float reduce(float value, float* scratch, Combine combine) {
  for (int step = 16; step > 0; step /= 2) {
    value = combine(value, __shfl_xor_sync(~0u, value, step));
  }
  if (threadIdx.x % 32 == 0) scratch[threadIdx.x / 32] = value;
  __syncthreads();
  value = scratch[0];
  for (int warp = 1; warp < WARPS; ++warp) value = combine(value, scratch[warp]);
  __syncthreads();
  return value;
}

__global__ void block_softmax(const float* x, float* y, int n) {
  __shared__ float scratch[WARPS];
  size_t row = size_t(blockIdx.x) * n;
  auto at = [&](int c) { return c < n ? x[row + c] : -INFINITY; };

  float sum = 0;
  for (int start = 0; start < n; start += THREADS) sum += expf(at(start + threadIdx.x));
  sum = reduce(sum, scratch, [](float a, float b) { return a + b; });
  for (int c = threadIdx.x; c < n; c += THREADS) y[row + c] = expf(at(c)) / sum;
}

// kwitness: run
//   in  x: f32[M, N]
//   out y: f32[M, N] = softmax(x, -1)
//   call run(x, y, M, N)
void run(const float* x, float* y, int m, int n) { block_softmax<<<m, THREADS>>>(x, y, n); }
