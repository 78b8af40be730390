import torch
import triton
import triton.language as tl


@triton.jit
def _cumsum(x_ptr, y_ptr, n, sm, sn, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    carry = 0.0
    for start in range(0, n, BLOCK):
        c = start + tl.arange(0, BLOCK).to(tl.int64)
        x = tl.load(x_ptr + row * sm + c * sn, mask=c < n, other=0.0).to(tl.float32)
        tl.store(y_ptr + row * n + c, carry + tl.cumsum(x, 0), mask=c < n)
        carry = tl.sum(x, 0)


def reference(x):
    return torch.cumsum(x.float(), -1)


# kwitness: run
#   in x: T[M, N]
#   T in f16 f32
#   ref reference
def run(x):
    m, n = x.shape
    y = x.new_empty(x.shape, dtype=torch.float32)
    _cumsum[(m,)](x, y, n, *x.stride(), BLOCK=64)
    return y
