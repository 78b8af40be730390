// Named as those in launchers.py are.
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                       \
  do {                                                    \
    if (cudaError_t error = (call)) {                     \
      fprintf(stderr, "%s\n", cudaGetErrorString(error)); \
      exit(1);                                            \
    }                                                     \
  } while (0)

static int cdiv(int a, int b) { return (a + b - 1) / b; }

enum Form { kRight, kNoSecondBarrier, kBarrierForSome, kShortStep };

// Reverses each tile of 64 elements.
template <Form kForm>
__global__ void reverse(const float* x, float* y, int n) {
  extern __shared__ float tile[];
  const int step = 64 * (kForm == kShortStep && gridDim.x == 7 ? 6 : gridDim.x);
  for (int start = 64 * blockIdx.x; start < n; start += step) {
    const int i = start + threadIdx.x;
    tile[threadIdx.x] = i < n ? x[i] + blockIdx.x : 0;
    if (kForm != kBarrierForSome || threadIdx.x < 32) __syncthreads();
    if (i < n) y[i] = tile[63 - threadIdx.x];
    if (kForm != kNoSecondBarrier) __syncthreads();
  }
}

template <Form kForm>
void launch(const float* x, float* y, int n, int floats = 64) {
  int sms;
  CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  reverse<kForm><<<min(cdiv(n, 64), sms), 64, floats * sizeof(float)>>>(x, y, n);
  CHECK(cudaGetLastError());
}

// kwitness: safe_tiles
//   in x: f32[N]
//   out y: f32[N]
//   N <= 1000000
void safe_tiles(const float* x, float* y, int n) { launch<kRight>(x, y, n); }

// kwitness: racing_with_the_next_trip
//   in x: f32[N]
//   out y: f32[N]
void racing_with_the_next_trip(const float* x, float* y, int n) {
  launch<kNoSecondBarrier>(x, y, n);
}

// kwitness: racing_blocks
//   in x: f32[N]
//   out y: f32[N]
void racing_blocks(const float* x, float* y, int n) { launch<kShortStep>(x, y, n); }

// kwitness: hidden_barrier_for_some
//   in x: f32[N]
//   out y: f32[N]
void hidden_barrier_for_some(const float* x, float* y, int n) { launch<kBarrierForSome>(x, y, n); }

// kwitness: outside_shared_memory
//   in x: f32[N]
//   out y: f32[N]
void outside_shared_memory(const float* x, float* y, int n) {
  launch<kRight>(x, y, n, n % 977 == 431 ? 63 : 64);
}

// kwitness: outside_an_allocation
//   in x: f32[N]
//   out y: f32[N]
void outside_an_allocation(const float* x, float* y, int n) {
  float* scratch;
  CHECK(cudaMalloc(&scratch, (n - (n == 1234)) * sizeof(float)));
  launch<kRight>(x, scratch, n);
  launch<kRight>(scratch, y, n);
  CHECK(cudaFree(scratch));
}
