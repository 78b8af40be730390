"""Kernels that are right on short inputs. Those named `bad_*` go wrong on long ones."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl


@triton.jit
def _attend(q, k, v, o, length, KEPT: tl.constexpr, D: tl.constexpr, B: tl.constexpr):
    first = tl.program_id(0).to(tl.int64) * B
    m, d = first + tl.arange(0, B), tl.arange(0, D)
    bq = tl.load(q + m[:, None] * D + d[None, :], m[:, None] < length, 0.0)
    top = tl.full((B,), -float("inf"), tl.float32)
    total, acc = tl.zeros((B,), tl.float32), tl.zeros((B, D), tl.float32)
    for start in range(0, first + B, B):
        n = start + tl.arange(0, B)
        bk = tl.load(k + n[:, None] * D + d[None, :], n[:, None] < length, 0.0)
        s = tl.where(n[None, :] <= m[:, None], tl.dot(bq, tl.trans(bk)) * D**-0.5, -float("inf"))
        new = tl.maximum(top, tl.max(s, 1))
        p, keep = tl.exp(s - new[:, None]), tl.exp(top - new)
        bv = tl.load(v + (n[:, None] % KEPT) * D + d[None, :], n[:, None] < length, 0.0)
        acc = tl.dot(p.to(bv.dtype), bv, acc * keep[:, None])
        total, top = total * keep + tl.sum(p, 1), new
    tl.store(o + m[:, None] * D + d[None, :], acc / total[:, None], m[:, None] < length)


def attend(q, k, v, kept):
    o = torch.empty_like(q)
    _attend[(triton.cdiv(len(q), 32),)](q, k, v, o, len(q), kept, 16, 32)
    return o


def causal_attention(q, k, v):
    return F.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=True)[0]


def masked_attention(q, k, v):
    places = torch.arange(len(q))
    scores = (q.float() @ k.float().T / 4).masked_fill(places[None, :] - places[:, None] > 0, -torch.inf)
    return (scores.softmax(-1) @ v.float()).to(q.dtype)


# kwitness: good_attention
#   in q: f16[L, 16] contiguous
#   in k: f16[L, 16] contiguous
#   in v: f16[L, 16] contiguous
#   try L=12000
#   ref masked_attention
def good_attention(q, k, v):
    return attend(q, k, v, 1 << 40)


# kwitness: bad_attention
#   in q: f16[L, 16] contiguous
#   in k: f16[L, 16] contiguous
#   in v: f16[L, 16] contiguous
#   try L=6000
#   ref causal_attention
def bad_attention(q, k, v):
    return attend(q, k, v, 4096)


# The second launch reads rows that a sample of the first leaves blank, and its maximum drops their NaN.
# kwitness: good_rectified
#   in q: f16[L, 16] contiguous
#   in k: f16[L, 16] contiguous
#   in v: f16[L, 16] contiguous
#   out y: f16[L, 16] = relu(scaled_dot_product_attention(q, k, v, is_causal=True))
#   try L=8000
def good_rectified(q, k, v):
    o = attend(q, k, v, 1 << 40)
    y = torch.empty_like(o)
    _rectify[(len(o),)](o, y)
    return y


@triton.jit
def _rectify(x, y):
    at = tl.program_id(0).to(tl.int64) * 16 + tl.arange(0, 16)
    tl.store(y + at, tl.maximum(tl.load(x + at), 0.0))


@triton.jit
def _total(x, y, n, chunks, CHUNK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    total = tl.zeros((CHUNK,), tl.float32)
    for chunk in range(chunks):
        at = chunk * CHUNK + tl.arange(0, CHUNK)
        total += tl.load(x + row * n + at, at < n, 0.0)
    tl.store(y + row, tl.sum(total))


# The count is kept in a byte, so no comparison gives the size away.
# kwitness: bad_chunk_count
#   in x: f32[M, N] contiguous
#   out y: f32[M] = sum(x, 1)
#   M <= 4
#   N <= 300000
def bad_chunk_count(x):
    y = x.new_empty(len(x))
    chunks = torch.tensor(triton.cdiv(x.shape[1], 1024)).byte().item()
    _total[(len(x),)](x, y, x.shape[1], chunks, 1024)
    return y


# kwitness: short_of_a_chunk
#   in x: f32[M, N] contiguous
#   out y: f32[M] = sum(x, 1)
#   M <= 4
def short_of_a_chunk(x):
    y = x.new_empty(len(x))
    chunk = 1024 if x.shape[1] <= 3_000_000 else 2048
    _total[(len(x),)](x, y, x.shape[1], triton.cdiv(x.shape[1], chunk), chunk)
    return y


# kwitness: too_large_to_try
#   in x: f32[M, N] contiguous
#   out y: f32[M] = sum(x, 1)
#   try M=100000 N=100000
def too_large_to_try(x):
    return short_of_a_chunk(x)


@triton.jit
def _least(x, y, n, BLOCK: tl.constexpr):
    least = tl.full([BLOCK], 2**31 - 1, tl.int32)
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        least = tl.minimum(least, tl.load(x + i, i < n, 2**31 - 1))
    tl.store(y, tl.min(least))


# Past 2^21 elements a formula's integers move into the graph, which must not change their minimum.
# kwitness: good_least_integer
#   in x: i32[N] contiguous
#   out y: i32[] = amin(x, 0)
#   N <= 2200000
#   try N=2200000
def good_least_integer(x):
    y = x.new_empty(())
    _least[(1,)](x, y, len(x), 1024)
    return y
