// Launchers that double a vector on several streams. $LAUNCHER picks one, and $WAITS says whether
// it makes the wait that it needs. `// <- name` marks the line that the finding must point at.
#include <cstdlib>
#include <cstring>

#define LAUNCHER(name)                               \
  static void name(const float* x, float* y, int n); \
  static Choice choose_##name(#name, name);          \
  static void name(const float* x, float* y, int n)

static void (*chosen)(const float*, float*, int);
static const bool waits = getenv("WAITS") != nullptr;

struct Choice {
  Choice(const char* name, decltype(chosen) launcher) {
    if (strcmp(name, getenv("LAUNCHER")) == 0) chosen = launcher;
  }
};

// kwitness: chosen
//   in  x: f32[N] range(1, 8)
//   out y: f32[N] = 2 * x
//   N <= 500

__global__ void scale(const float* x, float* y, int n, float by, int step = 1) {
  for (int i = threadIdx.x * step; i < n; i += blockDim.x * step) y[i] = by * x[i];
}

__global__ void add(const float* x, float* y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) atomicAdd(y + i, x[i]);
}

__global__ void add_by_swapping(const float* x, float* y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    int seen = __float_as_int(y[i]), assumed;
    do {
      assumed = seen;
      seen = atomicCAS((int*)y + i, assumed, __float_as_int(__int_as_float(assumed) + x[i]));
    } while (seen != assumed);
  }
}

__global__ void produce(const float* x, float* middle, int n, int* flag) {
  for (int i = 0; i < n; ++i) middle[i] = x[i];
  __threadfence();
  atomicExch(flag, 1);
}

__global__ void consume(const float* middle, float* y, int n, volatile int* flag) {
  while (*flag == 0) continue;
  for (int i = 0; i < n; ++i) y[i] = 2 * middle[i];
}

// What a launcher keeps from call to call. The first two streams wait for the default one.
struct Kept {
  Kept() {
    cudaStreamCreate(&a);
    cudaStreamCreate(&b);
    cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaMalloc(&middle, 1000 * sizeof(float));
    cudaMallocHost(&pinned, 1000 * sizeof(float));
  }

  cudaStream_t a, b, apart;
  cudaEvent_t event;
  float *middle, *pinned;
};

static Kept& kept() {
  static Kept once;
  return once;
}

#define KEPT const auto [a, b, apart, event, middle, pinned] = kept()

static void order(cudaStream_t first, cudaStream_t second) {
  cudaEventRecord(kept().event, first);
  cudaStreamWaitEvent(second, kept().event);
}

// Those that need a wait.

LAUNCHER(reads_another_stream_s_result) {
  KEPT;
  scale<<<1, 32, 0, a>>>(x, middle, n, 1);
  if (waits) order(a, b);
  scale<<<1, 32, 0, b>>>(middle, y, n, 2);  // <- reads_another_stream_s_result
}

LAUNCHER(records_too_early) {
  KEPT;
  cudaEventRecord(event, a);
  scale<<<1, 32, 0, a>>>(x, middle, n, 1);
  if (waits) cudaEventRecord(event, a);
  cudaStreamWaitEvent(b, event);
  cudaMemcpyAsync(y, middle, n * 4, cudaMemcpyDeviceToDevice, b);  // <- records_too_early
  scale<<<1, 32, 0, b>>>(y, y, n, 2);
}

LAUNCHER(clears_on_the_default_stream) {
  KEPT;
  cudaMemset(y, 0, n * 4);
  add<<<2, 32, 0, waits ? a : apart>>>(x, y, n);  // <- clears_on_the_default_stream
}

LAUNCHER(overwrites_what_is_still_read) {
  KEPT;
  scale<<<1, 32>>>(x, middle, n, 1);
  scale<<<1, 32, 0, a>>>(middle, y, n, 2);
  scale<<<1, 32, 0, b>>>(middle, middle + 500, n, 2);
  if (waits) cudaStreamSynchronize(a);
  cudaMemsetAsync(middle, 0, n * 4, b);  // <- overwrites_what_is_still_read
}

LAUNCHER(shares_scratch_between_halves) {
  KEPT;
  const int half = n / 2;
  float* second = waits ? middle + half : middle;
  scale<<<1, 32, 0, a>>>(x, middle, half, 1);
  scale<<<1, 32, 0, a>>>(middle, y, half, 2);
  scale<<<1, 32, 0, b>>>(x + half, second, n - half, 1);  // <- shares_scratch_between_halves
  scale<<<1, 32, 0, b>>>(second, y + half, n - half, 2);
}

