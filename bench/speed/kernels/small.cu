__global__ void saxpy(float a, const float* x, const float* b, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + b[i];
}

// kwitness: run
//   in  a: float
//   in  x: f32[N]
//   in  b: f32[N]
//   out y: f32[N] = a * x + b
//   N <= 256
void run(float a, const float* x, const float* b, float* y, int n) {
  saxpy<<<(n + 127) / 128, 128>>>(a, x, b, y, n);
}
