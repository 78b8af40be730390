#include <cub/block/block_reduce.cuh>

constexpr int THREADS = 64;
using BlockReduce = cub::BlockReduce<float, THREADS>;

__global__ void cub_layernorm(const float* x, const float* w, const float* b, float* y, int n) {
  __shared__ BlockReduce::TempStorage storage;
  __shared__ float mean, scale;
  x += size_t(blockIdx.x) * n;
  y += size_t(blockIdx.x) * n;

  float sum = 0;
  for (int c = threadIdx.x; c < n; c += THREADS) sum += x[c];
  sum = BlockReduce(storage).Sum(sum);
  if (threadIdx.x == 0) mean = sum / n;
  __syncthreads();

  float squares = 0;
  for (int c = threadIdx.x; c < n; c += THREADS) squares += (x[c] - mean) * (x[c] - mean);
  squares = BlockReduce(storage).Sum(squares);
  if (threadIdx.x == 0) scale = rsqrtf(squares / n + 1e-5f);
  __syncthreads();

  for (int c = threadIdx.x; c < n; c += THREADS) y[c] = (x[c] - mean) * scale * w[c] + b[c];
}

// kwitness: run
//   in  x: f32[M, N]
//   in  w: f32[N]
//   in  b: f32[N]
//   out y: f32[M, N] = layer_norm(x, [N], w, b, 1e-5)
//   call run(x, w, b, y, M, N)
void run(const float* x, const float* w, const float* b, float* y, int m, int n) {
  cub_layernorm<<<m, THREADS>>>(x, w, b, y, n);
}
