// Kernels whose verdict rests on how a GPU really computes. Each launcher is named for its verdict.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T, T kFunction(T, T)>
__global__ void map(const T* a, const T* b, T* y, long n) {
  const long i = blockIdx.x * 64L + threadIdx.x;
  if (i < n) y[i] = kFunction(a[i], b[i]);
}

template <typename T, T kFunction(T, T)>
void launch(const T* a, const T* b, T* y, long n) {
  map<T, kFunction><<<(n + 63) / 64, 64>>>(a, b, y, n);
}

// nvcc leaves this difference to ptxas, which fuses it.
__device__ float leg(float a, float b) {
  const float high = fmaxf(a, b), low = fminf(a, b);
  return sqrtf(high * high - low * low);
}

__device__ float rounded_leg(float a, float b) {
  const float high = fmaxf(a, b), low = fminf(a, b);
  return sqrtf(__fmul_rn(high, high) - __fmul_rn(low, low));
}

// kwitness: bad_leg
//   in  a: f32[N] range(0, 100)
//   in  b: f32[N] range(0, 100)
//   out y: f32[N] = sqrt(abs(a * a - b * b))
void bad_leg(const float* a, const float* b, float* y, long n) { launch<float, leg>(a, b, y, n); }

// kwitness: good_leg
//   in  a: f32[N] range(0, 100)
//   in  b: f32[N] range(0, 100)
//   out y: f32[N] = sqrt(abs(a * a - b * b))
void good_leg(const float* a, const float* b, float* y, long n) {
  launch<float, rounded_leg>(a, b, y, n);
}

// Kahan's log1p needs a logarithm whose error is relative near 1.
__device__ float fast_log1p(float x, float /*unused*/) {
  const float u = 1 + x;
  return u == 1 ? x : __logf(u) * x / (u - 1);
}

// kwitness: bad_log1p
//   in  x: f32[N] range(0, 1)
//   out y: f32[N] = log1p(x)
void bad_log1p(const float* x, float* y, long n) { launch<float, fast_log1p>(x, x, y, n); }

__device__ float swiglu(float x, float gate) { return __fdividef(x, 1 + __expf(-x)) * gate; }

// kwitness: good_swiglu
//   in  x: f32[N] range(-50, 50)
//   in  gate: f32[N] range(-50, 50)
//   out y: f32[N] = silu(x) * gate
void good_swiglu(const float* x, const float* gate, float* y, long n) {
  launch<float, swiglu>(x, gate, y, n);
}

// The instruction truncates, which a cast may not.
__device__ __half half_tanh(__half x, __half /*unused*/) {
  unsigned short bits = __half_as_ushort(x);
  asm("tanh.approx.f16 %0, %0;" : "+h"(bits));
  return __ushort_as_half(bits);
}

// kwitness: good_half_tanh
//   in  x: f16[N]
//   out y: f16[N] = tanh(x)
void good_half_tanh(const __half* x, __half* y, long n) { launch<__half, half_tanh>(x, x, y, n); }

__device__ __nv_bfloat16 polynomial(__nv_bfloat16 a, __nv_bfloat16 b) { return a * a - a * b + b; }

// kwitness: good_polynomial
//   in  a: bf16[N] range(-100, 100)
//   in  b: bf16[N] range(-100, 100)
//   out y: bf16[N] = a * a - a * b + b
void good_polynomial(const __nv_bfloat16* a, const __nv_bfloat16* b, __nv_bfloat16* y, long n) {
  launch<__nv_bfloat16, polynomial>(a, b, y, n);
}
