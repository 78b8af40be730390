constexpr int WARPS = 2, THREADS = 32 * WARPS;

__global__ void block_scan(const int* x, int* y, int n) {
  __shared__ int totals[WARPS];
  size_t row = size_t(blockIdx.x) * n;
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, carry = 0;
  for (int start = 0; start < n; start += THREADS) {
    int c = start + threadIdx.x;
    int sum = c < n ? x[row + c] : 0;
    for (int step = 1; step < 32; step *= 2) {
      int before = __shfl_up_sync(~0u, sum, step);
      if (lane >= step) sum += before;
    }
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
    for (int other = 0; other < WARPS; ++other) {
      if (other == warp && c < n) y[row + c] = carry + sum;
      carry += totals[other];
    }
    __syncthreads();
  }
}

// kwitness: run
//   in  x: i32[M, N] range(-1000, 1000)
//   out y: i32[M, N] = cumsum(x, -1)
//   N <= 1000000
//   call run(x, y, M, N)
void run(const int* x, int* y, int m, int n) { block_scan<<<m, THREADS>>>(x, y, n); }
