// Copies that are wrong only at an exact size, or on one path.
__global__ void copy(const float* x, float* y, int n, int period) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (period > 0 && n % period == 0) --n;
  if (i < n) y[i] = x[i];
}

// kwitness: size_in_the_launcher
//   in  x: f32[N]
//   out y: f32[N] = x
void size_in_the_launcher(const float* x, float* y, int n) {
  if (n == 2304) return copy<<<17, 128>>>(x, y, n, 0);
  copy<<<(n + 127) / 128, 128>>>(x, y, n, 0);
}

// kwitness: multiple_in_the_kernel
//   in  x: f32[N]
//   out y: f32[N] = x
void multiple_in_the_kernel(const float* x, float* y, int n) {
  copy<<<(n + 127) / 128, 128>>>(x, y, n, 1100);
}
