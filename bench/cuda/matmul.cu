#include <cstdio>
#include <ctime>

constexpr int TILE = 16;

__global__ void matmul(const float* a, const float* b, float* c, int n) {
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

// kwitness: run
//   in  a: f32[256, 256] range(-1, 1)
//   in  b: f32[256, 256] range(-1, 1)
//   out c: f32[256, 256] = a @ b
void run(const float* a, const float* b, float* c) {
  const clock_t start = clock();
  matmul<<<dim3(256 / TILE, 256 / TILE), dim3(TILE, TILE)>>>(a, b, c, 256);
  cudaDeviceSynchronize();
  printf("seconds %f\n", double(clock() - start) / CLOCKS_PER_SEC);
}
