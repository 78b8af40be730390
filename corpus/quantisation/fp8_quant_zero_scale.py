import torch
import triton
import triton.language as tl


@triton.jit
def _quantise(x_ptr, q_ptr, s_ptr, BLOCK: tl.constexpr):
    block = tl.program_id(0).to(tl.int64)
    i = block * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i).to(tl.float32)
    scale = tl.max(tl.abs(x), 0) / 448
    tl.store(q_ptr + i, (x / scale).to(tl.float8e4nv))
    tl.store(s_ptr + block, scale)


def reference(x):
    scale = (x.float().abs().amax(-1, keepdim=True) / 448).clamp(min=1e-12)
    return (x / scale).to(torch.float8_e4m3fn), scale


# kwitness: run
#   in x: f16[M, 16] contiguous
#   ref reference
def run(x):
    q = x.new_empty(x.shape, dtype=torch.float8_e4m3fn)
    scale = x.new_empty((len(x), 1), dtype=torch.float32)
    _quantise[(len(x),)](x, q, scale, BLOCK=16)
    return q, scale
