import torch
import triton
import triton.language as tl


@triton.jit
def _rmsnorm(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    at = tl.program_id(0).to(tl.int64) * n + c
    x = tl.load(x_ptr + at, mask=c < n, other=0.0)
    squares = (x * x).to(tl.float32)
    tl.store(y_ptr + at, x * tl.rsqrt(tl.sum(squares, 0) / n + 1e-6), mask=c < n)


def reference(x):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


# kwitness: run
#   in x: T[M, N] contiguous
#   T in f16 f32
#   N <= 1024
#   ref reference
def run(x):
    y = torch.empty_like(x)
    _rmsnorm[(len(x),)](x, y, x.shape[1], BLOCK=1024)
    return y
