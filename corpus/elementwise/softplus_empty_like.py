import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def _softplus(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n, other=0.0)
    y = libdevice.log1p(tl.exp(x))
    tl.store(y_ptr + i, tl.where(x > 20, x, y), mask=i < n)


def reference(x):
    return torch.nn.functional.softplus(x)


# kwitness: run
#   in x: f32[M, N]
#   ref reference
def run(x):
    y = torch.empty_like(x)
    _softplus[(triton.cdiv(x.numel(), 128),)](x.contiguous(), y.flatten(), x.numel(), BLOCK=128)
    return y
