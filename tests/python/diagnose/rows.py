import torch
import triton
import triton.language as tl


@triton.jit
def _mean(x_ptr, y_ptr, m, n, sm, sn, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    for row in range(m):
        total = tl.zeros([BLOCK], tl.float32)
        for start in range(0, n, BLOCK):
            x = tl.load(x_ptr + row * sm + (start + c) * sn, mask=start + c < n, other=0.0)
            total += x
        tl.store(y_ptr + row, tl.sum(total, 0) / n)


# kwitness: run
#   in x: f32[M, N] contiguous
#   out y: f32[M] = mean(x, -1)
def run(x):
    y = torch.empty(x.shape[0], device=x.device)
    _mean[(1,)](x, y, *x.shape, *x.stride(), BLOCK=8)
    return y
