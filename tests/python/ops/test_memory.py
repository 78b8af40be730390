"""Loads, stores and atomics, and what checked memory holds against them."""

import pytest
import torch
import triton
import triton.language as tl
from kwitness import standin
from kwitness.standin import CaseEnded


@triton.jit
def copy(y_ptr, x_ptr, n, start, stride):
    i = tl.arange(0, 64)
    tl.store(y_ptr + i, tl.load(x_ptr + start + i * stride, mask=i < n, other=-1))


@pytest.mark.parametrize(("start", "stride"), [(0, 1), (3, 2), (99, -1), (7, 0)])
def test_strided_loads(gpu, start, stride):
    y = torch.empty(64, dtype=torch.int16)
    copy[(1,)](y, torch.arange(100, dtype=torch.int16), 40, start, stride)
    assert y.tolist() == [start + i * stride for i in range(40)] + [-1] * 24


@pytest.mark.parametrize(("start", "stride", "element"), [(0, 1, 9), (0, 4, 12), (4, -3, -2), (2**30, 1, 2**30)])
def test_the_first_lane_out_of_bounds_is_named(gpu, start, stride, element):
    with pytest.raises(CaseEnded) as ended:
        copy[(1,)](torch.empty(64), torch.zeros(9), 10, start, stride)
    assert ended.value.kind == "out_of_bounds"
    assert ended.value.message == f"program 0 reads element {element} of x_ptr, whose storage has 9 elements"


def test_a_pointer_may_not_wander_into_another_tensor(gpu):
    x, y = torch.zeros(64), torch.zeros(64)
    with pytest.raises(CaseEnded, match="out_of_bounds.* of x_ptr"):
        copy[(1,)](y, x, 1, (y.data_ptr() - x.data_ptr()) // 4, 1)


@triton.jit
def read_word(y_ptr, x_ptr, byte):
    address = x_ptr.to(tl.int64) + byte
    tl.store(y_ptr, tl.load(address.to(tl.pointer_type(tl.int32))))


def test_addresses_can_be_computed_as_integers_but_must_be_aligned(gpu):
    x, y = torch.arange(8, dtype=torch.int8), torch.empty(1, dtype=torch.int32)
    read_word[(1,)](y, x, 4)
    assert y.item() == 0x07060504
    with pytest.raises(CaseEnded, match="misaligned: program 0 reads 4 bytes at byte 2 of x_ptr"):
        read_word[(1,)](y, x, 2)


@pytest.mark.parametrize(
    ("atomic", "expected"),
    [("add", 6), ("and", 8), ("or", -2), ("xor", -10), ("min", -6), ("max", 12), ("xchg", -6)],
)
def test_each_atomic(gpu, atomic, expected):
    @triton.jit
    def kernel(x_ptr, ATOMIC: tl.constexpr):
        tl.store(x_ptr + 1, ATOMIC(x_ptr, -6))

    x = torch.tensor([12, 0], dtype=torch.int32)
    kernel[(1,)](x, getattr(tl, f"atomic_{atomic}"))
    assert x.tolist() == [expected, 12]


def test_float_atomics(gpu):
    @triton.jit
    def kernel(out_ptr, x_ptr):
        x = tl.load(x_ptr + tl.program_id(0) * 4 + tl.arange(0, 4))
        at = out_ptr + tl.zeros((4,), tl.int32)
        tl.atomic_add(at, x, mask=x != -2)
        tl.atomic_max(at + 1, x)
        tl.atomic_min(at + 2, x)

    out = torch.tensor([0, -torch.inf, torch.inf])
    kernel[(2,)](out, -torch.arange(1.0, 9))
    assert out.tolist() == [-34, -1, -8]


@triton.jit
def with_poison(y_ptr, x_ptr, WHAT: tl.constexpr):
    """Only the first two elements of x have been written."""
    i = tl.arange(0, 16)
    x = tl.load(x_ptr + i)
    if WHAT == "add":
        x += 1
    elif WHAT == "where":
        x = tl.where(i < 2, x, 0)
    elif WHAT == "and":
        x = (x > 0) & (i < 2)
    elif WHAT == "row sums":
        x = tl.sum(x.reshape(8, 2), 1)[:, None].broadcast_to(8, 2).reshape(16)
    elif WHAT == "scan":
        x = tl.cumsum(x, 0)
    elif WHAT == "dot":
        x = tl.max(tl.dot(x[:, None].broadcast_to(16, 16), tl.full((16, 16), 1, tl.float32)), 1)
    elif WHAT == "address":
        x = tl.load(x_ptr + x.to(tl.int32))
    elif WHAT == "dead address":
        x = tl.load(x_ptr + x.to(tl.int32), mask=i < 2, other=0)
    elif WHAT == "branch":
        if tl.sum(x) > 0:
            tl.store(x_ptr, 0)
    tl.store(y_ptr + i, x)


def run_with_poison(what):
    x, y = torch.empty(16), torch.empty(16)
    x[:2] = 1
    with_poison[(1,)](y, x, what)
    return y


@pytest.mark.parametrize("what", ["add", "row sums", "scan", "dot"])
def test_poison_reaches_only_the_elements_that_it_feeds(gpu, what):
    assert gpu.taint(run_with_poison(what)) == ("uninitialized", 2)


@pytest.mark.parametrize("what", ["where", "and", "dead address"])
def test_discarded_poison_is_harmless(gpu, what):
    assert gpu.taint(run_with_poison(what)) is None


@pytest.mark.parametrize("fill", [0x7B, 0xFF, 0xFB])
@pytest.mark.parametrize(("what", "use"), [("address", "computes an address from"), ("branch", "branches on")])
def test_poison_may_not_decide_anything(what, use, fill):
    with standin.session(fill=fill), pytest.raises(CaseEnded) as ended:
        run_with_poison(what)
    assert ended.value.kind == "uninitialized"
    assert ended.value.message == f"program 0 {use} a value that comes from memory of x_ptr that nothing has written"


def test_poison_lasts_across_launches_until_it_is_overwritten(gpu):
    x, y = run_with_poison("scan"), torch.empty(64)
    copy[(1,)](y, x, 16, 0, 1)
    assert gpu.taint(y) == ("uninitialized", 2)
    x.zero_()
    copy[(1,)](y, x, 16, 0, 1)
    assert gpu.taint(y) is None


def test_dead_lanes_without_other_are_zero_but_undefined(gpu):
    @triton.jit
    def kernel(y_ptr, x_ptr, n):
        i = tl.arange(0, 4)
        tl.store(y_ptr + i, tl.load(x_ptr + i, mask=i < n) + 1)

    y = torch.empty(5)
    kernel[(1,)](y, torch.ones(3), 3)
    assert y[:4].tolist() == [2, 2, 2, 1]
    assert gpu.taint(y[:3]) is None
    assert gpu.taint(y[:4]) == ("undefined_value", 3)
    assert gpu.taint(y) == ("unwritten_output", 4)


@pytest.mark.parametrize(
    ("start", "n", "false_hint"),
    [(8, 16, None), (6, 64, "multiple_of"), (8, 14, "max_contiguous"), (8, 100, "assume")],
)
def test_hints(start, n, false_hint):
    @triton.jit
    def kernel(y_ptr, start, n):
        tl.assume(n < 100)
        i = tl.multiple_of(start + tl.arange(0, 8), 8)
        tl.store(y_ptr + tl.max_contiguous(i % n, 8), 1)

    with standin.session() as session:
        kernel[(1,)](torch.empty(16), start, n)
    assert [warning["message"].split()[1] for warning in session.warnings] == ([false_hint] if false_hint else [])
