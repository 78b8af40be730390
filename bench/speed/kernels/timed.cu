// Textbook kernels whose launchers print how long they took.
#include <cmath>

#include "timer.cuh"

constexpr int TILE = 16, THREADS = 128;

// A tree in shared memory. Every thread gets the result.
template <typename Combine>
__device__ float reduce(float value, Combine combine) {
  __shared__ float partial[THREADS];
  partial[threadIdx.x] = value;
  __syncthreads();
  for (int step = THREADS / 2; step > 0; step /= 2) {
    if (threadIdx.x < step) {
      partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + step]);
    }
    __syncthreads();
  }
  value = partial[0];
  __syncthreads();
  return value;
}

__global__ void sum_rows(const float* x, float* y, int n) {
  float sum = 0;
  for (int c = threadIdx.x; c < n; c += THREADS) sum += x[blockIdx.x * n + c];
  sum = reduce(sum, [](float a, float b) { return a + b; });
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

__global__ void softmax_rows(const float* x, float* y, int n) {
  x += blockIdx.x * n, y += blockIdx.x * n;
  float top = -INFINITY, sum = 0;
  for (int c = threadIdx.x; c < n; c += THREADS) top = fmaxf(top, x[c]);
  top = reduce(top, [](float a, float b) { return fmaxf(a, b); });
  for (int c = threadIdx.x; c < n; c += THREADS) sum += expf(x[c] - top);
  sum = reduce(sum, [](float a, float b) { return a + b; });
  for (int c = threadIdx.x; c < n; c += THREADS) y[c] = expf(x[c] - top) / sum;
}

__global__ void multiply_tiles(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  float sum = 0;
  for (int first = 0; first < n; first += TILE) {
    a_tile[threadIdx.y][threadIdx.x] = a[row * n + first + threadIdx.x];
    b_tile[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

// kwitness: reduction
//   in  x: f32[256, 1024] range(-1, 1)
//   out y: f32[256] = sum(x, -1)
void reduction(const float* x, float* y) {
  Timer timer{"reduction"};
  sum_rows<<<256, THREADS>>>(x, y, 1024);
}

// kwitness: softmax
//   in  x: f32[256, 1024] range(-1, 1)
//   out y: f32[256, 1024] = softmax(x, -1)
void softmax(const float* x, float* y) {
  Timer timer{"softmax"};
  softmax_rows<<<256, THREADS>>>(x, y, 1024);
}

// kwitness: matmul
//   in  a: f32[256, 256] range(-1, 1)
//   in  b: f32[256, 256] range(-1, 1)
//   out c: f32[256, 256] = a @ b
void matmul(const float* a, const float* b, float* c) {
  Timer timer{"matmul"};
  multiply_tiles<<<dim3(256 / TILE, 256 / TILE), dim3(TILE, TILE)>>>(a, b, c, 256);
}
