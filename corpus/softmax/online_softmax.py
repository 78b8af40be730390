import torch
import triton
import triton.language as tl


@triton.jit
def _online_softmax(x_ptr, y_ptr, n, sm, sn, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    top = -float("inf")
    previous = top
    total = 0.0
    for start in range(0, n, BLOCK):
        c = start + tl.arange(0, BLOCK).to(tl.int64)
        x = tl.load(x_ptr + row * sm + c * sn, mask=c < n, other=-float("inf")).to(tl.float32)
        block_top = tl.max(x, 0)
        top = tl.maximum(top, block_top)
        total = total * tl.exp(previous - top) + tl.sum(tl.exp(x - top), 0)
        previous = top
    for start in range(0, n, BLOCK):
        c = start + tl.arange(0, BLOCK).to(tl.int64)
        x = tl.load(x_ptr + row * sm + c * sn, mask=c < n, other=-float("inf")).to(tl.float32)
        tl.store(y_ptr + row * n + c, tl.exp(x - top) / total, mask=c < n)


def reference(x):
    return torch.softmax(x, -1)


# kwitness: run
#   in x: T[M, N]
#   T in f16 bf16 f32
#   ref reference
def run(x):
    m, n = x.shape
    y = x.new_empty(x.shape)
    _online_softmax[(m,)](x, y, n, *x.stride(), BLOCK=64)
    return y
