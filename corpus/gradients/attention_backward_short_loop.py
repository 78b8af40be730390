import torch
import triton
import triton.language as tl


@triton.jit
def _forward(q_ptr, k_ptr, v_ptr, o_ptr, lse_ptr, L, scale, D: tl.constexpr, BLOCK: tl.constexpr):
    first = tl.program_id(0).to(tl.int64) * BLOCK
    i, d = first + tl.arange(0, BLOCK), tl.arange(0, D)[None, :]
    q = tl.load(q_ptr + i[:, None] * D + d, mask=i[:, None] < L, other=0.0)
    top = tl.full((BLOCK,), -float("inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    acc = tl.zeros((BLOCK, D), tl.float32)
    for start in range(0, first + 1, BLOCK):
        j = start + tl.arange(0, BLOCK)
        k = tl.load(k_ptr + j[:, None] * D + d, mask=j[:, None] < L, other=0.0)
        v = tl.load(v_ptr + j[:, None] * D + d, mask=j[:, None] < L, other=0.0)
        s = tl.where(j[None, :] <= i[:, None], tl.dot(q, tl.trans(k)) * scale, -float("inf"))
        new_top = tl.maximum(top, tl.max(s, 1))
        p, keep = tl.exp(s - new_top[:, None]), tl.exp(top - new_top)
        total = total * keep + tl.sum(p, 1)
        acc = acc * keep[:, None] + tl.dot(p.to(v.dtype), v)
        top = new_top
    tl.store(o_ptr + i[:, None] * D + d, acc / total[:, None], mask=i[:, None] < L)
    tl.store(lse_ptr + i, top + tl.log(total), mask=i < L)


@triton.jit
def _backward(saved, g_ptr, dq_ptr, dk_ptr, dv_ptr, L, scale, D: tl.constexpr, BLOCK: tl.constexpr):
    q_ptr, k_ptr, v_ptr, o_ptr, lse_ptr = saved
    first = tl.program_id(0).to(tl.int64) * BLOCK
    j, d = first + tl.arange(0, BLOCK), tl.arange(0, D)[None, :]
    k = tl.load(k_ptr + j[:, None] * D + d, mask=j[:, None] < L, other=0.0)
    v = tl.load(v_ptr + j[:, None] * D + d, mask=j[:, None] < L, other=0.0)
    scaled_k = (k * scale).to(k.dtype)
    dk = tl.zeros((BLOCK, D), tl.float32)
    dv = tl.zeros((BLOCK, D), tl.float32)
    for start in range(first, L - 1, BLOCK):
        i = start + tl.arange(0, BLOCK)
        rows, live = i[:, None] * D + d, i[:, None] < L
        q = tl.load(q_ptr + rows, mask=live, other=0.0)
        g = tl.load(g_ptr + rows, mask=live, other=0.0)
        o = tl.load(o_ptr + rows, mask=live, other=0.0)
        lse = tl.load(lse_ptr + i, mask=i < L, other=0.0)
        p = tl.where(j[None, :] <= i[:, None], tl.exp(tl.dot(q, tl.trans(scaled_k)) - lse[:, None]), 0.0)
        delta = tl.sum(g.to(tl.float32) * o, 1)
        ds = (p * (tl.dot(g, tl.trans(v)) - delta[:, None]) * scale).to(q.dtype)
        dv += tl.dot(tl.trans(p.to(g.dtype)), g)
        dk += tl.dot(tl.trans(ds), q)
        tl.atomic_add(dq_ptr + rows, tl.dot(ds, k), mask=live)
    tl.store(dk_ptr + j[:, None] * D + d, dk, mask=j[:, None] < L)
    tl.store(dv_ptr + j[:, None] * D + d, dv, mask=j[:, None] < L)


class CausalAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx, q, k, v):
        length, dim = q.shape
        o, lse = q.new_empty(q.shape), q.new_empty(length, dtype=torch.float32)
        _forward[(triton.cdiv(length, 16),)](q, k, v, o, lse, length, dim**-0.5, D=dim, BLOCK=16)
        ctx.save_for_backward(q, k, v, o, lse)
        return o

    @staticmethod
    def backward(ctx, g):
        length, dim = g.shape
        dq, dk, dv = g.new_zeros(g.shape, dtype=torch.float32), g.new_empty(g.shape), g.new_empty(g.shape)
        grid = (triton.cdiv(length, 16),)
        _backward[grid](ctx.saved_tensors, g.contiguous(), dq, dk, dv, length, dim**-0.5, D=dim, BLOCK=16)
        return dq.to(g.dtype), dk, dv


def reference(q, k, v):
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)


# kwitness: run
#   in q: T[L, D] range(-8, 8) contiguous
#   in k: T[L, D] range(-8, 8) contiguous
#   in v: T[L, D] range(-8, 8) contiguous
#   T in f16 bf16
#   D in 16 32
#   grad q k v
#   ref reference
def run(q, k, v):
    return CausalAttention.apply(q, k, v)
