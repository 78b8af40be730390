"""Ops across the lanes of a block, against torch."""

import pytest
import torch
import triton
import triton.language as tl
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("gpu")


@triton.jit
def tile(ptr, M: tl.constexpr, N: tl.constexpr):
    return ptr + tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]


@triton.jit
def apply_kernel(out_ptr, x_ptr, FUNCTION: tl.constexpr, AXIS: tl.constexpr):
    x = tl.load(tile(x_ptr, 8, 16)).reshape(4, 2, 16)
    y = FUNCTION(x, AXIS)
    tl.store(out_ptr + tl.arange(0, y.numel), y.reshape(y.numel))


def check(function, reference, axis, dtype=torch.float32):
    x = torch.randint(-4, 5, (4, 2, 16)).to(dtype)
    expected = reference(x, axis)
    out = torch.empty(expected.shape, dtype=expected.dtype)
    apply_kernel[(1,)](out, x, function, axis)
    assert_close(out, expected)


@triton.jit
def total(x, axis: tl.constexpr):
    return tl.sum(x, axis)


@triton.jit
def spread(x, axis: tl.constexpr):
    return tl.max(x, axis) - tl.min(x, axis)


@triton.jit
def first_largest(x, axis: tl.constexpr):
    return tl.argmax(x, axis)


@triton.jit
def farther_from_zero(a, b):
    if tl.abs(a) > tl.abs(b):
        return tl.abs(a)
    return tl.abs(b)


@triton.jit
def largest_magnitude(x, axis: tl.constexpr):
    return tl.reduce(x, axis, farther_from_zero)


@triton.jit
def running_total(x, axis: tl.constexpr):
    return tl.cumsum(x, axis)


