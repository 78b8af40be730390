"""A small softmax, with its reference in each of the two forms that a contract can give."""

import torch
import triton
import triton.language as tl


@triton.jit
def kernel(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + columns
    x = tl.load(x_ptr + at, mask=columns < n, other=-float("inf"))
    weights = tl.exp(x - tl.max(x, 0))
    tl.store(y_ptr + at, weights / tl.sum(weights, 0), mask=columns < n)


def reference(x):
    return torch.softmax(x, -1)


# kwitness: with_reference
#   in x: f32[M, N] contiguous
#   M <= 4
#   N <= 64
#   ref reference
def with_reference(x):
    y = torch.empty_like(x)
    kernel[(len(x),)](x, y, x.shape[1], BLOCK=64)
    return y


# kwitness: with_formula
#   in x: f32[M, N] contiguous
#   out y: f32[M, N] = softmax(x, -1)
#   M <= 4
#   N <= 64
def with_formula(x):
    return with_reference(x)
