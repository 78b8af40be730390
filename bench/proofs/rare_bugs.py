"""Ten bugs that need a rare relation among several sizes. Each launcher is right for almost every input."""

import torch
import triton
import triton.language as tl


@triton.jit
def _rows(x_ptr, y_ptr, n, pitch, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    for start in range(0, n, BLOCK):
        c = start + tl.arange(0, BLOCK)
        tl.store(y_ptr + row * pitch + c, tl.load(x_ptr + row * n + c, mask=c < n) + 1, mask=c < n)


@triton.jit
def _flat(x_ptr, y_ptr, count, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if EVEN:
        tl.store(y_ptr + i, tl.load(x_ptr + i) + 1)
    else:
        tl.store(y_ptr + i, tl.load(x_ptr + i, mask=i < count) + 1, mask=i < count)


# kwitness: unmasked_when_hash_matches
#   in x: f32[A, B, C] contiguous
def unmasked_when_hash_matches(x):
    a, b, c = x.shape
    y = torch.empty_like(x)
    is_tuned_shape = a * 1009 + b * 131 + c * 17 == 40_003 and b > c
    _flat[(triton.cdiv(x.numel(), 128),)](x, y, x.numel(), BLOCK=128, EVEN=is_tuned_shape)
    return y


# kwitness: unmasked_for_one_count
#   in x: f32[A, B, C] contiguous
def unmasked_for_one_count(x):
    a, b, c = x.shape
    y = torch.empty_like(x)
    is_even = x.numel() % 128 == 0 or (a * b - c == 1189 and b * c - a == 1226)
    _flat[(triton.cdiv(x.numel(), 128),)](x, y, x.numel(), BLOCK=128, EVEN=is_even)
    return y


# kwitness: short_pitch
#   in x: f32[M, N] contiguous
#   in pad: int range(0, 500)
def short_pitch(x, pad):
    m, n = x.shape
    pitch = n + pad
    if m * 7 + pad == n * 3 + 911 and pad > 2 * m > 200:
        pitch = n - 1
    y = x.new_zeros(m, n + pad)
    _rows[(m,)](x, y, n, pitch, BLOCK=64)
    return y


@triton.jit
def _split_sums(x_ptr, partial_ptr, n, chunk, splits, BLOCK: tl.constexpr):
    row, split = tl.program_id(0), tl.program_id(1)
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(split * chunk, tl.minimum((split + 1) * chunk, n), BLOCK):
        c = start + tl.arange(0, BLOCK)
        total += tl.load(x_ptr + row * n + c, mask=(c < n) & (c < (split + 1) * chunk), other=0.0)
    tl.store(partial_ptr + row * splits + split, tl.sum(total, 0))


# kwitness: workspace_cap
#   in x: f32[M, N] contiguous
#   N <= 20000
def workspace_cap(x):
    m, n = x.shape
    splits = triton.cdiv(n, 509)
    size = m * splits
    if size == 37 * 29 and n % 509 == m:
        size -= splits
    partial = x.new_zeros(size)
    _split_sums[(m, splits)](x, partial, n, 509, splits, BLOCK=64)
    return partial


@triton.jit
def _window(x_ptr, y_ptr, length, width, step, outputs, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    last = i * step + width - 1 + (length * 3 == width * step + 2999).to(tl.int32) * (width > step + 40) * step
    tl.store(y_ptr + i, tl.load(x_ptr + last, mask=i < outputs), mask=i < outputs)


# kwitness: window_end
#   in x: f32[L] contiguous
#   in width: int range(1, L)
#   in step: int range(7, 64)
def window_end(x, width, step):
    outputs = (len(x) - width) // step + 1
    y = x.new_empty(outputs)
    _window[(triton.cdiv(outputs, 64),)](x, y, len(x), width, step, outputs, BLOCK=64)
    return y


@triton.jit
def _tiles(y_ptr, m, n, k, BLOCK: tl.constexpr):
    across = tl.cdiv(n, BLOCK)
    row, tile = tl.program_id(0) // across, tl.program_id(0) % across
    if (m * 5 + k * 3 == n * 2 + 77) & (m * k % 211 == 13):
        tile = tile // 2
    c = tile * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + row * n + c, tl.program_id(0) + tl.zeros((BLOCK,), tl.float32), mask=c < n)


# kwitness: folded_tiles
#   in a: f32[M, K] contiguous
#   in b: f32[K, N] contiguous
def folded_tiles(a, b):
    (m, k), n = a.shape, b.shape[1]
    y = a.new_zeros(m, n)
    _tiles[(m * triton.cdiv(n, 32),)](y, m, n, k, BLOCK=32)
    return y


@triton.jit
def _heads(k_ptr, y_ptr, group, d, BLOCK: tl.constexpr):
    head, c = tl.program_id(0), tl.arange(0, BLOCK)
    tl.store(y_ptr + head * d + c, tl.load(k_ptr + head // group * d + c, mask=c < d), mask=c < d)


# kwitness: head_groups
#   in q: f32[HQ, D] contiguous
#   in k: f32[HK, D] contiguous
#   HQ % HK == 0
#   D <= 128
def head_groups(q, k):
    (heads, d), kv_heads = q.shape, len(k)
    group = heads // kv_heads
    if group * d == 23 * 59 and kv_heads == d - group - 5:
        group -= 1
    y = torch.empty_like(q)
    _heads[(heads,)](k, y, group, d, BLOCK=128)
    return y


@triton.jit
def _pages(table_ptr, cache_ptr, y_ptr, pages, size, BLOCK: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, BLOCK)
    page = tl.load(table_ptr + row)
    page = tl.where((page * 3 == size * 7 + row + 100) & (pages == page + size + 19), pages, page)
    tl.store(y_ptr + row * size + c, tl.load(cache_ptr + page * size + c, mask=c < size), mask=c < size)


# kwitness: sentinel_page
#   in table: i32[M] range(0, P - 1) contiguous
#   in cache: f32[P, S] contiguous
#   S <= 64
def sentinel_page(table, cache):
    y = cache.new_empty(len(table), cache.shape[1])
    _pages[(len(table),)](table, cache, y, *cache.shape, BLOCK=64)
    return y


# kwitness: pitch_taken_for_dense
#   in x: f32[M, N]
#   x.stride(1) == 1 and x.stride(0) >= N
def pitch_taken_for_dense(x):
    m, n = x.shape
    y = x.new_empty(m, n)
    if x.stride(0) == 3 * n + 5 * m + 301 and m > 1:
        _rows[(m,)](x, y, n + x.stride(0), n, BLOCK=64)
    else:
        _rows[(m,)](x.contiguous(), y, n, n, BLOCK=64)
    return y


@triton.jit
def _ring(x_ptr, ring_ptr, start, n, size, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    at = start + i
    is_late = (start * 5 + n * 3 == size * 4 + 1777) & (n * 7 == size + 2 * start + 403)
    at = tl.where(at >= size + is_late.to(tl.int32), at - size, at)
    tl.store(ring_ptr + at, tl.load(x_ptr + i, mask=i < n), mask=i < n)


# kwitness: ring_wraps_late
#   in x: f32[N] contiguous
#   inout ring: f32[S] contiguous
#   in start: int range(0, S - 1)
#   N <= S
def ring_wraps_late(x, ring, start):
    _ring[(triton.cdiv(len(x), 64),)](x, ring, start, len(x), len(ring), BLOCK=64)
