import torch
import triton
import triton.language as tl


@triton.jit
def _row_sum(x_ptr, y_ptr, n, sm, sn, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    acc = tl.zeros((BLOCK,), x_ptr.dtype.element_ty)
    for start in range(0, n, BLOCK):
        c = start + tl.arange(0, BLOCK).to(tl.int64)
        acc += tl.load(x_ptr + row * sm + c * sn, mask=c < n, other=0.0)
    tl.store(y_ptr + row, tl.sum(acc, 0))


def reference(x):
    return x.sum(-1)


# kwitness: run
#   in x: T[M, N]
#   out y: f32[M]
#   T in f16 bf16 f32
#   ref reference
def run(x):
    m, n = x.shape
    y = x.new_empty(m, dtype=torch.float32)
    _row_sum[(m,)](x, y, n, *x.stride(), BLOCK=128)
    return y
