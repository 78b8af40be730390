import torch
import triton
import triton.language as tl


@triton.jit
def _attention(
    q_ptr, k_ptr, v_ptr, o_ptr, L, prefix, window, scale, CAUSAL: tl.constexpr, D: tl.constexpr, BLOCK: tl.constexpr
):
    pid = tl.program_id(0).to(tl.int64)
    tiles = tl.cdiv(L, BLOCK)
    base, first = pid // tiles * L * D, pid % tiles * BLOCK
    i = first + tl.arange(0, BLOCK)[:, None]
    d = tl.arange(0, D)[None, :]
    q = tl.load(q_ptr + base + i * D + d, mask=i < L, other=0.0)
    top = tl.full((BLOCK,), -float("inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    acc = tl.zeros((BLOCK, D), tl.float32)
    if CAUSAL:
        end = tl.minimum(tl.maximum(first + BLOCK, prefix), L)
    else:
        end = L
    for start in range(0, end, BLOCK):
        rn = start + tl.arange(0, BLOCK).to(tl.int64)
        k = tl.load(k_ptr + base + rn[:, None] * D + d, mask=rn[:, None] < L, other=0.0)
        v = tl.load(v_ptr + base + rn[:, None] * D + d, mask=rn[:, None] < L, other=0.0)
        j = rn[None, :]
        seen = (tl.abs(i - j) < window) & (j < L)
        if CAUSAL:
            seen = seen & (j <= i)
        seen = seen | ((i < prefix) & (j < prefix))
        s = tl.where(seen, tl.dot(q, tl.trans(k)) * scale, -float("inf"))
        new_top = tl.maximum(top, tl.max(s, 1))
        shift = tl.where(new_top == -float("inf"), 0.0, new_top)
        p = tl.exp(s - shift[:, None])
        keep = tl.exp(top - shift)
        total = total * keep + tl.sum(p, 1)
        acc = acc * keep[:, None] + tl.dot(p.to(v.dtype), v)
        top = new_top
    tl.store(o_ptr + base + i * D + d, acc / total[:, None], mask=i < L)


def reference(q, k, v, prefix, window, causal):
    j = torch.arange(q.shape[1], device=q.device)
    i = j[:, None]
    seen = (i - j).abs() < (q.shape[1] if window is None else window)
    if causal:
        seen = seen & (j <= i)
    seen = seen | ((i < prefix) & (j < prefix))
    s = q @ k.transpose(-1, -2) * q.shape[-1] ** -0.5
    return torch.softmax(s.masked_fill(~seen, -float("inf")), -1) @ v


# kwitness: run
#   in q: T[H, L, D]
#   in k: T[H, L, D]
#   in v: T[H, L, D]
#   in prefix: int range(0, L)
#   in window: int range(1, L) optional
#   in causal: bool
#   T in f16 bf16
#   D in 16 32 64
#   ref reference
def run(q, k, v, prefix, window, causal):
    q, k, v = q.contiguous(), k.contiguous(), v.contiguous()
    heads, length, dim = q.shape
    o = q.new_empty(q.shape)
    _attention[(heads * triton.cdiv(length, 32),)](
        q, k, v, o, length, prefix, length if window is None else window, dim**-0.5, CAUSAL=causal, D=dim, BLOCK=32
    )
    return o
