import torch
import triton
import triton.language as tl


@triton.jit
def _layernorm(x_ptr, w_ptr, b_ptr, y_ptr, n, eps, sm, sn, sw, sb, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    c = tl.arange(0, BLOCK).to(tl.int64)
    x = tl.load(x_ptr + row * sm + c * sn, mask=c < n, other=0.0).to(tl.float32)
    w = tl.load(w_ptr + c * sw, mask=c < n, other=0.0).to(tl.float32)
    b = tl.load(b_ptr + c * sb, mask=c < n, other=0.0).to(tl.float32)
    mean = tl.sum(x, 0) / n
    centred = x - mean
    var = tl.sum(centred * centred, 0) / n
    tl.store(y_ptr + row * n + c, centred * tl.rsqrt(var + eps) * w + b, mask=c < n)


def reference(x, w, b, eps):
    centred = x - x.mean(-1, keepdim=True)
    var = (centred * centred).mean(-1, keepdim=True)
    return centred * torch.rsqrt(var + eps) * w + b


# kwitness: run
#   in x: T[M, N]
#   in w: T[N]
#   in b: T[N]
#   in eps: float range(1e-6, 1e-3)
#   T in f16 bf16 f32
#   N <= 8192
#   ref reference
def run(x, w, b, eps):
    m, n = x.shape
    y = x.new_empty(x.shape)
    block = triton.next_power_of_2(n)
    _layernorm[(m,)](x, w, b, y, n, eps, *x.stride(), w.stride(0), b.stride(0), BLOCK=block)
    return y
