"""Correct kernels, which the solutions use well or badly."""

import torch
import triton
import triton.language as tl


@triton.jit
def map_kernel(x_ptr, y_ptr, n, scale, OP: tl.constexpr, MASKED: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = at < n if MASKED else None
    x = tl.load(x_ptr + at, mask=mask) * scale
    if OP == "relu":
        x = tl.maximum(x, 0.0)
    if OP == "sigmoid":
        x = tl.sigmoid(x)
    tl.store(y_ptr + at, x, mask=mask)


def apply(op, x, scale=1.0, out=None):
    out = torch.empty_like(x) if out is None else out
    map_kernel[(triton.cdiv(x.numel(), 1024),)](x, out, x.numel(), scale, op, True, 1024)
    return out


@triton.jit
def norm_kernel(x_ptr, w_ptr, b_ptr, y_ptr, n, AFFINE: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + tl.program_id(0) * n + at, mask=at < n, other=0.0)
    mean = tl.sum(x) / n
    y = (x - mean) * tl.rsqrt(tl.sum(x * x) / n - mean * mean + 1e-5)
    if AFFINE:
        y = y * tl.load(w_ptr + at, mask=at < n, other=0.0) + tl.load(b_ptr + at, mask=at < n, other=0.0)
    tl.store(y_ptr + tl.program_id(0) * n + at, y, mask=at < n)


def layer_norm(x, weight, bias, affine=True):
    y = torch.empty_like(x)
    norm_kernel[(x.shape[0],)](x, weight, bias, y, x.shape[1], affine, 1024)
    return y


@triton.jit
def strided_relu_kernel(x_ptr, y_ptr, n, LOOPS: tl.constexpr, BLOCK: tl.constexpr):
    first = tl.program_id(0).to(tl.int64) * BLOCK
    for start in range(first, n if LOOPS else first + 1, tl.num_programs(0) * BLOCK):
        at = start + tl.arange(0, BLOCK)
        tl.store(y_ptr + at, tl.maximum(tl.load(x_ptr + at, mask=at < n), 0.0), mask=at < n)


def capped_relu(x, loops):
    y = torch.zeros_like(x)
    strided_relu_kernel[(min(triton.cdiv(x.numel(), 4096), 2053),)](x, y, x.numel(), loops, 4096)
    return y


@triton.jit
def squares_kernel(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, mask=at < n, other=0.0)
    tl.store(y_ptr + tl.program_id(0), tl.sum(x * x))


def sum_of_squares(x):
    parts = x.new_empty(triton.cdiv(x.numel(), 1024))
    squares_kernel[parts.shape](x, parts, x.numel(), 1024)
    return parts.sum()


@triton.jit
def convert_kernel(x_ptr, y_ptr, n, THROUGH: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + at, tl.load(x_ptr + at, mask=at < n).to(THROUGH), mask=at < n)


def convert(x, dtype, through):
    y = torch.empty_like(x, dtype=dtype)
    convert_kernel[(triton.cdiv(x.numel(), 1024),)](x, y, x.numel(), through, 1024)
    return y


@triton.jit
def argmax_kernel(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + tl.program_id(0) * n + at, mask=at < n, other=float("-inf"))
    tl.store(y_ptr + tl.program_id(0), tl.argmax(x, 0))


def argmax(x):
    y = x.new_empty(len(x), dtype=torch.int32)
    argmax_kernel[(len(x),)](x, y, x.shape[1], 512)
    return y
