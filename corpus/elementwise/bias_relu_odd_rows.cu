__global__ void bias_relu(const float* x, const float* bias, float* y, int n) {
  x += size_t(blockIdx.x) * n;
  y += size_t(blockIdx.x) * n;
  int quads = n / 4;
  for (int q = threadIdx.x; q < quads; q += blockDim.x) {
    float4 v = reinterpret_cast<const float4*>(x)[q];
    float4 b = reinterpret_cast<const float4*>(bias)[q];
    reinterpret_cast<float4*>(y)[q] = {fmaxf(v.x + b.x, 0), fmaxf(v.y + b.y, 0),
                                       fmaxf(v.z + b.z, 0), fmaxf(v.w + b.w, 0)};
  }
  for (int c = 4 * quads + threadIdx.x; c < n; c += blockDim.x) y[c] = fmaxf(x[c] + bias[c], 0);
}

// kwitness: run
//   in  x: f32[M, N]
//   in  bias: f32[N]
//   out y: f32[M, N] = relu(x + bias)
//   call run(x, bias, y, M, N)
void run(const float* x, const float* bias, float* y, int m, int n) {
  bias_relu<<<m, 64>>>(x, bias, y, n);
}
