"""A kernel whose best config depends on a size that its key leaves out."""

import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": 32}, num_warps=1), triton.Config({"BLOCK": 8192}, num_warps=8)], key=["m"])
@triton.jit
def _row_sum(x_ptr, y_ptr, m, n, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        c = start + tl.arange(0, BLOCK).to(tl.int64)
        total += tl.load(x_ptr + row * n + c, mask=c < n, other=0.0)
    tl.store(y_ptr + row, tl.sum(total, 0))


# kwitness: run
#   in x: f32[M, N] contiguous
#   out y: f32[M] = sum(x, -1)
def run(x):
    y = x.new_empty(len(x))
    _row_sum[(len(x),)](x, y, *x.shape)
    return y
