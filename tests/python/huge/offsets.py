"""Kernels that are right at ordinary sizes. A line that wraps at a huge one ends in `# wraps`."""

import torch
import triton
import triton.language as tl


@triton.jit
def _rows(x_ptr, y_ptr, n, stride, WIDE: tl.constexpr):
    row = tl.program_id(0)
    if WIDE:
        row = row.to(tl.int64)
    x_ptr += row * stride  # wraps
    for start in range(0, n, 64):
        c = start + tl.arange(0, 64)
        tl.store(y_ptr + row.to(tl.int64) * n + c, tl.load(x_ptr + c, mask=c < n), mask=c < n)


def copy_rows(x, wide):
    y = torch.zeros(x.shape, device=x.device)
    _rows[(x.shape[0],)](x, y, x.shape[1], x.stride(0), wide)
    return y


def identity(x):
    return x.clone()


# kwitness: narrow_rows
#   in x: f32[M, N] contiguous
#   ref identity
def narrow_rows(x):
    return copy_rows(x, wide=False)


# kwitness: wide_rows
#   in x: f32[M, N] contiguous
#   ref identity
def wide_rows(x):
    return copy_rows(x, wide=True)


# kwitness: bounded
#   in x: f32[M, N] contiguous
#   M * N <= 1000000000
#   ref identity
def bounded(x):
    return copy_rows(x, wide=False)


# kwitness: refusing
#   in x: f32[M, N] contiguous
#   ref identity
def refusing(x):
    assert x.numel() < 2**31, "too large"
    return copy_rows(x, wide=False)


# kwitness: cloning
#   in x: f32[M, N] contiguous
#   ref identity
def cloning(x):
    return copy_rows(x.clone(), wide=False)


@torch.library.custom_op("offsets::copy", mutates_args=())
def _operator(x: torch.Tensor) -> torch.Tensor:
    return copy_rows(x, wide=False)


# kwitness: operator
#   in x: f32[M, N] contiguous
#   ref identity
def operator(x):
    return _operator(x)


class Copy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return copy_rows(x, wide=True)

    @staticmethod
    def backward(ctx, g):
        return copy_rows(g.contiguous(), wide=False)


# kwitness: backward
#   in x: f32[M, N] contiguous
#   grad x
#   ref identity
def backward(x):
    return Copy.apply(x)


@triton.jit
def _vector(x_ptr, y_ptr, n, stride):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(x_ptr + i * stride, mask=i < n)  # wraps
    tl.store(y_ptr + i, x, mask=i < n)


# kwitness: strided
#   in x: f32[N]
#   ref identity
def strided(x):
    y = x.new_empty(x.shape)
    _vector[(triton.cdiv(len(x), 64),)](x, y, len(x), x.stride(0))
    return y


@triton.jit
def _persistent(x_ptr, y_ptr, m):
    c = tl.arange(0, 16)
    for row in range(tl.program_id(0), m, tl.num_programs(0)):
        at = row * 16  # wraps
        tl.store(y_ptr + at + c, tl.load(x_ptr + at + c))


# kwitness: persistent
#   in x: f32[M, 16] contiguous
#   ref identity
def persistent(x):
    y = torch.empty_like(x)
    _persistent[(4,)](x, y, len(x))
    return y


@triton.jit
def _embed(table_ptr, index_ptr, y_ptr):
    token = tl.program_id(0).to(tl.int64)
    at = tl.load(index_ptr + token) * 16  # wraps
    tl.store(y_ptr + token * 16 + tl.arange(0, 16), tl.load(table_ptr + at + tl.arange(0, 16)))


# kwitness: embed
#   in table: f32[V, 16] contiguous
#   in index: i32[M] range(0, V - 1) contiguous
#   out y: f32[M, 16] = table[index]
def embed(table, index):
    y = table.new_empty(len(index), 16)
    _embed[(len(index),)](table, index, y)
    return y


@triton.jit
def _hashing(x_ptr, y_ptr, n):
    i = tl.program_id(0).to(tl.int64) * 64 + tl.arange(0, 64)
    key = i.to(tl.int32) * 1103515245 + 12345
    heads = key > 1000
    x = tl.load(x_ptr + i, mask=(i < n) & heads, other=0.0) + tl.load(x_ptr + i, mask=(i < n) & ~heads, other=0.0)
    bucket = (i.to(tl.int32) * 31 + 7).to(tl.uint32) % 5
    any_element = tl.load(x_ptr + bucket, mask=bucket < n, other=0.0)
    tl.store(y_ptr + i, tl.where(tl.rand(1, i) < 2, x, any_element), mask=i < n)


