"""One launcher for each thing that a real GPU must show, and correct ones that use it in unusual ways."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def _copy(x, y, n, read, write, shift, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i + shift, tl.load(x + i, mask=i < n + read, other=0), mask=i < n + write)


def _launch(x, read=0, write=0, shift=0):
    y = torch.empty_like(x)
    _copy[(triton.cdiv(len(x) + 1, 64),)](x, y, len(x), read, write, shift, BLOCK=64)
    return y


# kwitness: copies
#   in x: f32[N] contiguous
#   out y: f32[N] = x
def copies(x):
    return _launch(x)


# kwitness: copies_one_too_many
#   in x: f32[N] contiguous
#   out y: f32[N] = x
def copies_one_too_many(x):
    return _launch(x, read=1, write=1)


# kwitness: reads_one_too_many
#   in x: f32[N] contiguous
#   out y: f32[N] = x
def reads_one_too_many(x):
    _total[(1,)](x, torch.empty(1, device=x.device), len(x) + 1)
    return _launch(x)


# kwitness: skips_the_last
#   in x: f32[N] contiguous
#   out y: f32[N] = x
def skips_the_last(x):
    return _launch(x, write=-1)


# kwitness: writes_far_away
#   in x: f32[N] contiguous
#   out y: f32[N] = x
#   N <= 2
def writes_far_away(x):
    return _launch(x, shift=1 << 42)


# kwitness: changes_its_input
#   in x: f32[N] contiguous range(1, 2)
#   out y: f32[N] = x
def changes_its_input(x):
    y = _launch(x)
    x.zero_()
    return y


@triton.jit
def _total(x, y, n):
    total = 0.0
    for i in range(n):
        total += tl.load(x + i)
    tl.store(y, total)


@triton.jit
def _add_unordered(x, y):
    tl.store(y, tl.load(y) + tl.load(x + tl.program_id(0)))


# kwitness: loses_updates
#   in x: i32[N] contiguous range(1, 9)
#   out y: i32[1] = reshape(sum(x), [1])
def loses_updates(x):
    y = x.new_zeros(1)
    _add_unordered[(len(x),)](x, y)
    return y


@triton.autotune([triton.Config({"BLOCK": 16}), triton.Config({"BLOCK": 64})], key=[])
@triton.jit
def _double(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)


# kwitness: suits_one_config
#   in x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def suits_one_config(x):
    y = torch.empty_like(x)
    _double[(triton.cdiv(len(x), 64),)](x, y, len(x))
    return y


# kwitness: needs_many_sms
#   in x: f32[N] contiguous
#   out y: f32[N] = x
#   N <= 1024
def needs_many_sms(x):
    y = torch.empty_like(x)
    _copy[(torch.cuda.get_device_properties(0).multi_processor_count,)](x, y, len(x), 0, 0, 0, BLOCK=64)
    return y


class _Copy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return _launch(x)

    @staticmethod
    def backward(ctx, gradient):
        return _launch(gradient.contiguous())


WEIGHT = torch.arange(12.0, device="cuda").reshape(3, 4)


def linear(x):
    return F.linear(x, WEIGHT)


# kwitness: calls_cublas_and_autograd
#   in x: f32[M, 4] contiguous
#   ref linear
#   grad x
def calls_cublas_and_autograd(x):
    return F.linear(_Copy.apply(x.flatten()).view_as(x), WEIGHT)


@triton.jit
def _copy_tiles(x, y):
    y.store([tl.program_id(0) * 16, 0], x.load([tl.program_id(0) * 16, 0]))


# kwitness: uses_tma
#   in x: f16[M, 64] contiguous
#   out y: f16[M, 64] = x
def uses_tma(x):
    x, y = x.clone(), torch.empty_like(x)
    _copy_tiles[(triton.cdiv(len(x), 16),)](*(TensorDescriptor.from_tensor(t, [16, 64]) for t in (x, y)))
    return y
