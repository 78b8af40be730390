"""Launchers for test_program_races.py, named for their outcome."""

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait


@triton.jit
def twice(x, y, WAIT: tl.constexpr):
    gdc_launch_dependents()
    if WAIT:
        gdc_wait()
    i = tl.arange(0, 32)
    tl.store(y + i, 2 * tl.load(x + i))


def twice_twice(x, wait, between=lambda: None):
    t, y = torch.zeros_like(x), torch.empty_like(x)
    twice[(1,)](x, t, False)
    between()
    twice[(1,)](t, y, wait, launch_pdl=True)
    return y


# kwitness: rejected_dependent_launch
#   in x: i32[32] contiguous range(0, 9)
#   out y: i32[32] = 4 * x
def rejected_dependent_launch(x):
    return twice_twice(x, False)


# kwitness: clean_dependent_launch
#   in x: i32[32] contiguous range(0, 9)
#   out y: i32[32] = 4 * x
def clean_dependent_launch(x):
    twice_twice(x, False, torch.cuda.synchronize)
    twice_twice(x, False, lambda: x + 1)
    return twice_twice(x, True)


@triton.jit
def last_one_copies(x, staged, done, y, CACHE: tl.constexpr):
    tl.store(staged + tl.program_id(0), tl.load(x + tl.program_id(0)))
    tl.debug_barrier()
    if tl.atomic_add(done, 1, sem="release") == 3:
        i = tl.arange(0, 4)
        tl.store(y + i, tl.load(staged + i, cache_modifier=CACHE))


def copy_in_stages(x, cache):
    y = torch.empty_like(x)
    last_one_copies[(4,)](x, torch.empty_like(x), x.new_zeros(1), y, cache)
    return y


# kwitness: rejected_cached_read
#   in x: i32[4] contiguous
#   out y: i32[4] = x
def rejected_cached_read(x):
    return copy_in_stages(x, "")


# kwitness: warned_uncached_read
#   in x: i32[4] contiguous
#   out y: i32[4] = x
def warned_uncached_read(x):
    return copy_in_stages(x, ".cg")


# kwitness: warned_overlapping_blocks
#   in x: i32[32] contiguous range(0, 9)
#   out y: i32[32] = 2 * x
def warned_overlapping_blocks(x):
    y = torch.empty_like(x)
    twice[(2,)](x, y, False)
    return y
