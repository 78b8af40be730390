"""Kernels whose verdict rests on how a GPU really computes. Each launcher is named for its verdict."""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def _map(a_ptr, b_ptr, y_ptr, n, FUNCTION: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * 64 + tl.arange(0, 64)
    tl.store(y_ptr + i, FUNCTION(tl.load(a_ptr + i, i < n, 1), tl.load(b_ptr + i, i < n, 1)), i < n)


def launch(function, a, b, **options):
    y = torch.empty(a.shape, dtype=a.dtype, device=a.device)
    _map[(triton.cdiv(len(a), 64),)](a.contiguous(), b.contiguous(), y, len(a), function, **options)
    return y


@triton.jit
def _leg(a, b):
    long, short = tl.maximum(a, b), tl.minimum(a, b)
    return tl.sqrt(long * long - short * short)


# kwitness: bad_leg
#   in a: f32[N] range(0, 100)
#   in b: f32[N] range(0, 100)
#   out y: f32[N] = sqrt(abs(a * a - b * b))
def bad_leg(a, b):
    return launch(_leg, a, b)


# kwitness: good_leg
#   in a: f32[N] range(0, 100)
#   in b: f32[N] range(0, 100)
#   out y: f32[N] = sqrt(abs(a * a - b * b))
def good_leg(a, b):
    return launch(_leg, a, b, enable_fp_fusion=False)


@triton.jit
def _quotient(a, b):
    return a.to(tl.float32) / b.to(tl.float32)


@triton.jit
def _rounded_quotient(a, b):
    return tl.div_rn(a.to(tl.float32), b.to(tl.float32))


# kwitness: bad_quotient
#   in a: i32[N] range(0, 255)
#   in b: i32[N] range(1, 255)
#   out y: i32[N] = a // b
def bad_quotient(a, b):
    return launch(_quotient, a, b)


# kwitness: good_quotient
#   in a: i32[N] range(0, 255)
#   in b: i32[N] range(1, 255)
#   out y: i32[N] = a // b
def good_quotient(a, b):
    return launch(_rounded_quotient, a, b)


@triton.jit
def _fast_gelu(x, gate):
    v = x.to(tl.float32)
    inner = 0.7978845608 * (v + 0.044715 * v * v * v)
    tanh = tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=r,r", [inner], tl.float32, True, 1)
    return 0.5 * v * (1 + tanh) * gate.to(tl.float32)


# kwitness: bad_gelu
#   in x: f32[N] range(-8, 8)
#   in gate: f32[N] range(-8, 8)
#   out y: f32[N] = gelu(x, approximate="tanh") * gate
def bad_gelu(x, gate):
    return launch(_fast_gelu, x, gate)


# kwitness: good_gelu
#   in x: T[N] range(-8, 8)
#   in gate: T[N] range(-8, 8)
#   T in f16 bf16
#   out y: T[N] = gelu(x, approximate="tanh") * gate
def good_gelu(x, gate):
    return launch(_fast_gelu, x, gate)


@triton.jit
def _fast_functions(a, b):
    softplus = libdevice.fast_logf(1 + libdevice.fast_expf(a))
    return softplus * tl.sigmoid(b) + libdevice.fast_sinf(a) * tl.rsqrt(1 + b * b)


# kwitness: good_fast_functions
#   in a: f32[N] range(-20, 20)
#   in b: f32[N] range(-20, 20)
#   out y: f32[N] = softplus(a) * sigmoid(b) + sin(a) * rsqrt(1 + b * b)
def good_fast_functions(a, b):
    return launch(_fast_functions, a, b)


@triton.jit
def _copy(source, target):
    start = tl.program_id(0) * 32
    target.store([start], source.load([start]))


def copy(x, y):
    _copy[(triton.cdiv(len(x), 32),)](*(TensorDescriptor.from_tensor(t, [32]) for t in (x.clone(), y)))


def append_one(x):
    return torch.cat([x, x.new_ones(1)])


# kwitness: bad_append
#   in x: f32[N] contiguous
#   N <= 4096
#   ref append_one
def bad_append(x):
    y = x.new_ones(len(x) + 1)
    copy(x, y[:-1])
    return y


# kwitness: good_append
#   in x: f32[N] contiguous
#   N <= 4096
#   ref append_one
def good_append(x):
    y = x.new_empty(len(x) + 1)
    copy(x, y[:-1])
    y[-1] = 1
    return y
