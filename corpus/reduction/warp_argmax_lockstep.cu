#include <limits>

constexpr float START = -std::numeric_limits<float>::infinity();

__global__ void warp_argmax(const float* x, float* top, int* place, int n) {
  __shared__ float values[32];
  __shared__ int columns[32];
  int lane = threadIdx.x, column = n;
  float value = START;
  auto offer = [&](float v, int c) {
    if (v > value || (v == value && c < column)) value = v, column = c;
  };
  for (int c = lane; c < n; c += 32) offer(x[size_t(blockIdx.x) * n + c], c);
  for (int step = 16; step > 0; step /= 2) {
    if (lane >= step && lane < 2 * step) values[lane] = value, columns[lane] = column;
    if (lane < step) offer(values[lane + step], columns[lane + step]);
  }
  if (lane == 0) top[blockIdx.x] = value, place[blockIdx.x] = column;
}

// kwitness: run
//   in  x: f32[M, N] allow(-inf)
//   out top: f32[M] = amax(x, -1)
//   out place: i32[M] = argmax(x, -1)
//   N <= 1000000
//   call run(x, top, place, M, N)
void run(const float* x, float* top, int* place, int m, int n) {
  warp_argmax<<<m, 32>>>(x, top, place, n);
}
