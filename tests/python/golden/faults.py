"""One tiny Triton program for each kind of fault. Add new ones at the end: the reports quote line numbers."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def _copy(x, y, reads, writes, scale=1.0):
    i = tl.arange(0, 8)
    tl.store(y + i, scale * tl.load(x + i, mask=i < reads, other=0.0), mask=i < writes)


def _run(kernel, x, *arguments, grid=(1,)):
    y = torch.empty_like(x)
    kernel[grid](x, y, *arguments)
    return y


# kwitness: mismatch
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def mismatch(x):
    return _run(_copy, x, 4, 4, 1.5)


# kwitness: non_finite
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def non_finite(x):
    return _run(_copy, x, 4, 4, float("inf"))


# kwitness: out_of_bounds
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def out_of_bounds(x):
    return _run(_copy, x, 6, 4)


@triton.jit
def _read_between_words(x, y):
    tl.store(y, tl.load((x.to(tl.pointer_type(tl.int8)) + 2).to(tl.pointer_type(tl.float32))))


# kwitness: misaligned
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def misaligned(x):
    return _run(_read_between_words, x)


# kwitness: uninitialized
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def uninitialized(x):
    return _run(_copy, torch.empty_like(x), 4, 4, 0.5)


@triton.jit
def _branch(x, y):
    if tl.load(y) > 0:
        tl.store(y, tl.load(x))


# kwitness: uninitialized_branch
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def uninitialized_branch(x):
    return _run(_branch, x)


# kwitness: unwritten_output
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def unwritten_output(x):
    return _run(_copy, x, 4, 3)


# kwitness: input_modified
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def input_modified(x):
    _copy[(1,)](x, x, 4, 4)
    return x


# kwitness: input_modified_by_host
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def input_modified_by_host(x):
    y = _run(_copy, x, 4, 4)
    x.zero_()
    return y


# kwitness: wrong_signature
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def wrong_signature(x):
    return _run(_copy, x, 4, 4)[:3]


@triton.jit
def _store_to_first(x, y):
    tl.store(y, tl.load(x + tl.program_id(0)))


# kwitness: race
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def race(x):
    return _run(_store_to_first, x, grid=(2,))


@triton.jit
def _wait(x, y, flag):
    while tl.atomic_add(flag, 0) == 0:
        pass


# kwitness: deadlock
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def deadlock(x):
    return _run(_wait, x, x.new_zeros(1, dtype=torch.int32))


@triton.jit
def _count_past(x, y, end):
    i = 0
    while i != end:
        i += 2
    tl.store(y, i)


# kwitness: hang
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def hang(x):
    return _run(_count_past, x, 3)


@triton.jit
def _odd_block(x, y):
    i = tl.arange(0, 3)
    tl.store(y + i, tl.load(x + i))


# kwitness: launch_error
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def launch_error(x):
    return _run(_odd_block, x)


# kwitness: exception
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def exception(x):
    raise ValueError("too short")


# kwitness: crash
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def crash(x):
    sys.exit(3)


@triton.jit
def _read_far(x, y, step):
    i = tl.arange(0, 4)
    tl.store(y + i, tl.load(x + i * step))


# kwitness: index_overflow
#   in x: f32[N] contiguous
#   out y: f32[N] = x
def index_overflow(x):
    return _run(_read_far, x, len(x))


# kwitness: index_overflow_of_grid
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def index_overflow_of_grid(x):
    return _run(_copy, x, 4, 4, grid=(1, 70000))


@triton.jit
def _add_dead_lanes(x, y):
    i = tl.arange(0, 4)
    tl.store(y + i, tl.load(x + i) + tl.load(x + i, mask=i < 0))


# kwitness: undefined_value
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def undefined_value(x):
    return _run(_add_dead_lanes, x)


@triton.jit
def _promise(x, y, n):
    i = tl.arange(0, 4)
    tl.store(y + i, tl.load(x + i, mask=i < tl.multiple_of(n + 1, 8), other=0.0))


# kwitness: false_hint
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def false_hint(x):
    return _run(_promise, x, 4)


_KEPT = torch.empty(4, device="cuda")


# kwitness: result_modified
#   in x: f32[4] contiguous
#   out y: f32[4] = x
def result_modified(x):
    _copy[(1,)](x, _KEPT, 4, 4)
    return _KEPT
