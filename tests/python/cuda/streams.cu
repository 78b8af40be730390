// Launchers that work on several streams, or share memory with the device.
#include "choice.cuh"

// kwitness: chosen
//   in  x: f32[N] range(1, 8)
//   out y: f32[N] = 2 * x
//   N <= 500
//   call chosen(x, y, N, 0)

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

__global__ void put(float* place, float value) { *place = value; }

__global__ void count_up(float* place) { atomicAdd(place, 1); }

__global__ void put_and_tell(float* place, volatile float* flag) {
  *place = 2;
  __threadfence_system();
  *flag = 1;
}

__constant__ float constant_factor;
__managed__ float managed_factor;

__global__ void scale_by_constant(const float* x, float* y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = constant_factor * x[i];
}

static float* managed() {
  static float* once = nullptr;
  if (once == nullptr) cudaMallocManaged(&once, 1000 * sizeof(float));
  return once;
}

// Those that need a wait.

LAUNCHER(reads_another_stream_s_result) {
  KEPT;
  scale<<<1, 32, 0, a>>>(x, middle, n, 1);
  if (right) order(a, b);
  scale<<<1, 32, 0, b>>>(middle, y, n, 2);  // <- reads_another_stream_s_result
}

LAUNCHER(records_too_early) {
  KEPT;
  cudaEventRecord(event, a);
  scale<<<1, 32, 0, a>>>(x, middle, n, 1);
  if (right) cudaEventRecord(event, a);
  cudaStreamWaitEvent(b, event);
  cudaMemcpyAsync(y, middle, n * 4, cudaMemcpyDeviceToDevice, b);  // <- records_too_early
  scale<<<1, 32, 0, b>>>(y, y, n, 2);
}

LAUNCHER(clears_on_the_default_stream) {
  KEPT;
  cudaMemset(y, 0, n * 4);
  add<<<2, 32, 0, right ? a : apart>>>(x, y, n);  // <- clears_on_the_default_stream
}

LAUNCHER(overwrites_what_is_still_read) {
  KEPT;
  scale<<<1, 32>>>(x, middle, n, 1);
  scale<<<1, 32, 0, a>>>(middle, y, n, 2);
  scale<<<1, 32, 0, b>>>(middle, middle + 500, n, 2);
  if (right) cudaStreamSynchronize(a);
  cudaMemsetAsync(middle, 0, n * 4, b);  // <- overwrites_what_is_still_read
}

LAUNCHER(shares_scratch_between_halves) {
  KEPT;
  const int half = n / 2;
  float* second = right ? middle + half : middle;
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
  cudaFreeAsync(pooled, right ? a : b);  // <- frees_on_another_stream
}

LAUNCHER(reads_a_download) {
  KEPT;
  float values[500];
  cudaMemcpyAsync(pinned, x, n * 4, cudaMemcpyDeviceToHost, a);
  cudaStreamSynchronize(right ? a : b);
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
    while (right && cudaEventQuery(event) != cudaSuccess) continue;
  }
  scale<<<1, 32, 0, a>>>(y, y, n, 2);
}

LAUNCHER(uploads_pageable_memory) {
  KEPT;
  float values[500];
  cudaMemcpy(values, x, n * 4, cudaMemcpyDeviceToHost);
  cudaMemcpy(middle, values, n * 4, cudaMemcpyHostToDevice);
  scale<<<1, 32, 0, right ? a : apart>>>(middle, y, n, 2);  // <- uploads_pageable_memory
}

LAUNCHER(replaces_a_constant) {
  KEPT;
  const float factors[] = {2, 0};
  cudaMemcpyToSymbol(constant_factor, factors, 4);
  scale_by_constant<<<1, 32, 0, a>>>(x, y, n);
  if (right) order(a, b);
  const cudaMemcpyKind up = cudaMemcpyHostToDevice;
  cudaMemcpyToSymbolAsync(constant_factor, factors + 1, 4, 0, up, b);  // <- replaces_a_constant
}

LAUNCHER(leaves_the_per_thread_stream) {
  KEPT;
  scale<<<1, 32, 0, right ? cudaStreamLegacy : cudaStreamPerThread>>>(x, middle, n, 1);
  scale<<<1, 32, 0, a>>>(middle, y, n, 2);  // <- leaves_the_per_thread_stream
}

LAUNCHER(allocates_on_another_stream) {
  KEPT;
  float* pooled;
  cudaMallocAsync(&pooled, n * 4, b);
  if (right) order(b, a);
  scale<<<1, 32, 0, a>>>(x, pooled, n, 1);  // <- allocates_on_another_stream
  scale<<<1, 32, 0, a>>>(pooled, y, n, 2);
  cudaFreeAsync(pooled, a);
}

