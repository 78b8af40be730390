"""A small library. Each bug leaves the results that its tests look at as a GPU would give them."""

import torch
import triton
import triton.language as tl

BLOCK = tl.constexpr(64)


@triton.jit
def _twice(x):
    return 2 * x


@triton.jit
def _double(x_ptr, y_ptr, n, NEGATE: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n)
    if NEGATE:
        tl.store(y_ptr + i, -_twice(x), mask=i < n)  # never reached
    else:
        tl.store(y_ptr + i, _twice(x), mask=i < n)


def double(x, y=None):
    y = torch.empty_like(x) if y is None else y
    _double[(triton.cdiv(x.numel(), 64),)](x, y, x.numel(), False)
    return y


@triton.autotune([triton.Config({"SIZE": 32}), triton.Config({"SIZE": 64})], key=["n"])
@triton.jit
def _overread(x_ptr, y_ptr, n, SIZE: tl.constexpr, TYPE: tl.constexpr):
    i = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    x = tl.load(x_ptr + i)  # no mask
    tl.store(y_ptr + i, x.to(TYPE), mask=i < n)


def overread(x):
    y = torch.empty_like(x)
    _overread[lambda meta: (triton.cdiv(x.numel(), meta["SIZE"]),)](x, y, x.numel(), TYPE=tl.float32)
    return y


@triton.jit
def _move(from_ptr, to_ptr, n):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(to_ptr + i, tl.load(from_ptr + i, mask=i < n), mask=i < n)


def shift(x):
    """In place, so a program overwrites what its neighbour reads."""
    _move[(triton.cdiv(x.numel(), 64),)](x[1:], x, x.numel() - 1)


@triton.jit
def _accumulate(x_ptr, sum_ptr):
    i = tl.arange(0, BLOCK)
    tl.store(sum_ptr + i, tl.load(sum_ptr + i) + tl.load(x_ptr + i))


def accumulate(x, total=None):
    total = torch.empty_like(x) if total is None else total
    _accumulate[(1,)](x, total)
    return total


@triton.jit
def _reverse(x_ptr, scratch_ptr, y_ptr):
    i = tl.arange(0, 128)
    tl.store(scratch_ptr + i, tl.load(x_ptr + i))
    tl.store(y_ptr + i, tl.load(scratch_ptr + 127 - i))  # no barrier


def reverse(x):
    y = torch.empty_like(x)
    _reverse[(1,)](x, torch.zeros_like(x), y)
    return y


@triton.jit
def _lookup(index_ptr, table_ptr, y_ptr):
    i = tl.arange(0, BLOCK)
    tl.store(y_ptr + i, tl.load(table_ptr + 1 + tl.load(index_ptr + i)))


@triton.jit
def _maximum(x_ptr, best_ptr):
    tl.atomic_max(best_ptr, tl.max(tl.load(x_ptr + tl.arange(0, BLOCK))))


def maximum(x):
    best = x.new_empty(())
    _maximum[(1,)](x, best)
    return best


def lookup(index, table):
    y = table.new_empty(64)
    _lookup[(1,)](index, table, y)
    return y


@triton.jit
def _gather_rows(pointers_ptr, y_ptr):
    row = tl.load(pointers_ptr + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    i = tl.arange(0, 8)
    tl.store(y_ptr + tl.program_id(0) * 8 + i, tl.load(row + i))


def gather_rows(pointers):
    y = torch.empty(len(pointers), 8, device="cuda")
    _gather_rows[(len(pointers),)](pointers, y)
    return y


@triton.jit
def _iterate(x_ptr, steps):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i)
    for _ in range(steps):
        x = tl.sin(x)
    tl.store(x_ptr + i, x)


def iterate(x, steps):
    _iterate[(triton.cdiv(x.numel(), 64),)](x, steps)


@triton.jit
def _copy(x_ptr, y_ptr, n):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y_ptr + i, tl.load(x_ptr + i, mask=i < n), mask=i < n)


def copy(x, n, y=None):
    """Copies the first n elements."""
    y = torch.empty_like(x) if y is None else y
    _copy[(triton.cdiv(n, 64),)](x, y, n)
    return y


@triton.jit
def _whole_block(x_ptr):
    return tl.load(x_ptr + tl.arange(0, BLOCK))


@triton.jit
def _block_sum(x_ptr, y_ptr):
    tl.store(y_ptr, tl.sum(_whole_block(x_ptr)))


@triton.jit
def _block_max(x_ptr, y_ptr):
    tl.store(y_ptr, tl.max(_whole_block(x_ptr)))


def reduce_block(x, how):
    {"sum": _block_sum, "max": _block_max}[how][(1,)](x, x.new_empty(1))


@triton.jit
def _save_to_slots(slots_ptr, cache_ptr):
    tl.store(cache_ptr + tl.load(slots_ptr + tl.program_id(0)), tl.program_id(0))


def save_to_slots(slots):
    _save_to_slots[(len(slots),)](slots, torch.zeros(4, dtype=torch.int32, device="cuda"))
