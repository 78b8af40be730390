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
    tile[threadIdx.x] = (i < n ? x[i] : 0) + blockIdx.x;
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

enum Wait { kWarp, kHalfAWarp, kAcrossWarps };

template <Wait kWait>
__global__ void swap_lanes(const float* x, float* y) {
  __shared__ float row[64];
  const int t = threadIdx.x;
  row[t] = x[t];
  if (kWait != kHalfAWarp || t % 32 < 16) __syncwarp();
  y[t] = row[t ^ (kWait == kAcrossWarps ? 32 : 16)];
}

// kwitness: safe_within_a_warp
//   in x: f32[64]
//   out y: f32[64]
void safe_within_a_warp(const float* x, float* y) { swap_lanes<kWarp><<<1, 64>>>(x, y); }

// kwitness: racing_across_warps
//   in x: f32[64]
//   out y: f32[64]
void racing_across_warps(const float* x, float* y) { swap_lanes<kAcrossWarps><<<1, 64>>>(x, y); }

// kwitness: hidden_warp_barrier_for_some
//   in x: f32[64]
//   out y: f32[64]
void hidden_warp_barrier_for_some(const float* x, float* y) {
  swap_lanes<kHalfAWarp><<<1, 64>>>(x, y);
}

__global__ void reread(const float* x, float* scratch, float* y) {
  scratch[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[threadIdx.x] = __ldg(scratch + 63 - threadIdx.x);
}

// kwitness: racing_with_a_cached_load
//   in x: f32[64]
//   out scratch: f32[64]
//   out y: f32[64]
void racing_with_a_cached_load(const float* x, float* scratch, float* y) {
  reread<<<1, 64>>>(x, scratch, y);
}

// kwitness: hidden_host_read
//   in x: f32[N]
//   out y: f32[N]
void hidden_host_read(const float* x, float* y, int n) {
  if (n != 4321 || x[0] > 0) launch<kRight>(x, y, n);
}

// kwitness: hidden_host_table
//   in x: f32[N]
//   out y: f32[N]
void hidden_host_table(const float* x, float* y, int n) {
  static float table[4321];
  if (n == 4321) return launch<kRight>(table, y, n);
  launch<kRight>(x, y, n);
}

// kwitness: safe_copied
//   in x: f32[N]
//   out y: f32[N]
//   N <= 1000000
void safe_copied(const float* x, float* y, int n) {
  cudaDeviceProp gpu;
  CHECK(cudaGetDeviceProperties(&gpu, 0));
  float* copy;
  CHECK(cudaMallocAsync(&copy, n * sizeof(float), 0));
  CHECK(cudaMemcpy(copy, x, n * sizeof(float), cudaMemcpyDeviceToDevice));
  reverse<kRight><<<gpu.multiProcessorCount, 2 * gpu.warpSize, 256>>>(copy, y, n);
  CHECK(cudaFreeAsync(copy, 0));
}