LAUNCHER(frees_pool_memory_at_once) {
  KEPT;
  float* pooled;
  cudaMallocAsync(&pooled, n * 4, a);
  scale<<<1, 32, 0, a>>>(x, pooled, n, 1);
  scale<<<1, 32, 0, a>>>(pooled, y, n, 2);
  if (right) cudaStreamSynchronize(a);
  cudaFree(pooled);  // <- frees_pool_memory_at_once
}

LAUNCHER(reads_a_managed_sum) {
  float* sum = managed();
  *sum = 0;
  count_up<<<1, 2>>>(sum);
  if (right) cudaStreamSynchronize(0);
  scale<<<1, 32>>>(x, y, n, *sum);  // <- reads_a_managed_sum
}

LAUNCHER(reads_a_managed_variable) {
  put<<<1, 1>>>(&managed_factor, 2);
  if (right) cudaDeviceSynchronize();
  const float by = managed_factor;  // <- reads_a_managed_variable
  scale<<<1, 32>>>(x, y, n, by);
}

LAUNCHER(reads_mapped_memory) {
  KEPT;
  put<<<1, 1, 0, a>>>(pinned, 2);
  cudaEventRecord(event, right ? a : b);
  cudaEventSynchronize(event);
  scale<<<1, 32>>>(x, y, n, *pinned);  // <- reads_mapped_memory
}

LAUNCHER(refills_managed_memory) {
  float* values = managed();
  cudaMemcpy(values, x, n * 4, cudaMemcpyDefault);
  scale<<<1, 32>>>(values, y, n, 2);  // <- refills_managed_memory
  values[right ? n : 0] = 0;
}

// The first read opens the buffer, so the second shows only as a wrong number.
LAUNCHER(reads_beside_and_then_too_early) {
  float* values = managed();
  values[1] = 1;
  put<<<1, 1>>>(values, 2);
  const float one = *(volatile float*)(values + 1);
  if (right) cudaDeviceSynchronize();
  const float two = *(volatile float*)values;
  scale<<<1, 32>>>(x, y, n, one * two);
}

LAUNCHER(uses_a_destroyed_stream) {
  cudaStream_t own;
  cudaStreamCreate(&own);
  if (!right) cudaStreamDestroy(own);
  scale<<<1, 32, 0, own>>>(x, y, n, 2);  // <- uses_a_destroyed_stream
  if (right) cudaStreamDestroy(own);
}

LAUNCHER(passes_host_memory) {
  KEPT;
  float values[500];
  cudaMemcpy(right ? pinned : values, x, n * 4, cudaMemcpyDeviceToHost);
  scale<<<1, 32>>>(right ? pinned : values, y, n, 2);
}

// Those that need none.

LAUNCHER(polls_a_mapped_flag) {
  KEPT;
  volatile float* flag = pinned + 1;
  *flag = 0;
  put_and_tell<<<1, 1, 0, a>>>(pinned, flag);
  for (long trips = 0; *flag == 0 && trips < 1L << 32; ++trips) continue;
  scale<<<1, 32, 0, a>>>(x, y, n, *(volatile float*)pinned);
}

LAUNCHER(sets_a_flag_after_the_launch) {
  KEPT;
  volatile int* flag = (int*)pinned;
  *flag = 0;
  consume<<<1, 1, 0, a>>>(x, y, n, flag);
  *flag = 1;
}

LAUNCHER(fills_managed_memory_ahead) {
  float values[500];
  float* staged = managed();
  cudaMemcpy(values, x, n * 4, cudaMemcpyDeviceToHost);
  for (int first = 0; first < n; first += 100) {
    const int count = n - first < 100 ? n - first : 100;
    memcpy(staged + first, values + first, count * 4);
    scale<<<1, 32>>>(staged + first, staged + first, count, 2);
  }
  cudaMemcpyAsync(y, staged, n * 4, cudaMemcpyDefault);
}

LAUNCHER(works_beside_registered_memory) {
  static float values[501];
  cudaHostRegister(values, sizeof values, 0);
  cudaMemcpyAsync(values, x, n * 4, cudaMemcpyDeviceToHost);
  values[n] = 2;
  scale<<<1, 32>>>(values, y, n, values[n]);
  cudaDeviceSynchronize();
  cudaHostUnregister(values);
}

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
  cudaMemcpyAsync(middle, values, n * 4, cudaMemcpyHostToDevice, apart);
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
