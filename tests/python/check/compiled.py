"""Kernels that are right as TTIR, and whose faults show only in what the real compiler makes of them."""

import torch
import triton
import triton.language as tl


@triton.jit
def _reverse(x, scratch, y, n, BARRIER: tl.constexpr):
    i = tl.arange(0, 128)
    tl.store(scratch + i, tl.load(x + i, i < n), i < n)  # the write
    if BARRIER:
        tl.debug_barrier()
    back = tl.load(scratch + n - 1 - i, i < n)  # the read
    tl.store(y + i, back, i < n)


def reverse(x, barrier):
    y = torch.empty_like(x)
    _reverse[(1,)](x, torch.empty_like(x), y, x.numel(), barrier)
    return y


# kwitness: bad_no_barrier
#   in x: f32[N] contiguous
#   out y: f32[N] = flip(x, 0)
#   N <= 128
def bad_no_barrier(x):
    return reverse(x, False)


# kwitness: good_barrier
#   in x: f32[N] contiguous
#   out y: f32[N] = flip(x, 0)
#   N <= 128
def good_barrier(x):
    return reverse(x, True)


@triton.jit
def _double(x, n):
    i = tl.program_id(0) * 16 + tl.arange(0, 16)
    tl.store(x + i, 2 * tl.load(x + i, i < n), i < n)


# Its 112 spare threads load what the other 16 overwrite.
# kwitness: good_spare_threads
#   inout x: f32[N] contiguous = 2 * x
def good_spare_threads(x):
    _double[(triton.cdiv(x.numel(), 16),)](x, x.numel())


@triton.jit
def _stamp(step, y, n):
    now = tl.load(step)
    tl.store(step, now + 1)
    i = tl.arange(0, 128)
    tl.store(y + i, now, i < n)


# Here the spare threads use their copy.
# kwitness: bad_used_copy
#   in x: f32[N] contiguous
#   out y: f32[N] = 0 * x
#   N <= 128
def bad_used_copy(x):
    y = torch.empty_like(x)
    _stamp[(1,)](x.new_zeros(1), y, x.numel())
    return y


@triton.jit
def _count_down(left):
    now = tl.load(left)
    if now > 0:
        tl.store(left, now - 1)


# A spare thread may see the new value and take the other path, which does no harm.
# kwitness: warn_spare_branch
#   inout left: i32[1] contiguous range(0, 3) = maximum(left - 1, 0)
def warn_spare_branch(left):
    _count_down[(1,)](left)


@triton.jit
def _append(length, y):
    at = tl.load(length)
    tl.store(length, at + 1)
    i = tl.arange(0, 128)
    tl.store(y + at * 128 + i, 1.0)


# kwitness: bad_racing_address
#   in x: f32[1]
#   out y: f32[256] = where(arange(256) < 128, 1.0, 0.0)
def bad_racing_address(x):
    y = x.new_zeros(256)
    _append[(1,)](torch.zeros(1, dtype=torch.int32, device=x.device), y)
    return y


@triton.jit
def _sine(x, y):
    i = tl.arange(0, 4)
    tl.store(y + i, tl.sin(tl.load(x + i)))


# libdevice reduces a large argument in local memory, whose addresses Triton keeps in 32 bits.
# kwitness: good_local_memory
#   in x: f64[4] contiguous range(1e10, 1e12)
#   out y: f64[4] = sin(x)
def good_local_memory(x):
    y = torch.empty_like(x)
    _sine[(1,)](x, y)
    return y


@triton.jit
def _put(x, y, n):
    i = tl.arange(0, 32)
    tl.store(y + i * 0, tl.load(x + i, i < n), i < n)


# kwitness: bad_duplicate_addresses
#   in x: f32[N] contiguous
#   out y: f32[] = x[-1]
#   N <= 32
def bad_duplicate_addresses(x):
    y = x.new_empty(())
    _put[(1,)](x, y, x.numel())
    return y


@triton.jit
def _first_nonzero(a, b):
    return tl.where(a != 0, a, b)


