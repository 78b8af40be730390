"""Doubles a vector, but ignores its stride, and is wrong for large values."""

import triton
import triton.language as tl


@triton.jit
def _double(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n, other=0.0)
    tl.store(y_ptr + i, tl.minimum(2 * x, 1000.0), mask=i < n)


# kwitness: run
#   in x: f32[N]
#   out y: f32[N] = 2 * x
#   N <= 16
def run(x):
    y = x.new_empty(x.shape)
    _double[(1,)](x, y, len(x), BLOCK=16)
    return y
