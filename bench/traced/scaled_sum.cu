// kwitness: run
//   in  x: f32[N]
//   in  w: f32[M]
//   out y: f32[M] = w * sum(x * x)
//   call run(x, w, y, M, N)
__global__ void scaled_sum(const float* x, const float* w, float* y, int n) {
  float total = 0;
#pragma unroll 1
  for (int i = threadIdx.x; i < n; i += 32) {
    const float value = x[i];
    total += w[blockIdx.x] * value * value;
  }
  for (int by = 16; by > 0; by /= 2) total += __shfl_down_sync(~0u, total, by);
  if (threadIdx.x == 0) y[blockIdx.x] = total;
}

void run(const float* x, const float* w, float* y, int m, int n) {
  scaled_sum<<<m, 32>>>(x, w, y, n);
}
