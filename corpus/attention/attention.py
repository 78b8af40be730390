import torch
import triton
import triton.language as tl


@triton.jit
def _attention(q_ptr, k_ptr, v_ptr, o_ptr, L, S, D, scale, sq, sk, sv, BLOCK: tl.constexpr, BLOCK_D: tl.constexpr):
    pid = tl.program_id(0).to(tl.int64)
    tiles = tl.cdiv(L, BLOCK)
    h, i = pid // tiles, pid % tiles * BLOCK + tl.arange(0, BLOCK)[:, None]
    d = tl.arange(0, BLOCK_D).to(tl.int64)[None, :]
    q = tl.load(q_ptr + h * sq[0] + i * sq[1] + d * sq[2], mask=(i < L) & (d < D), other=0.0)
    top = tl.full((BLOCK,), -float("inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    acc = tl.zeros((BLOCK, BLOCK_D), tl.float32)
    for start in range(0, S, BLOCK):
        j = start + tl.arange(0, BLOCK).to(tl.int64)
        live = (j[:, None] < S) & (d < D)
        k = tl.load(k_ptr + h * sk[0] + j[:, None] * sk[1] + d * sk[2], mask=live, other=0.0)
        v = tl.load(v_ptr + h * sv[0] + j[:, None] * sv[1] + d * sv[2], mask=live, other=0.0)
        s = tl.where(j[None, :] < S, tl.dot(q, tl.trans(k)), -float("inf"))
        new_top = tl.maximum(top, tl.max(s, 1))
        p = tl.exp((s - new_top[:, None]) * scale)
        keep = tl.exp((top - new_top) * scale)
        total = total * keep + tl.sum(p, 1)
        acc = acc * keep[:, None] + tl.dot(p.to(v.dtype), v)
        top = new_top
    tl.store(o_ptr + (h * L + i) * D + d, acc / total[:, None], mask=(i < L) & (d < D))


def reference(q, k, v):
    return torch.softmax(q @ k.transpose(-1, -2) * q.shape[-1] ** -0.5, -1) @ v


# kwitness: run
#   in q: T[H, L, D]
#   in k: T[H, S, D]
#   in v: T[H, S, D]
#   T in f16 bf16
#   D <= 64
#   ref reference
def run(q, k, v):
    heads, length, dim = q.shape
    padded = max(16, triton.next_power_of_2(dim))
    scale = dim**-0.5
    o = q.new_empty(q.shape)
    _attention[(heads * triton.cdiv(length, 32),)](
        q, k, v, o, length, k.shape[1], dim, scale, q.stride(), k.stride(), v.stride(), BLOCK=32, BLOCK_D=padded
    )
    return o
