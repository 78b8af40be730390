// The same softmax as softmax.py, a row for each thread.
__global__ void kernel(const float* x, float* y, int n) {
  x += threadIdx.x * n;
  y += threadIdx.x * n;
  float largest = -INFINITY, total = 0;
  for (int i = 0; i < n; ++i) largest = fmaxf(largest, x[i]);
  for (int i = 0; i < n; ++i) total += y[i] = expf(x[i] - largest);
  for (int i = 0; i < n; ++i) y[i] /= total;
}

// kwitness: run
//   in x: f32[M, N]
//   out y: f32[M, N] = softmax(x, -1)
//   M <= 4
//   N <= 64
//   call run(x, y, M, N)
void run(const float* x, float* y, int m, int n) { kernel<<<1, m>>>(x, y, n); }
