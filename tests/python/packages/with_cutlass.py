"""Launchers that run CuTe DSL's kernels on torch's tensors. Each `bad_` one is wrong on the line that names it."""

import functools

import cutlass
import torch
from cutlass import cute
from cutlass.cute.runtime import from_dlpack


@cute.kernel
def double(x: cute.Tensor, y: cute.Tensor):
    i = cute.arch.block_idx()[0] * 32 + cute.arch.thread_idx()[0]
    if i < cute.size(x):
        y[i] = x[i] * 2


@cute.kernel
def double_too_far(x: cute.Tensor, y: cute.Tensor):
    i = cute.arch.block_idx()[0] * 32 + cute.arch.thread_idx()[0]
    if i <= cute.size(x):
        y[i] = x[i] * 2  # <- bad_cutlass


@cute.jit
def over_blocks(kernel: cutlass.Constexpr, x: cute.Tensor, y: cute.Tensor):
    kernel(x, y).launch(grid=(cute.ceil_div(cute.size(x), 32), 1, 1), block=(32, 1, 1))


def views(*tensors):
    return [from_dlpack(tensor).mark_layout_dynamic(0) for tensor in tensors]


@functools.cache
def compiled(kernel):
    return cute.compile(over_blocks, kernel, *views(*torch.empty(2, 8, device="cuda")))


def launch(kernel, x):
    y = torch.empty_like(x)
    compiled(kernel)(*views(x, y))
    return y


# kwitness: good_cutlass
#   in x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def good_cutlass(x):
    return launch(double, x)


# kwitness: bad_cutlass
#   in x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def bad_cutlass(x):
    return launch(double_too_far, x)
