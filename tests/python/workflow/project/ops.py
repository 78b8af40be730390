"""The library of a small project, from whose tests (suite.py) `init` drafts contracts."""

import torch
import triton
import triton.language as tl


@triton.jit
def _axpy(x, y, out, a, n, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, a * tl.load(x + i, i < n).to(tl.float32) + tl.load(y + i, i < n), i < n)


def axpy(x, y, a=1.0):
    out = x.new_empty(x.shape)
    _axpy[(triton.cdiv(x.numel(), 64),)](x.contiguous(), y.contiguous(), out, a, x.numel(), 64)
    return out


def add_in_fours(total, x):
    assert x.shape[-1] % 4 == 0
    flat = total.contiguous()
    _axpy[(triton.cdiv(x.numel(), 64),)](x.contiguous(), flat, flat, 1.0, x.numel(), 64)
    total.copy_(flat)


@triton.jit
def _unmasked(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.maximum(tl.load(x + i), 0))


def relu_without_mask(x):
    out = x.new_empty(x.shape)
    _unmasked[(triton.cdiv(len(x), 32),)](x.contiguous(), out, 32)
    return out


@triton.jit
def _scale_rows(x, w, b, out, stride, n, BLOCK: tl.constexpr):
    row, i = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    y = tl.load(x + row * stride + i, i < n) * tl.load(w + i, i < n)
    if b is not None:
        y += tl.load(b + i, i < n)
    tl.store(out + row * n + i, y, i < n)


def scale_rows(x, w, b=None):
    """It takes the rows of x for dense."""
    out, (m, n) = x.new_empty(x.shape), x.shape
    b = None if b is None else b.contiguous()
    _scale_rows[m, triton.cdiv(n, 128)](x, w.contiguous(), b, out, x.stride(0), n, 128)
    return out


class ScaleRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w):
        ctx.save_for_backward(x, w)
        return scale_rows(x.contiguous(), w)

    @staticmethod
    def backward(ctx, g):
        x, w = ctx.saved_tensors
        return scale_rows(g.contiguous(), w), (g * x).sum(0)


class Gain(torch.nn.Module):
    def __init__(self, width, offset=0.0):
        super().__init__()
        self.weight, self.offset = torch.nn.Parameter(torch.ones(width)), offset

    def forward(self, x):
        return ScaleRows.apply(x, self.weight + self.offset)


@triton.jit
def _lookup(table, ids, out, n, BLOCK: tl.constexpr):
    row, i = tl.program_id(0).to(tl.int64), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    source = tl.load(ids + row)
    tl.store(out + row * n + i, tl.load(table + source * n + i, (i < n) & (source >= 0), 0.0), i < n)


def lookup(table, ids):
    out = table.new_empty(len(ids), table.shape[1])
    _lookup[len(ids), triton.cdiv(out.shape[1], 64)](table.contiguous(), ids.contiguous(), out, out.shape[1], 64)
    return out, ids >= 0


@triton.jit
def _segment_sums(x, offsets, out):
    segment, total = tl.program_id(0), 0.0
    for i in range(tl.load(offsets + segment), tl.load(offsets + segment + 1)):
        total += tl.load(x + i)
    tl.store(out + segment, total)


def segment_sums(x, offsets):
    out = x.new_empty(len(offsets) - 1)
    _segment_sums[(len(out),)](x.contiguous(), offsets.contiguous(), out)
    return out


def sum_of_columns(xt, yt):
    return axpy(xt, yt)


def axpy_swapped(base, scaled, a):
    return axpy(scaled, base, a)


def sum_of_vectors(x, y):
    return axpy(x, y)


@triton.jit
def _sums_of_padded(rows, offsets, out, width):
    row, total = tl.program_id(0), 0.0
    for i in range(tl.load(offsets + row + 1) - tl.load(offsets + row)):
        total += tl.load(rows + row.to(tl.int64) * width + i)
    tl.store(out + row, total)


def sums_of_padded(rows, offsets):
    out = rows.new_empty(len(rows))
    _sums_of_padded[(len(out),)](rows.contiguous(), offsets.contiguous(), out, rows.shape[1])
    return out


@triton.jit
def _doubled_tile(x, out, N: tl.constexpr):
    tl.static_assert(N >= 4)
    i = tl.arange(0, N)
    tl.store(out + i, 2 * tl.load(x + i))


def doubled_tile(x):
    assert x.shape[0] <= 32
    out = x.new_empty(x.shape)
    _doubled_tile[(1,)](x.contiguous(), out, *x.shape)
    return out