@triton.jit
def _pick(x, y, n):
    i = tl.arange(0, 32)
    tl.store(y, tl.reduce(tl.load(x + i, i < n, 0), 0, _first_nonzero))


# kwitness: bad_reduction_order
#   in x: i32[N] contiguous range(0, 3)
#   out y: i32[] = x[argmax(where(x != 0, 1, 0))]
#   N <= 32
def bad_reduction_order(x):
    y = x.new_empty(())
    _pick[(1,)](x, y, x.numel(), num_warps=1)
    return y


@triton.jit
def _copy_rows(x, y, width, HINT: tl.constexpr):
    start = tl.program_id(0) * width
    if HINT:
        start = tl.multiple_of(start, 4)
    i = tl.arange(0, 128)
    tl.store(y + tl.program_id(0) * 128 + i, tl.load(x + start + i))


def copy_rows(x, warps):
    y = x.new_empty(x.shape[0], 128)
    _copy_rows[(x.shape[0],)](x, y, x.shape[1], True, num_warps=warps)
    return y


# kwitness: bad_false_hint
#   in x: f32[M, N] contiguous
#   out y: f32[M, 128] = x[:, :128]
#   N >= 128
def bad_false_hint(x):
    return copy_rows(x, 1)


# With one lane for each thread, the compiler has no use for the hint.
# kwitness: warn_false_hint
#   in x: f32[M, N] contiguous
#   out y: f32[M, 128] = x[:, :128]
#   N >= 128
def warn_false_hint(x):
    return copy_rows(x, 4)


@triton.jit
def _negate(x, y, n):
    i = tl.program_id(0) * 512 + tl.arange(0, 512)
    tl.store(y + i, -tl.load(x + i, i < n), i < n)


_kept = []


# kwitness: bad_kept_kernel
#   in x: f32[N] contiguous
#   out y: f32[N] = -x
def bad_kept_kernel(x):
    y = torch.empty_like(x)
    if not _kept:
        _kept.append(_negate.warmup(x, y, 4096, grid=(1,)))
    _kept[0][(triton.cdiv(x.numel(), 512), 1, 1)](x, y, x.numel())
    return y


@triton.jit
def _product(a, b, c, k, DEPTH: tl.constexpr):
    i, j = tl.arange(0, 64), tl.arange(0, DEPTH)
    total = tl.zeros([64, 64], tl.float32)
    for start in range(0, k, DEPTH):
        left = tl.load(a + i[:, None] * k + start + j[None, :], start + j[None, :] < k, 0)
        right = tl.load(b + (start + j[:, None]) * 64 + i[None, :], start + j[:, None] < k, 0)
        total = tl.dot(left, right, total)
    tl.store(c + i[:, None] * 64 + i[None, :], total)


def product(a, b, depth):
    c = a.new_empty(64, 64)
    _product[(1,)](a, b, c, a.shape[1], depth, num_stages=5)
    return c


# It is pipelined, and so too large, only where K is a multiple of 16.
# kwitness: bad_shared_memory
#   in a: f16[64, K] contiguous
#   in b: f16[K, 64] contiguous
#   out c: f16[64, 64] = a @ b
def bad_shared_memory(a, b):
    return product(a, b, 256)


# kwitness: good_tensor_cores
#   in a: f16[64, K] contiguous
#   in b: f16[K, 64] contiguous
#   out c: f16[64, 64] = a @ b
def good_tensor_cores(a, b):
    return product(a, b, 32)


@triton.jit
def _tanh(x, y):
    wide = tl.load(x)
    tl.store(y, tl.inline_asm_elementwise("tanh.approx.bf16 $0, $1;", "=h,h", [wide], tl.bfloat16, True, 1))


# The instruction needs sm_90.
# kwitness: hopper_only
#   in x: bf16[1] contiguous
#   out y: bf16[1] = tanh(x)
def hopper_only(x):
    y = torch.empty_like(x)
    _tanh[(1,)](x, y)
    return y
