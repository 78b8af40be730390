// Launchers that double a vector, rightly or wrongly. $LAUNCHER picks one, so that all of them
// share one compile. A comment such as `// <- name` marks the line that its finding must point at.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

extern "C" int cublasLtCreate(void** handle);
void defined_elsewhere(int n);

#define LAUNCHER(name)                                      \
  static cudaError_t name(const float* x, float* y, int n); \
  static Choice choose_##name(#name, name);                 \
  static cudaError_t name(const float* x, float* y, int n)

static cudaError_t (*chosen)(const float*, float*, int);

struct Choice {
  Choice(const char* name, decltype(chosen) launcher) {
    if (strcmp(name, getenv("LAUNCHER")) == 0) chosen = launcher;
  }
};

// kwitness: chosen
//   in  x: f32[N]
//   out y: f32[N] = 2 * x
//   N <= 2000

__global__ void scale(const float* x, float* y, int n, float by) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = by * x[i];  // <- kernel_uses_freed
}

__global__ void __launch_bounds__(64) bounded() {}
__global__ void with_shared(float* y) {
  __shared__ volatile float fixed[256];
  fixed[0] = 0;
  y[0] = fixed[0];
}

struct Job {
  const float* x;
  float* y;
  int n;
};
__constant__ float factor;
__device__ Job job;
__managed__ int done;
__global__ void from_symbols() {
  for (int i = 0; i < job.n; ++i) job.y[i] = factor * job.x[i];
  done = job.n;
}

static cudaError_t twice(const float* x, float* y, int n) {
  scale<<<2, 32>>>(x, y, n, 2);
  return cudaGetLastError();
}

static float* allocate(int n) {
  float* buffer;
  cudaMalloc(&buffer, n * sizeof(float));
  return buffer;
}

// Correct ones.

LAUNCHER(through_every_memory) {
  const size_t bytes = n * sizeof(float);
  float *pinned, *managed, *pooled, *plain = new float[n];
  cudaStream_t stream;
  cudaEvent_t event;
  cudaStreamCreate(&stream);
  cudaEventCreate(&event);
  cudaMallocHost(&pinned, bytes);
  cudaMallocManaged(&managed, bytes);
  cudaMallocAsync(&pooled, bytes, stream);
  cudaMemcpyAsync(pinned, x, bytes, cudaMemcpyDeviceToHost, stream);
  scale<<<1, 32, 0, stream>>>(pinned, managed, n, 1);
  cudaEventRecord(event, stream);
  cudaEventSynchronize(event);
  for (int i = 0; i < n; ++i) plain[i] = 2 * managed[i];
  cudaMemcpy(pooled, plain, bytes, cudaMemcpyDefault);
  cudaMemcpy2D(y, 4, pooled, 4, 4, n, cudaMemcpyDeviceToDevice);
  cudaFreeAsync(pooled, stream);
  cudaFreeHost(pinned);
  delete[] plain;
  return cudaFree(managed);
}

LAUNCHER(through_symbols) {
  const float two = 2;
  const Job next = {x, y, n};
  cudaMemcpyToSymbol(factor, &two, sizeof two);
  cudaMemcpyToSymbol(job, &next, sizeof next);
  from_symbols<<<1, 1>>>();
  cudaDeviceSynchronize();
  assert(done == n);
  return cudaSuccess;
}

LAUNCHER(keeps_a_workspace) {
  static float* workspace = allocate(2000);
  twice(x, workspace, n);
  return cudaMemcpy(y, workspace, n * sizeof(float), cudaMemcpyDeviceToDevice);
}

LAUNCHER(keeps_a_slot_for_each_sm) {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  static float* slots = allocate(device.multiProcessorCount);
  cudaMemset(slots, 0, device.multiProcessorCount * sizeof(float));
  int grid, block;
  cudaOccupancyMaxPotentialBlockSize(&grid, &block, scale, 0, 64);
  float by = 2;
  void* arguments[] = {&x, &y, &n, &by};
  return cudaLaunchCooperativeKernel((void*)scale, 1, block, arguments);
}

// 2.5 GiB in 80 cases, which is more than a runner may hold.
LAUNCHER(leaks) {
  allocate(8 << 20);
  return twice(x, y, n);
}

