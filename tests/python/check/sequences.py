"""Launchers that keep something from call to call. Each `bad_` one has a `good_` twin."""

import torch
import triton
import triton.language as tl

KEPT = {}


@triton.jit
def _axpy(x, y, out, n, a, b, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, a * tl.load(x + i, i < n, 0.0) + b * tl.load(y + i, i < n, 0.0), i < n)


@triton.jit
def _multiply(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n, 0.0) * tl.load(y + i, i < n, 0.0), i < n)


@triton.jit
def _total(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out, tl.sum(tl.load(x + i, i < n, 0.0)))


def axpy(x, y, a, b, out=None):
    out = torch.empty_like(x) if out is None else out
    _axpy[(triton.cdiv(len(x), 64),)](x, y, out, len(x), a, b, 64)
    return out


def multiply(x, y, out=None):
    out = torch.empty_like(x) if out is None else out
    _multiply[(triton.cdiv(len(x), 64),)](x, y, out, len(x), 64)
    return out


def kept(key, make):
    if key not in KEPT:
        KEPT[key] = make()
    return KEPT[key]


def padded_sum(x, clears):
    padded, y = kept("padded", lambda: x.new_zeros(64)), x.new_empty(())
    if clears:
        padded.zero_()
    axpy(x, x, 1.0, 0.0, out=padded)
    _total[(1,)](padded, y, 64, 64)
    return y


# kwitness: bad_stale_padding
#   in x: f32[N] contiguous
#   N <= 64
#   out y: f32[] = sum(x)
def bad_stale_padding(x):
    return padded_sum(x, clears=False)


# kwitness: good_stale_padding
#   in x: f32[N] contiguous
#   N <= 64
#   out y: f32[] = sum(x)
def good_stale_padding(x):
    return padded_sum(x, clears=True)


# kwitness: bad_cache_key
#   in x: f32[N] contiguous
#   in s: float range(1, 2)
#   out y: f32[N] = x * s
def bad_cache_key(x, s):
    return multiply(x, kept(len(x), lambda: torch.full_like(x, s)))


# kwitness: good_cache_key
#   in x: f32[N] contiguous
#   in s: float range(1, 2)
#   N <= 500
#   out y: f32[N] = x * s
def good_cache_key(x, s):
    return multiply(x, kept((len(x), s), lambda: torch.full_like(x, s)))


# kwitness: bad_first_call
#   in x: f32[N] contiguous
#   out y: f32[N] = 2 * x
def bad_first_call(x):
    y, n = torch.empty_like(x), len(x)
    is_whole = kept("whole", lambda: n % 16 == 0)
    _axpy[(triton.cdiv(n, 16),)](x, x, y, triton.cdiv(n, 16) * 16 if is_whole else n, 1.0, 1.0, 16)
    return y


# kwitness: bad_kept_result
#   in x: f32[N] contiguous
#   N <= 64
#   out y: f32[N] = 2 * x
def bad_kept_result(x):
    return axpy(x, x, 1.0, 1.0, out=kept("y", lambda: x.new_empty(64)))[: len(x)]


# kwitness: good_kept_result
#   in x: f32[N] contiguous
#   N <= 64
#   out y: f32[N] overwritten = 2 * x
def good_kept_result(x):
    return bad_kept_result(x)


DEVICE = "cuda" if torch.cuda.is_available() else "cpu"  # A reproducer may have no GPU.
WORKSPACE = torch.empty(64, device=DEVICE)
SENTINELS = torch.empty(64, dtype=torch.int32, device=DEVICE)


# kwitness: bad_unwritten
#   in x: f32[N] contiguous
#   N <= 64
#   out y: f32[N] = x
def bad_unwritten(x):
    return axpy(x, WORKSPACE, 1.0, 0.0)


@triton.jit
def _set_if_sentinel(x, marks, y, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(y + i, tl.load(x + i, i < n, 0.0), (i < n) & (tl.load(marks + i, i < n, 0) == -1))


# kwitness: good_unwritten
#   in x: f32[N] contiguous
#   N <= 64
#   out y: f32[N] = x
def good_unwritten(x):
    y, n, marked = torch.empty_like(x), len(x), KEPT.get("marked", 0)
    SENTINELS[marked:n].fill_(-1)  # These look like one of the fills.
    KEPT["marked"] = max(marked, n)
    _set_if_sentinel[(1,)](axpy(x, x, 1.0, 0.0, out=WORKSPACE), SENTINELS, y, n, 64)
    return y


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, way):
        ctx.way, ctx.slope, ctx.y = way, axpy(x, x, 1.0, 1.0), multiply(x, x)
        KEPT["slope"] = ctx.slope
        return ctx.y.detach()

    @staticmethod
    def backward(ctx, dy):
        slope = KEPT["slope"] if ctx.way == "global" else ctx.slope
        out = {"output": ctx.y, "saved": slope, "refuses": slope}.get(ctx.way)
        dx = multiply(slope, dy.contiguous(), out)
        if ctx.way == "refuses":
            del ctx.slope
        return dx, None


# kwitness: good_backward
#   in x: f32[N] contiguous range(-9, 9)
#   out y: f32[N] = x * x
#   grad x
def good_backward(x):
    return Square.apply(x, "plain")


# kwitness: bad_backward_into_output
#   in x: f32[N] contiguous range(-9, 9)
#   out y: f32[N] = x * x
#   grad x
def bad_backward_into_output(x):
    return Square.apply(x, "output")


# kwitness: good_backward_into_output
#   in x: f32[N] contiguous range(-9, 9)
#   out y: f32[N] overwritten = x * x
#   grad x
def good_backward_into_output(x):
    return Square.apply(x, "output")


# kwitness: bad_second_backward
#   in x: f32[N] contiguous range(-9, 9)
#   out y: f32[N] = x * x
#   grad x
def bad_second_backward(x):
    return Square.apply(x, "saved")


# kwitness: good_second_backward
#   in x: f32[N] contiguous range(-9, 9)
#   out y: f32[N] = x * x
#   grad x
#   upstream once
def good_second_backward(x):
    return Square.apply(x, "saved")


# kwitness: good_second_backward_refused
#   in x: f32[N] contiguous range(-9, 9)
#   out y: f32[N] = x * x
#   grad x
def good_second_backward_refused(x):
    return Square.apply(x, "refuses")


# kwitness: bad_saved_globally
#   in x: f32[N] contiguous range(-9, 9)
#   out y: f32[N] = x * x
#   grad x
def bad_saved_globally(x):
    return Square.apply(x, "global")


# kwitness: bad_third_call
#   in x: f32[N] contiguous
#   out y: f32[N] = x
def bad_third_call(x):
    sizes = kept("sizes", set)
    sizes.add(len(x))
    return axpy(x, x, 1.0, float(len(sizes) > 2))
