import torch
import triton
import triton.language as tl


@triton.jit
def _softcap(x_ptr, y_ptr, n, cap, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    z = tl.load(x_ptr + i, mask=i < n, other=0.0).to(tl.float32) / cap
    tanh = 1 - 2 / (tl.exp(2 * z) + 1)
    tl.store(y_ptr + i, cap * tanh, mask=i < n)


def reference(x, cap):
    return cap * torch.tanh(x / cap)


# kwitness: run
#   in x: T[N] contiguous
#   in cap: float range(10, 90)
#   T in f16 f32
#   ref reference
def run(x, cap):
    y = torch.empty_like(x)
    _softcap[(triton.cdiv(len(x), 128),)](x, y, len(x), cap, BLOCK=128)
    return y