@triton.jit
def compose(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2


@triton.jit
def decay_backwards(x, axis: tl.constexpr):
    return tl.associative_scan((tl.full(x.shape, 0.5, x.dtype), x), axis, compose, reverse=True)[1]


def decay_backwards_reference(x, axis):
    steps = list(x.unbind(axis))
    for i in reversed(range(len(steps) - 1)):
        steps[i] = steps[i] + 0.5 * steps[i + 1]
    return torch.stack(steps, axis)


@triton.jit
def pick_by_magnitude(x, axis: tl.constexpr):
    return tl.gather(x, tl.abs(x).to(tl.int32) % x.shape[axis], axis)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (total, torch.sum),
        (spread, lambda x, axis: x.amax(axis) - x.amin(axis)),
        (first_largest, torch.argmax),
        (largest_magnitude, lambda x, axis: x.abs().amax(axis)),
        (running_total, torch.cumsum),
        (decay_backwards, decay_backwards_reference),
        (pick_by_magnitude, lambda x, axis: x.gather(axis, x.abs().long() % x.shape[axis])),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_along_each_axis(function, reference, axis):
    check(function, reference, axis)


@pytest.mark.parametrize("dtype", [torch.int8, torch.int64, torch.float16, torch.float64])
def test_reductions_of_each_width(dtype):
    check(total, torch.sum, 2, dtype)
    check(spread, lambda x, axis: x.amax(axis) - x.amin(axis), 0, dtype)


@triton.jit
def shuffle(x, axis: tl.constexpr):
    left, right = tl.split(tl.permute(x, 2, 0, 1))
    return tl.join(right, left * 2)


@triton.jit
def sort(x, axis: tl.constexpr):
    return tl.sort(x, axis)


@triton.jit
def count(x, axis: tl.constexpr):
    values = x.reshape(x.numel).to(tl.int32) + 4
    return tl.histogram(values, 16, mask=values != 3)


@triton.jit
def twice(x, axis: tl.constexpr):
    flat = x.reshape(x.numel)
    return tl.sort(tl.cat(flat, flat + 9, can_reorder=True))


@triton.jit
def leaky(a):
    if a > 0:
        return a
    return a * 0.5


@triton.jit
def mapped(x, axis: tl.constexpr):
    return tl.map_elementwise(leaky, x)


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (shuffle, lambda x, _: torch.stack([x[:, 1].T, x[:, 0].T * 2], -1)),
        (sort, lambda x, axis: x.sort(axis).values),
        (count, lambda x, _: (x[x != -1].long() + 4).bincount(minlength=16)),
        (twice, lambda x, _: torch.cat([x, x + 9]).flatten().sort().values),
        (mapped, lambda x, _: x.where(x > 0, x / 2)),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_rearrangements(function, reference):
    check(function, reference, 2)


@triton.jit
def dot_kernel(c_ptr, a_ptr, b_ptr, PRECISION: tl.constexpr):
    a, b, c = tl.load(tile(a_ptr, 16, 64)), tl.load(tile(b_ptr, 32, 64)), tl.load(tile(c_ptr, 16, 32))
    tl.store(tile(c_ptr, 16, 32), tl.dot(a, b.T, c, input_precision=PRECISION, out_dtype=c.dtype))


@pytest.mark.parametrize(
    ("dtype", "sum_dtype"),
    [(dtype, torch.float32) for dtype in (torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float32)]
    + [(torch.float16, torch.float16), (torch.float64, torch.float64), (torch.int8, torch.int32)],
)
def test_dot(dtype, sum_dtype):
    a, b = torch.randint(-5, 6, (16, 64)), torch.randint(-5, 6, (32, 64))
    c = torch.ones(16, 32, dtype=sum_dtype)
    dot_kernel[(1,)](c, a.to(dtype), b.to(dtype), "ieee")
    assert torch.equal(c.long(), a @ b.T + 1)


@pytest.mark.parametrize(("precision", "expected"), [("tf32", 64), ("tf32x3", 64 + 3 / 64), ("ieee", 64 + 3 / 64)])
def test_only_tf32_truncates(precision, expected):
    c = torch.zeros(16, 32)
    dot_kernel[(1,)](c, torch.full((16, 64), 1 + 3 / 4096), torch.ones(32, 64), precision)
    assert c.unique().tolist() == [expected]


@triton.jit
def scaled_dot_kernel(c_ptr, a_ptr, a_scale_ptr, b_ptr, b_scale_ptr):
    a, b = tl.load(tile(a_ptr, 16, 32)), tl.load(tile(b_ptr, 64, 32))
    a_scale, b_scale = tl.load(tile(a_scale_ptr, 16, 2)), tl.load(tile(b_scale_ptr, 32, 2))
    tl.store(tile(c_ptr, 16, 32), tl.dot_scaled(a, a_scale, "e2m1", b, b_scale, "e4m3"))


def test_scaled_dot():
    codes, b = torch.randint(16, (16, 64), dtype=torch.uint8), torch.randint(-4, 5, (64, 32))
    a_scale, b_scale = torch.randint(125, 130, (16, 2)), torch.randint(125, 130, (32, 2))
    c = torch.empty(16, 32)
    packed = codes[:, ::2] | codes[:, 1::2] << 4
    scaled_dot_kernel[(1,)](c, packed, a_scale.byte(), b.to(torch.float8_e4m3fn), b_scale.byte())
    magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    a = torch.cat([magnitudes, -magnitudes])[codes.long()] * 2.0 ** (a_scale - 127).repeat_interleave(32, 1)
    assert_close(c, a @ (b * 2.0 ** (b_scale - 127).repeat_interleave(32, 1).T))


def test_the_largest_block():
    @triton.jit
    def kernel(x_ptr, n):
        i = tl.arange(0, 1 << 20)
        x = tl.load(x_ptr + i, mask=i < n, other=0)
        tl.store(x_ptr + i, x - tl.max(x), mask=i < n)

    x = torch.arange(1_000_003)
    kernel[(1,)](x, len(x))
    assert torch.equal(x, torch.arange(-1_000_002, 1))
