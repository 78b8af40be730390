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
