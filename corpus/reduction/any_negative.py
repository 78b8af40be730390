import torch
import triton
import triton.language as tl


@triton.jit
def _any_negative(x_ptr, flag_ptr, n, stride, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i * stride, mask=i < n, other=0.0)
    if tl.min(x, 0) < 0:
        tl.store(flag_ptr, 1)


def reference(x):
    return (x < 0).any().to(torch.int32)


# kwitness: run
#   in x: f32[N]
#   ref reference
def run(x):
    flag = x.new_zeros((), dtype=torch.int32)
    _any_negative[(triton.cdiv(len(x), 32),)](x, flag, len(x), x.stride(0), BLOCK=32)
    return flag
