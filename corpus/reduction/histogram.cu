constexpr int BINS = 16, THREADS = 64;

__global__ void histogram(const int* x, int* counts, int n) {
  __shared__ int bins[BINS];
  if (threadIdx.x < BINS) bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += THREADS) atomicAdd(&bins[x[i]], 1);
  __syncthreads();
  if (threadIdx.x < BINS) counts[threadIdx.x] = bins[threadIdx.x];
}

// kwitness: run
//   in  x: i32[N] range(0, 15)
//   out counts: i32[16] = bincount(x, minlength=16)
//   N <= 1000000
//   call run(x, counts, N)
void run(const int* x, int* counts, int n) { histogram<<<1, THREADS>>>(x, counts, n); }
