// Each block sums a share of x, and the block that finishes last adds up the shares.
constexpr int THREADS = 32, MOST_BLOCKS = 16;

__device__ float shares[MOST_BLOCKS];
__device__ unsigned finished = 0;

__global__ void last_block_sum(const float* x, float* y, size_t n) {
  float sum = 0;
  for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) sum += x[i];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x != 0) return;

  shares[blockIdx.x] = sum;
  __threadfence();
  if (atomicAdd(&finished, 1) != gridDim.x - 1) return;
  __threadfence();
  float total = 0;
  for (int block = 0; block < gridDim.x; ++block) total += shares[block];
  *y = total;
  finished = 0;
}

// kwitness: run
//   in  x: f32[N]
//   out y: f32[] = sum(x)
//   call run(x, y, N)
void run(const float* x, float* y, size_t n) {
  size_t blocks = (n + THREADS - 1) / THREADS;
  last_block_sum<<<blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS, THREADS>>>(x, y, n);
}
