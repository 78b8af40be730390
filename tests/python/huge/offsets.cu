// Kernels that are right at ordinary sizes. A line that wraps at a huge one ends in `// wraps`.
#include <cstdint>

template <typename Index>
__global__ void rows(const float* x, float* y, int n) {
  Index first = Index(blockIdx.x) * n;  // wraps
  for (int c = threadIdx.x; c < n; c += blockDim.x) y[first + c] = x[first + c];
}

// kwitness: signed_rows
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   call signed_rows(x, y, M, N)
void signed_rows(const float* x, float* y, int m, int n) { rows<int><<<m, 32>>>(x, y, n); }

// kwitness: unsigned_rows
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   call unsigned_rows(x, y, M, N)
void unsigned_rows(const float* x, float* y, int m, int n) { rows<unsigned><<<m, 32>>>(x, y, n); }

// kwitness: unsigned_enough
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   M * N <= 4000000000
//   call unsigned_enough(x, y, M, N)
void unsigned_enough(const float* x, float* y, int m, int n) { unsigned_rows(x, y, m, n); }

// kwitness: wide_rows
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   call wide_rows(x, y, M, N)
void wide_rows(const float* x, float* y, int m, int n) {
  const size_t bytes = sizeof(float) * m * n;
  float* staged;
  cudaMalloc(&staged, bytes);
  cudaMemset(staged, 0, bytes);
  rows<int64_t><<<m, 32>>>(x, staged, n);
  cudaMemcpy(y, staged, bytes, cudaMemcpyDeviceToDevice);
  cudaFree(staged);
}

__global__ void hashing(const float* x, float* y, int64_t count) {
  const int64_t i = blockIdx.x * int64_t{256} + threadIdx.x;
  if (i >= count) return;
  const unsigned slot = (unsigned(i) * 40503u >> 12) % 4;
  const float other = x[slot < count ? slot : 0];
  // What descends from a wrap also passes through shared memory.
  __shared__ volatile unsigned slots[256];
  slots[threadIdx.x] = slot;
  y[i] = isnan(other) || slots[threadIdx.x] > 3 ? other : x[i];
}

// kwitness: hashed
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   call hashed(x, y, M, N)
void hashed(const float* x, float* y, int64_t m, int64_t n) {
  hashing<<<(m * n + 255) / 256, 256>>>(x, y, m * n);
}

// kwitness: negative_grid
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   call negative_grid(x, y, M, N)
void negative_grid(const float* x, float* y, int m, int n) {
  hashing<<<(m * n + 255) / 256, 256>>>(x, y, int64_t{m} * n);
}

// kwitness: negative_size
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   call negative_size(x, y, M, N)
void negative_size(const float* x, float* y, int m, int n) {
  cudaMemset(y, 0, m * n * sizeof(float));
  hashed(x, y, m, n);
}

__global__ void tiles(const float* x, float* y, int n) {
  const int64_t c = blockIdx.x * int64_t{32} + threadIdx.x;
  if (c < n) y[blockIdx.y * int64_t{n} + c] = x[blockIdx.y * int64_t{n} + c];
}

// kwitness: second_axis
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   call second_axis(x, y, M, N)
void second_axis(const float* x, float* y, int m, int n) {
  tiles<<<dim3((n + 31) / 32, m), 32>>>(x, y, n);
}

template <typename Index>
__global__ void grid_stride(const float* x, float* y, int64_t n) {
  for (Index i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) y[i] = x[i];  // wraps
}

// kwitness: late_trip
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   call late_trip(x, y, M * N)
void late_trip(const float* x, float* y, int64_t n) { grid_stride<int><<<8, 256>>>(x, y, n); }

// kwitness: wide_trips
//   in  x: f32[M, N]
//   out y: f32[M, N] = x
//   M <= 100000
//   N <= 100000
//   call wide_trips(x, y, M * N)
void wide_trips(const float* x, float* y, int64_t n) { grid_stride<int64_t><<<8, 256>>>(x, y, n); }
