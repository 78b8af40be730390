// One block sums each row. Its last six steps stay within a warp, and need no block barrier.
__global__ void tree_sum(const float* x, float* y, int n) {
  extern __shared__ float sums[];
  int t = threadIdx.x;
  float sum = 0;
  for (int c = t; c < n; c += blockDim.x) sum += x[size_t(blockIdx.x) * n + c];
  sums[t] = sum;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 32; half /= 2) {
    if (t < half) sums[t] += sums[t + half];
    __syncthreads();
  }
  if (t >= 32) return;

  float* warp_sums = sums;
  for (int half = 32; half > 0; half /= 2) {
    if (t < half) warp_sums[t] = warp_sums[t] + warp_sums[t + half];
  }
  if (t == 0) y[blockIdx.x] = warp_sums[0];
}

// kwitness: run
//   in  x: f32[M, N]
//   out y: f32[M] = sum(x, -1)
//   call run(x, y, M, N)
void run(const float* x, float* y, int m, int n) {
  int threads = 64;
  while (threads < n && threads < 1024) threads *= 2;
  tree_sum<<<m, threads, threads * sizeof(float)>>>(x, y, n);
}
