// Launchers whose references are function templates. Each is right unless $BUG says otherwise,
// so that one compilation serves for all the tests.
#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

int chosen_bug() { return getenv("BUG") ? atoi(getenv("BUG")) : 0; }

__device__ float warp_sum(float x) {
  for (int step = 16; step > 0; step /= 2) x += __shfl_xor_sync(~0u, x, step);
  return x;
}

__device__ float warp_max(float x) {
  for (int step = 16; step > 0; step /= 2) x = fmaxf(x, __shfl_xor_sync(~0u, x, step));
  return x;
}

// For each row: its softmax, its running sum, its dot product with w plus a bias, and its norm.
template <class T>
__global__ void rows_kernel(const T* x, const T* w, const T* bias, T* soft, T* scan, T* dot,
                            T* norm, int n, int bug) {
  const size_t first = size_t(blockIdx.x) * n;
  float top = bug == 1 ? -1e4f : -INFINITY, products = 0, total = 0;
  for (int i = threadIdx.x; i < n; i += 32) {
    top = fmaxf(top, x[first + i]);
    products += float(x[first + i]) * float(w[i]);
    if (bug == 2) products = __half2float(__float2half(products));
    total += float(x[first + i]);
  }
  top = warp_max(top);
  const float mean = warp_sum(total) / n;
  float powers = 0, squares = 0, carry = 0;
  for (int i = threadIdx.x; i < n; i += 32) {
    const float value = x[first + i];
    powers += exp2f((value - top) * 1.44269504f);
    squares += bug == 3 ? value * value - mean * mean : (value - mean) * (value - mean);
  }
  powers = warp_sum(powers);
  squares = warp_sum(squares);
  products = warp_sum(products);
  for (int start = 0; start < n; start += 32) {
    const int i = start + threadIdx.x;
    const float value = i < n ? float(x[first + i]) : 0.f;
    float prefix = value;
    for (int step = 1; step < 32; step *= 2) {
      const float before = __shfl_up_sync(~0u, prefix, step);
      if (threadIdx.x >= step) prefix += before;
    }
    if (i < n) {
      soft[first + i] = __expf(value - top) * (1 / powers);
      scan[first + i] = carry + prefix;
      norm[first + i] = (value - mean) * rsqrtf(squares / n + 1e-5f);
    }
    carry = __shfl_sync(~0u, prefix, 31) + (bug == 4 ? 0 : carry);
  }
  if (threadIdx.x == 0) dot[blockIdx.x] = products + (bias ? float(bias[blockIdx.x]) : 0.f);
}

template <class Real>
void rows_reference(const Real* x, const Real* w, const Real* bias, Real* soft, Real* scan,
                    Real* dot, Real* norm, int m, int n) {
  for (int row = 0; row < m; ++row, x += n, soft += n, scan += n, norm += n) {
    Real top = -std::numeric_limits<Real>::infinity(), powers = 0, running = 0.0f, squares = 0.0;
    for (int i = 0; i < n; ++i) top = std::max(top, x[i]);
    for (int i = 0; i < n; ++i) powers += std::exp(x[i] - top);
    for (int i = 0; i < n; ++i) soft[i] = expf(x[i] - top) / powers;
    for (int i = 0; i < n; ++i) scan[i] = running = running + x[i];
    for (int i = 0; i < n; ++i) dot[row] += x[i] * w[i];
    if (bias) dot[row] += bias[row];
    const Real mean = std::accumulate(x, x + n, Real(0)) / n;
    for (int i = 0; i < n; ++i) squares += (x[i] - mean) * (x[i] - mean);
    for (int i = 0; i < n; ++i) norm[i] = (x[i] - mean) / sqrt(squares / n + 1e-5f);
  }
}

// kwitness: rows
//   in x: T[M, N] range(-30000, 30000)
//   in w: T[N] range(-1, 1)
//   in bias: T[M] optional
//   out soft: T[M, N]
//   out scan: T[M, N]
//   out dot: T[M]
//   out norm: T[M, N]
//   T in f32 f16
//   ref rows_reference
//   call rows(x, w, bias, soft, scan, dot, norm, M, N)
template <class T>
void rows(const T* x, const T* w, const T* bias, T* soft, T* scan, T* dot, T* norm, int m, int n) {
  rows_kernel<<<m, 32>>>(x, w, bias, soft, scan, dot, norm, n, chosen_bug());
}

template <class T>
__host__ __device__ T gelu(T x) {
  return T(0.5) * x * (1.0f + tanhf(0.7978845608028654f * (x + 0.044715f * x * x * x)));
}

// Every function that a reference may call, on one number each.
constexpr int kFunctions = 42;
template <class T>
__host__ __device__ void apply_all(T x, T y, T scale, T* out) {
  const T size = fabsf(x) + 0.5f, unit = y / 5;
  const T all[kFunctions] = {-x,
                             sqrtf(size),
                             rsqrtf(size),
                             expf(x),
                             exp2f(x),
                             expm1f(x),
                             logf(size),
                             log2f(size),
                             log1pf(size),
                             log10f(size),
                             erff(x),
                             erfcf(x),
                             sinf(x),
                             cosf(x),
                             tanf(unit),
                             asinf(unit),
                             acosf(unit),
                             atanf(x),
                             sinhf(x),
                             coshf(x),
                             floorf(x),
                             ceilf(x),
                             truncf(x),
                             rintf(x),
                             roundf(x),
                             fmaxf(x, y),
                             fminf(x, 1.f),
                             powf(size, y),
                             powf(x, 3.f),
                             hypotf(x, y),
                             hypotf(x * NAN, INFINITY),
                             fmodf(x, size),
                             fmodf(x, INFINITY),
                             copysignf(size, y + 8),
                             fmaf(x, y, 2.f),
                             gelu(x),
                             x > y ? x : 0,
                             x <= 1 ? T(1) : y,
                             isnan(x) || isinf(y) || x != x ? 1 : 2,
                             max(x, y) - min(x, y),
                             x * (1 - scale),
                             T(int(y))};
  for (int i = 0; i < kFunctions; ++i) out[i] = all[i];
}

__global__ void each_kernel(const float* x, const int* index, float* y, int8_t* q, int* signs,
                            float scale, int bug) {
  const float value = x[blockIdx.x];
  apply_all(value, x[index[blockIdx.x]], scale, y + blockIdx.x * kFunctions);
  q[blockIdx.x] = bug == 1 ? rintf(value) : roundf(value);
  if (bug == 2 ? value <= 0 : value < 0) atomicAdd(signs, 1);
}

template <class Real>
void each_reference(const Real* x, const int* index, Real* y, Real* q, int* signs, Real scale,
                    int n) {
  std::vector<Real> row(kFunctions);
  for (int i = 0; i < n; ++i) {
    apply_all<Real>(x[i], x[index[i]], scale, row.data());
    std::memcpy(y + i * kFunctions, row.data(), kFunctions * sizeof(Real));
    q[i] = std::clamp<Real>(std::round(x[i]), -128, 127);
    if (x[i] < 0) ++*signs;
  }
}

// kwitness: each
//   in x: f32[N] range(-4, 4)
//   in index: i32[N] range(0, N - 1)
//   in scale: float range(0, 1)
//   out y: f32[N, 42]
//   out q: i8[N]
//   inout signs: i32[1] range(0, 9)
//   ref each_reference
//   call each(x, index, y, q, signs, scale, N)
void each(const float* x, const int* index, float* y, int8_t* q, int* signs, float scale, int n) {
  each_kernel<<<n, 1>>>(x, index, y, q, signs, scale, chosen_bug());
}