LAUNCHER(frees_on_another_stream) {
  KEPT;
  float* pooled;
  cudaMallocAsync(&pooled, n * 4, a);
  scale<<<1, 32, 0, a>>>(x, pooled, n, 1);
  scale<<<1, 32, 0, a>>>(pooled, y, n, 2);
  cudaFreeAsync(pooled, waits ? a : b);  // <- frees_on_another_stream
}

LAUNCHER(reads_a_download) {
  KEPT;
  float values[500];
  cudaMemcpyAsync(pinned, x, n * 4, cudaMemcpyDeviceToHost, a);
  cudaStreamSynchronize(waits ? a : b);
  for (int i = 0; i < n; ++i) values[i] = pinned[i];  // <- reads_a_download
  cudaMemcpy(middle, values, n * 4, cudaMemcpyHostToDevice);
  scale<<<1, 32>>>(middle, y, n, 2);
}

LAUNCHER(reuses_an_upload_s_source) {
  KEPT;
  float values[500];
  cudaMemcpy(values, x, n * 4, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i) {
    *pinned = values[i];
    cudaMemcpyAsync(y + i, pinned, 4, cudaMemcpyHostToDevice, a);  // <- reuses_an_upload_s_source
    cudaEventRecord(event, a);
    while (waits && cudaEventQuery(event) != cudaSuccess) continue;
  }
  scale<<<1, 32, 0, a>>>(y, y, n, 2);
}

// Those that need none.

LAUNCHER(interleaves_its_elements) {
  KEPT;
  scale<<<1, 32, 0, a>>>(x, y, n, 2, 2);
  scale<<<1, 32, 0, apart>>>(x + 1, y + 1, n - 1, 2, 2);
}

LAUNCHER(adds_on_both) {
  KEPT;
  cudaMemset(y, 0, n * 4);
  add<<<1, 32, 0, a>>>(x, y, n);
  add_by_swapping<<<1, 32, 0, b>>>(x, y, n);
}

LAUNCHER(copies_the_same_on_both) {
  KEPT;
  const int half = n / 2;
  cudaMemcpyAsync(middle, x, n * 4, cudaMemcpyDeviceToDevice, a);
  scale<<<1, 32, 0, a>>>(middle, y, half, 2);
  cudaMemcpyAsync(middle, x, n * 4, cudaMemcpyDeviceToDevice, b);
  scale<<<1, 32, 0, b>>>(middle + half, y + half, n - half, 2);
}

LAUNCHER(orders_through_a_third) {
  KEPT;
  scale<<<1, 32, 0, apart>>>(x, middle, n, 1);
  order(apart, a);
  order(0, b);
  scale<<<1, 32, 0, b>>>(middle, y, n, 2);
}

LAUNCHER(downloads_to_pageable_memory) {
  KEPT;
  float values[500];
  scale<<<1, 32, 0, a>>>(x, middle, n, 2);
  cudaMemcpyAsync(values, middle, n * 4, cudaMemcpyDeviceToHost, a);
  cudaMemcpy(middle, values, n * 4, cudaMemcpyHostToDevice);
  scale<<<1, 32, 0, apart>>>(middle, y, n, 1);
}

LAUNCHER(works_beside_a_download) {
  KEPT;
  cudaMemcpyAsync(pinned, x, n * 4, cudaMemcpyDeviceToHost, a);
  pinned[n] = 2;
  cudaMemcpyAsync(middle, pinned, n * 4, cudaMemcpyHostToDevice, a);
  scale<<<1, 32, 0, a>>>(middle, y, n, pinned[n]);
}

LAUNCHER(doubles_in_a_callback) {
  KEPT;
  static int count;
  count = n;
  const auto twice = [](void* values) {
    for (int i = 0; i < count; ++i) static_cast<float*>(values)[i] *= 2;
  };
  cudaMemcpyAsync(pinned, x, n * 4, cudaMemcpyDeviceToHost, a);
  cudaLaunchHostFunc(a, twice, pinned);
  scale<<<1, 32, 0, a>>>(pinned, y, n, 1);
}

// Keeping track of so much must not look like a hang.
LAUNCHER(makes_thousands_of_streams_and_downloads) {
  KEPT;
  static bool is_first = true;
  for (int step = 0; is_first && step < 20000; ++step) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMemsetAsync(middle, 0, 4, stream);
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
  }
  for (int step = 0; n == 500 && step < 20000; ++step) {
    cudaMemcpyAsync(pinned, x, 4, cudaMemcpyDeviceToHost, a);
  }
  is_first = false;
  scale<<<1, 32>>>(x, y, n, 2);
}

LAUNCHER(waits_for_a_flag) {
  KEPT;
  int* flag = (int*)middle + 500;
  cudaMemset(flag, 0, 4);
  produce<<<1, 1, 0, a>>>(x, middle, n, flag);
  consume<<<1, 1, 0, b>>>(middle, y, n, flag);
}