__global__ void unless_all_ones(const int* flag, const float* x, float* y, int n) {
  for (int i = 0; i < n && *flag == -1; ++i) y[i] = 2 * x[i];
}

// 0xFF is also one of the bytes that stand for uninitialised memory.
LAUNCHER(sets_bytes_that_look_unwritten) {
  float* flag = allocate(1);
  cudaMemset(flag, 0xFF, 4);
  unless_all_ones<<<1, 1>>>((int*)flag, x, y, n);
  return cudaFree(flag);
}

LAUNCHER(falls_back_when_it_cannot_opt_in) {
  if (cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20) ==
      cudaSuccess)
    abort();
  if (cudaGetLastError() != cudaErrorInvalidValue) abort();
  return twice(x, y, n);
}

LAUNCHER(opts_in_to_shared_memory) {
  cudaFuncSetAttribute(with_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 226 << 10);
  cudaLaunchConfig_t config = {dim3(1), dim3(1), 226 << 10};
  cudaLaunchKernelEx(&config, with_shared, y);
  printf("said by the launcher\n");
  return twice(x, y, n);
}

// Broken ones.

LAUNCHER(empty_grid) {
  scale<<<n / 2, 32>>>(x, y, n, 2);  // <- empty_grid
  return cudaSuccess;
}

LAUNCHER(block_of_n) {
  scale<<<1, n>>>(x, y, n, 2);  // <- block_of_n
  return cudaSuccess;
}

LAUNCHER(past_launch_bounds) {
  bounded<<<1, dim3(13, 5)>>>();  // <- past_launch_bounds
  return cudaSuccess;
}

LAUNCHER(shared_without_opting_in) {
  with_shared<<<1, 1, (47 << 10) + n - 1>>>(y);  // <- shared_without_opting_in
  return twice(x, y, n);
}

LAUNCHER(opts_in_to_too_much) {
  const auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
  return cudaFuncSetAttribute(with_shared, limit, 227 << 10);  // <- opts_in_to_too_much
}

LAUNCHER(long_second_axis) {
  if (n == 7) bounded<<<dim3(1, 65536), 1>>>();  // <- long_second_axis
  return twice(x, y, n);
}

LAUNCHER(copies_too_much) {
  return cudaMemcpy(y, x, n * sizeof(double), cudaMemcpyDeviceToDevice);  // <- copies_too_much
}

LAUNCHER(clears_the_input) {
  return cudaMemset((void*)x, 0, 4);  // <- clears_the_input
}

LAUNCHER(copies_poison) {
  float* half = allocate(n);
  twice(x, half, n - 1);
  cudaMemcpy(y, half, n * sizeof(float), cudaMemcpyDeviceToDevice);  // <- copies_poison
  return cudaFree(half);
}

LAUNCHER(kernel_uses_freed) {
  float* buffer = allocate(n);
  cudaFree(buffer);
  return twice(x, buffer, n);
}

LAUNCHER(frees_twice) {
  float* buffer = allocate(n);
  cudaFree(buffer);
  return cudaFree(buffer);  // <- frees_twice
}

LAUNCHER(reads_device_memory) {
  printf("%f", x[0]);  // <- reads_device_memory
  return cudaSuccess;
}

LAUNCHER(asserts) {
  assert(n != 1371);  // <- asserts
  return twice(x, y, n);
}

LAUNCHER(exits) {
  if (n > 2) exit(0);  // <- exits
  return twice(x, y, n);
}

LAUNCHER(throws) {
  if (n > 2) throw std::invalid_argument("too long");  // <- throws
  return twice(x, y, n);
}

LAUNCHER(returns_an_error) { return n > 2 ? cudaErrorInvalidValue : twice(x, y, n); }

LAUNCHER(swallows_the_fault) {
  try {
    scale<<<0, 32>>>(x, y, n, 2);  // <- swallows_the_fault
  } catch (...) {
  }
  return twice(x, y, n);
}

LAUNCHER(launches_for_ever) {
  while (true) bounded<<<1, 1>>>();  // <- launches_for_ever
}

// Ones that cannot be judged.

LAUNCHER(calls_cublas) {
  void* handle;
  return cudaError_t(cublasLtCreate(&handle));
}

LAUNCHER(destroys_a_texture) { return cudaDestroyTextureObject(0); }

LAUNCHER(calls_another_file) {
  defined_elsewhere(n);
  return cudaSuccess;
}
