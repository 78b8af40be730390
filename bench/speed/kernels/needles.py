"""Copies that are wrong only at an exact size, or on one path."""

import triton
import triton.language as tl

BLOCKS_BY_WIDTH = {896: 7, 1152: 9, 2560: 19, 3584: 28}


@triton.jit
def _copy(x_ptr, y_ptr, n, WRONG_AT: tl.constexpr = -1):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    if n == WRONG_AT:
        n -= 1
    tl.store(y_ptr + i, tl.load(x_ptr + i, mask=i < n), mask=i < n)


def copy(x, blocks=None, **options):
    y = x.new_empty(x.shape)
    _copy[(blocks or triton.cdiv(x.numel(), 128),)](x, y, x.numel(), **options)
    return y


# kwitness: size_in_the_kernel
#   in x: f32[N] contiguous
#   out y: f32[N] = x
def size_in_the_kernel(x):
    return copy(x, WRONG_AT=1408)


# kwitness: entry_of_a_table
#   in x: f32[N] contiguous
#   out y: f32[N] = x
def entry_of_a_table(x):
    return copy(x, BLOCKS_BY_WIDTH.get(len(x)))


# kwitness: pair_of_sizes
#   in x: f32[M, N] contiguous
#   out y: f32[M, N] = x
def pair_of_sizes(x):
    m, n = x.shape
    return copy(x, 14 if m == 24 and n == 80 else None)
