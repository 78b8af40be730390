#include <cuda_fp16.h>

__device__ __half2 midpoint(__half2 a, __half2 b) {
  __half2 half = __float2half2_rn(0.5f);
  return __hfma2(a, half, __hmul2(b, half));
}

__global__ void midpoints(const __half* a, const __half* b, __half* y, size_t n) {
  size_t i = 2 * (size_t(blockIdx.x) * blockDim.x + threadIdx.x);
  if (i + 1 < n) {
    *reinterpret_cast<__half2*>(y + i) = midpoint(*reinterpret_cast<const __half2*>(a + i),
                                                  *reinterpret_cast<const __half2*>(b + i));
  } else if (i < n) {
    y[i] = __low2half(midpoint(__half2half2(a[i]), __half2half2(b[i])));
  }
}

// kwitness: run
//   in  a: f16[N]
//   in  b: f16[N]
//   out y: f16[N] = a / 2 + b / 2
//   call run(a, b, y, N)
void run(const __half* a, const __half* b, __half* y, size_t n) {
  size_t pairs = n / 2;
  midpoints<<<pairs == 0 ? 1 : (pairs + 127) / 128, 128>>>(a, b, y, n);
}
