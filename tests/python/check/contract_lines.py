"""Launchers that are right, or wrong, only under what their contracts say."""

import dataclasses

import torch
import triton
import triton.language as tl


@triton.jit
def _add_rows(x, y, out, n, x_row, y_row, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        total = tl.load(x + row * x_row + i, i < n, 0) + tl.load(y + row * y_row + i, i < n, 0)
        tl.store(out + row * n + i, total, i < n)


def add(x, y, x_row=None, y_row=None, n=None):
    out = x.new_empty(x.shape)
    x_row, y_row = x.stride(0) if x_row is None else x_row, y.stride(0) if y_row is None else y_row
    _add_rows[(len(x),)](x, y, out, x.shape[1] if n is None else n, x_row, y_row, 64)
    return out


# kwitness: good_unit_stride
#   in x: f32[M, N] aligned(16)
#   x.stride(-1) == 1, x.stride(0) % 4 == 0
#   out y: f32[M, N] = x + x
def good_unit_stride(x):
    assert x.stride(1) == 1 and x.stride(0) % 4 == 0 and x.data_ptr() % 16 == 0
    return add(x, x)


# kwitness: bad_padded_rows
#   in x: f32[M, N]
#   x.stride(-1) == 1
#   out y: f32[M, N] = x + x
def bad_padded_rows(x):
    return add(x, x, y_row=x.shape[1])


# kwitness: bad_any_stride
#   in x: f32[M, N]
#   out y: f32[M, N] = x + x
def bad_any_stride(x):
    return add(x, x)


# kwitness: good_shared_strides
#   in k: f32[M, N]
#   in v: f32[M, N]
#   k.stride() == v.stride(), v.stride(1) == 1
#   out y: f32[M, N] = k + v
def good_shared_strides(k, v):
    return add(k, v, y_row=k.stride(0))


# kwitness: bad_offset
#   in x: f32[1, N] contiguous aligned(4)
#   out y: f32[1, N] = x + x
def bad_offset(x):
    assert x.data_ptr() % 16 == 0
    return add(x, x)


# kwitness: bad_tail
#   in x: f32[1, N] contiguous
#   out y: f32[1, N] = x + x
def bad_tail(x):
    return add(x, x, n=x.shape[1] // 32 * 32)


# kwitness: bad_long_rows
#   in x: f32[1, N] contiguous
#   out y: f32[1, N] = x + x
def bad_long_rows(x):
    return add(x, x, n=min(x.shape[1], 64))


# kwitness: bad_values
#   in x: f32[1, N] contiguous
#   out y: f32[1, N] = x + x
def bad_values(x):
    return add(x, x.clamp(min=-100))


# kwitness: good_no_reference
#   in x: f32[M, N] contiguous
#   grad x
def good_no_reference(x):
    return x * add(x.detach(), x.detach())


# kwitness: bad_no_reference
#   in x: f32[1, N] contiguous
def bad_no_reference(x):
    return add(x, x, n=min(x.shape[1], 2))


# kwitness: bad_declared_shape
#   in x: f32[1, N] contiguous
#   out y: f32[N]
def bad_declared_shape(x):
    return add(x, x)


def scaled(x, mode):
    return x * {"same": 1, "double": 2, None: 0}[mode]


# kwitness: bad_choice
#   in x: f32[1, N] contiguous
#   in block in 16 32
#   in mode in "double" None "same"
#   ref scaled
def bad_choice(x, block, mode):
    assert block in (16, 32)
    return add(x, -x if mode is None else x)


STATE = {}


def prepare():
    STATE["factor"] = 1


def forget():
    STATE["calls"] = 0


# kwitness: good_with_hooks
#   in x: f32[1, N] contiguous
#   out y: f32[1, N] = x + x
#   setup prepare
#   reset forget
def good_with_hooks(x):
    STATE["calls"] += 1
    return add(x, x * STATE["calls"] * STATE["factor"])


def wrapped_sum(x):
    return (2 * x.long()).to(x.dtype)


# kwitness: good_unsigned
#   in x: T[1, N] contiguous
#   T in u16 u32 u64
#   ref wrapped_sum
def good_unsigned(x):
    return add(x, x)


# kwitness: good_unsigned_formula
#   in x: T[1, N] contiguous
#   T in u16 u32 u64
#   out y: T[1, N] = x + x
def good_unsigned_formula(x):
    return add(x, x)


# kwitness: bad_signed
#   in x: u32[1, N] contiguous
#   out y: i64[1, N] = 2 * x.long()
def bad_signed(x):
    wide = x.view(torch.int32).long()
    return add(wide, wide)


@dataclasses.dataclass
class Pair:
    double: torch.Tensor
    zero: torch.Tensor


def named_results(x):
    return {"zero": x - x, "double": x + x}


# kwitness: good_named_results
#   in x: f32[1, N] contiguous
#   ref named_results
def good_named_results(x):
    return Pair(add(x, x), add(x, -x))


# kwitness: good_named_outputs
#   in x: f32[1, N] contiguous
#   out zero: f32[1, N] = x - x
#   out double: f32[1, N] = x + x
def good_named_outputs(x):
    return {"double": add(x, x), "zero": add(x, -x)}


# kwitness: bad_named_results
#   in x: f32[1, N] contiguous
#   ref named_results
def bad_named_results(x):
    return Pair(zero=add(x, x), double=add(x, -x))