# kwitness: hashing
#   in x: f32[M, N] contiguous
#   ref identity
def hashing(x):
    y = torch.empty_like(x)
    _hashing[(triton.cdiv(x.numel(), 64),)](x, y, x.numel())
    return y


@triton.jit
def _cancelling(x_ptr, y_ptr, n):
    first = tl.program_id(0) * 64
    lane = first + tl.arange(0, 64) - first
    i = tl.program_id(0).to(tl.int64) * 64 + lane
    tl.store(y_ptr + i, tl.load(x_ptr + i, mask=i < n), mask=i < n)


# kwitness: cancelling
#   in x: f32[M, N] contiguous
#   ref identity
def cancelling(x):
    y = torch.empty_like(x)
    _cancelling[(triton.cdiv(x.numel(), 64),)](x, y, x.numel())
    return y


@triton.jit
def _masking(x_ptr, y_ptr, n):
    i = tl.program_id(0).to(tl.int64) * 64 + tl.arange(0, 64)
    live = tl.program_id(0) * 64 + tl.arange(0, 64) < n  # wraps
    tl.store(y_ptr + i, tl.load(x_ptr + i, mask=live), mask=live)


# kwitness: masking
#   in x: f32[M, N] contiguous
#   ref identity
def masking(x):
    y = torch.empty_like(x)
    _masking[(triton.cdiv(x.numel(), 64),)](x, y, x.numel())
    return y


@triton.jit
def _tiles(x_ptr, y_ptr, n):
    c = tl.program_id(1) * 1024 + tl.arange(0, 1024)
    at = tl.program_id(0).to(tl.int64) * n + c
    tl.store(y_ptr + at, tl.load(x_ptr + at, mask=c < n), mask=c < n)


# kwitness: second_axis
#   in x: f32[M, N] contiguous
#   M <= 4
#   N <= 100000000
#   ref identity
def second_axis(x):
    y = torch.empty_like(x)
    _tiles[(len(x), triton.cdiv(x.shape[1], 1024))](x, y, x.shape[1])
    return y


# kwitness: bounded_rows
#   in x: f32[M, N] contiguous
#   M <= 65536
#   N <= 65536
#   ref identity
def bounded_rows(x):
    return copy_rows(x, wide=False)


# kwitness: half_bounded_rows
#   in x: f32[M, N] contiguous
#   N <= 65536
#   ref identity
def half_bounded_rows(x):
    return copy_rows(x, wide=False)


@triton.jit
def _rows_then_idle(x_ptr, y_ptr, m, n):
    row = tl.program_id(0)
    if row < m:
        for c in range(n):
            tl.store(y_ptr + row.to(tl.int64) * n + c, tl.load(x_ptr + row * n + c))  # wraps


# kwitness: idle_end
#   in x: f32[M, N] contiguous
#   ref identity
def idle_end(x):
    y = torch.empty_like(x)
    _rows_then_idle[(5 * len(x) + 3,)](x, y, *x.shape)
    return y


@triton.jit
def _rows_in_turn(x_ptr, y_ptr, m, n):
    row = 0
    while row < m:
        for c in range(n):
            tl.store(y_ptr + row.to(tl.int64) * n + c, tl.load(x_ptr + row * n + c))  # wraps
        row += 1


# kwitness: late_while
#   in x: f32[M, N] contiguous
#   ref identity
def late_while(x):
    y = torch.empty_like(x)
    _rows_in_turn[(1,)](x, y, *x.shape)
    return y


@triton.jit
def _counting_down(x_ptr, y_ptr, n):
    left = n
    for start in range(0, n, 96):
        at = tl.program_id(0) * n + start + tl.arange(0, 128)
        live = tl.arange(0, 128) < tl.minimum(left, 96)
        tl.store(y_ptr + at, tl.load(x_ptr + at, live), live)
        left -= 96


# Only dead lanes wrap, which a loop shows only if its count keeps up with the trips that are skipped.
# kwitness: just_fits
#   in x: f32[M, N] contiguous
#   M <= 2
#   N <= 2**30
#   ref identity
def just_fits(x):
    y = torch.empty_like(x)
    _counting_down[(len(x),)](x, y, x.shape[1])
    return y
