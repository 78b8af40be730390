// One launcher for each thing that a real GPU must show, and correct ones that need a real GPU.
#include <cublas_v2.h>

__global__ void copy(const float* x, float* y, int n, long shift) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i + shift] = x[i];
}

// kwitness: copies_through_scratch
//   in x: f32[N]
//   out y: f32[N] = x
//   call copies_through_scratch(x, y, N)
void copies_through_scratch(const float* x, float* y, int n) {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  float* scratch;
  cudaMalloc(&scratch, n * sizeof(float));
  copy<<<n / 64 + 1, 64, 0, stream>>>(x, scratch, n, 0);
  cudaMemcpyAsync(y, scratch, n * sizeof(float), cudaMemcpyDeviceToDevice, stream);
  cudaFree(scratch);
  cudaStreamDestroy(stream);
}

// kwitness: overruns_scratch
//   in x: f32[N]
//   out y: f32[N] = x
//   call overruns_scratch(x, y, N)
void overruns_scratch(const float* x, float* y, int n) {
  float* scratch;
  cudaMalloc(&scratch, n * sizeof(float));
  copy<<<n / 64 + 1, 64>>>(x, scratch, n + 1, 0);
  copy<<<n / 64 + 1, 64>>>(scratch, y, n, 0);
  cudaFree(scratch);
}

// kwitness: writes_far_away
//   in x: f32[N]
//   out y: f32[N] = x
//   N <= 2
//   call writes_far_away(x, y, N)
void writes_far_away(const float* x, float* y, int n) { copy<<<1, 64>>>(x, y, n, 1L << 42); }

// kwitness: has_too_many_threads
//   in x: f32[N]
//   out y: f32[N] = x
//   call has_too_many_threads(x, y, N)
void has_too_many_threads(const float* x, float* y, int n) { copy<<<1, n>>>(x, y, n, 0); }

// kwitness: needs_many_sms
//   in x: f32[N]
//   out y: f32[N] = x
//   N <= 1024
//   call needs_many_sms(x, y, N)
void needs_many_sms(const float* x, float* y, int n) {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  copy<<<device.multiProcessorCount, 64>>>(x, y, n, 0);
}

// It gives up after half a minute, in case nothing stops it.
__global__ void wait_for(const volatile float* x) {
  for (const long start = clock64(); *x != 3 && clock64() - start < 60'000'000'000;) {
  }
}

// kwitness: waits_in_vain
//   in x: f32[1] range(1, 1)
//   out y: f32[1] = x
//   call waits_in_vain(x, y)
void waits_in_vain(const float* x, float* y) {
  wait_for<<<1, 1>>>(x);
  copy<<<1, 1>>>(x, y, 1, 0);
}

__global__ void reverse_unordered(const float* x, float* y) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x];
  y[threadIdx.x] = x[threadIdx.x] + 0 * fminf(fabsf(tile[63 - threadIdx.x]), 1);
}

// kwitness: races_unseen
//   in x: f32[64]
//   out y: f32[64] = x
//   call races_unseen(x, y)
void races_unseen(const float* x, float* y) { reverse_unordered<<<1, 64>>>(x, y); }

// kwitness: calls_cublas
//   in a: f32[M, K]
//   in b: f32[K, N]
//   out c: f32[M, N] = a @ b
//   call calls_cublas(a, b, c, M, N, K)
void calls_cublas(const float* a, const float* b, float* c, int m, int n, int k) {
  static cublasHandle_t handle;
  if (!handle) cublasCreate(&handle);
  const float one = 1, zero = 0;
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &zero, c, n);
}
