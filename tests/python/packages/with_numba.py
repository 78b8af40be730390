"""Launchers that run Numba's kernels on torch's tensors. Each `bad_` one is wrong on the line that names it."""

import torch
from numba import cuda, float32


@cuda.jit
def reverse(x, y):
    tile = cuda.shared.array(128, float32)
    i = cuda.threadIdx.x
    tile[i] = x[i]
    cuda.syncthreads()
    y[i] = tile[x.size - 1 - i]


@cuda.jit
def reverse_without_barrier(x, y):
    tile = cuda.shared.array(128, float32)
    i = cuda.threadIdx.x
    tile[i] = x[i]
    y[i] = tile[x.size - 1 - i]  # <- bad_numba


def launch(kernel, x):
    y = torch.empty_like(x)
    kernel[1, len(x)](x, y)
    return y


# kwitness: good_numba
#   in x: f32[N] contiguous
#   out y: f32[N] = flip(x, 0)
#   N <= 128
def good_numba(x):
    return launch(reverse, x)


# kwitness: bad_numba
#   in x: f32[N] contiguous
#   out y: f32[N] = flip(x, 0)
#   N <= 128
def bad_numba(x):
    return launch(reverse_without_barrier, x)
