import torch
import triton
import triton.language as tl


@triton.jit
def _softmax(x_ptr, y_ptr, n, sm, sn, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    c = tl.arange(0, BLOCK).to(tl.int64)
    x = tl.load(x_ptr + row * sm + c * sn, mask=c < n, other=-1e4).to(tl.float32)
    e = tl.exp(x - tl.max(x, 0))
    tl.store(y_ptr + row * n + c, e / tl.sum(e, 0), mask=c < n)


def reference(x):
    return torch.softmax(x, -1)


# kwitness: run
#   in x: T[M, N]
#   T in f16 bf16 f32
#   N <= 8192
#   ref reference
def run(x):
    m, n = x.shape
    y = x.new_empty(x.shape)
    _softmax[(m,)](x, y, n, *x.stride(), BLOCK=triton.next_power_of_2(n))
    return y
