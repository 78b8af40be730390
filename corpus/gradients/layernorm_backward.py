import torch
import triton
import triton.language as tl


@triton.jit
def _forward(x_ptr, w_ptr, b_ptr, y_ptr, stats_ptr, n, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    c = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * n + c, mask=c < n, other=0.0).to(tl.float32)
    w = tl.load(w_ptr + c, mask=c < n, other=0.0).to(tl.float32)
    b = tl.load(b_ptr + c, mask=c < n, other=0.0).to(tl.float32)
    mean = tl.sum(x, 0) / n
    centred = tl.where(c < n, x - mean, 0.0)
    rstd = tl.rsqrt(tl.sum(centred * centred, 0) / n + eps)
    tl.store(stats_ptr + 2 * row, mean)
    tl.store(stats_ptr + 2 * row + 1, rstd)
    tl.store(y_ptr + row * n + c, centred * rstd * w + b, mask=c < n)


@triton.jit
def _backward(g_ptr, x_ptr, w_ptr, stats_ptr, dx_ptr, dw_ptr, db_ptr, n, sg, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    c = tl.arange(0, BLOCK).to(tl.int64)
    g = tl.load(g_ptr + row * sg[0] + c * sg[1], mask=c < n, other=0.0).to(tl.float32)
    x = tl.load(x_ptr + row * n + c, mask=c < n, other=0.0).to(tl.float32)
    w = tl.load(w_ptr + c, mask=c < n, other=0.0).to(tl.float32)
    rstd = tl.load(stats_ptr + 2 * row + 1)
    unit = (x - tl.load(stats_ptr + 2 * row)) * rstd
    shift = tl.sum(g * w, 0) / n
    stretch = tl.sum(g * w * unit, 0) / n
    tl.store(dx_ptr + row * n + c, (g * w - shift - unit * stretch) * rstd, mask=c < n)
    tl.atomic_add(dw_ptr + c, g * unit, mask=c < n)
    tl.atomic_add(db_ptr + c, g, mask=c < n)


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, w, b, eps):
        x, w, b = x.contiguous(), w.contiguous(), b.contiguous()
        m, n = x.shape
        y, stats = x.new_empty(m, n), x.new_empty(m, 2, dtype=torch.float32)
        _forward[(m,)](x, w, b, y, stats, n, eps, BLOCK=triton.next_power_of_2(n))
        ctx.save_for_backward(x, w, stats)
        return y

    @staticmethod
    def backward(ctx, g):
        x, w, stats = ctx.saved_tensors
        m, n = x.shape
        dx = x.new_empty(m, n)
        dw, db = x.new_zeros(2, n, dtype=torch.float32)
        _backward[(m,)](g, x, w, stats, dx, dw, db, n, g.stride(), BLOCK=triton.next_power_of_2(n))
        return dx, dw.to(w.dtype), db.to(w.dtype), None


def reference(x, w, b, eps):
    return torch.nn.functional.layer_norm(x, w.shape, w, b, eps)


# kwitness: run
#   in x: T[M, N]
#   in w: T[N]
#   in b: T[N]
#   in eps: float range(1e-6, 1e-3)
#   T in f16 bf16 f32
#   N <= 8192
#   grad x w b
#   ref reference
def run(x, w, b, eps):
    return LayerNorm.apply(x, w, b, eps)
