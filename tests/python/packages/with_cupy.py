"""Launchers that run CuPy's kernels on torch's tensors. Each `bad_` one is wrong on the line that names it."""

import cupy
import torch

SUM = r"""
extern "C" __global__ void row_sum(const float* x, float* y, int n) {
  __shared__ float partial[64];
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += 64) sum += x[blockIdx.x * n + i];
  partial[threadIdx.x] = sum;
  for (int half = 32; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) y[blockIdx.x] = partial[0];
}
"""
SUM_TOO_FAR = r"""
extern "C" __global__ void row_sum(const float* x, float* y, int n) {
  __shared__ float partial[64];
  float sum = 0;
  for (int i = threadIdx.x; i <= n; i += 64) sum += x[blockIdx.x * n + i];  // <- bad_cupy
  partial[threadIdx.x] = sum;
  for (int half = 32; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) y[blockIdx.x] = partial[0];
}
"""
KERNELS = {source: cupy.RawKernel(source, "row_sum") for source in (SUM, SUM_TOO_FAR)}


def row_sum(x, source):
    y = cupy.empty(x.shape[0], cupy.float32)
    KERNELS[source]((x.shape[0],), (64,), (cupy.asarray(x), y, cupy.int32(x.shape[1])))
    return torch.as_tensor(y, device="cuda")


# kwitness: good_cupy
#   in x: f32[M, N] contiguous
#   out y: f32[M] = sum(x, 1)
#   M * N < 2147483648
def good_cupy(x):
    return row_sum(x, SUM)


# kwitness: bad_cupy
#   in x: f32[M, N] contiguous
#   out y: f32[M] = sum(x, 1)
def bad_cupy(x):
    return row_sum(x, SUM_TOO_FAR)


# kwitness: good_arrays
#   in x: f32[M, N] contiguous
#   out y: f32[M] = sum(x * x, 1)
#   out z: f32[M, N] = -x
def good_arrays(x):
    array = cupy.from_dlpack(x)
    return torch.from_dlpack((array * array).sum(axis=1)), -array
