"""Branches, loops and calls, and the loops that never end."""

import pytest
import torch
import triton
import triton.language as tl
from kwitness import standin
from kwitness.standin import CaseEnded


@triton.jit
def fibonacci(out_ptr, start, stop, step):
    a, b = tl.zeros((2,), tl.int64), tl.arange(1, 3).to(tl.int64)
    for _ in range(start, stop, step):
        a, b = b, a + b
    tl.store(out_ptr + tl.arange(0, 2), a)


@pytest.mark.parametrize(("bounds", "expected"), [((0, 10, 1), 55), ((5, 5, 1), 0), ((-7, 8, 3), 5), ((9, 2, 2), 0)])
def test_loop_variables_change_all_at_once(gpu, bounds, expected):
    out = torch.empty(2, dtype=torch.int64)
    fibonacci[(1,)](out, *bounds)
    assert out.tolist() == [expected, 2 * expected]


@triton.jit(noinline=True)
def collatz_step(n):
    if n % 2 == 0:
        return n // 2
    return 3 * n + 1


@triton.jit
def collatz(out_ptr):
    n = tl.program_id(0) + tl.num_programs(0) * (tl.program_id(1) + tl.num_programs(1) * tl.program_id(2))
    at = out_ptr + n
    if n == 0:
        return
    steps = 0
    while n != 1:
        n = collatz_step(n)
        steps += 1
    tl.store(at, steps)


@pytest.mark.parametrize("seed", range(4))
def test_every_program_runs_once_in_any_order(seed):
    with standin.session(schedule_seed=seed):
        out = torch.full((12,), -1, dtype=torch.int32)
        collatz[(2, 3, 2)](out)
    assert out.tolist() == [-1, 0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14]


def test_hoisting_respects_nested_loops_and_branches(gpu):
    @triton.jit
    def kernel(out_ptr, n):
        total = 0
        for i in range(n):
            row = 0
            for j in range(i, 0, -1):
                if (i + tl.program_id(0)) % 2 == 0:
                    row += j * (n + 2)
                else:
                    row -= i * i + tl.load(out_ptr + 2)
            total = total * 2 + row
        tl.store(out_ptr + tl.program_id(0), total)

    out = torch.tensor([0, 0, 3], dtype=torch.int32)
    kernel[(2,)](out, 6)
    for program in range(2):
        rows = [sum(j * 8 if (i + program) % 2 == 0 else -i * i - 3 for j in range(i, 0, -1)) for i in range(6)]
        assert out[program] == sum(row << (5 - i) for i, row in enumerate(rows))


def test_a_device_assertion_fails_the_launch(gpu):
    @triton.jit(debug=True)
    def kernel(n):
        tl.device_print("n", n)
        tl.device_assert(tl.arange(0, 4) + tl.program_id(0) < n, 'too "few"')

    kernel[(1,)](4)
    with pytest.raises(CaseEnded, match='launch_error: program 1 fails a device assertion: too "few"'):
        kernel[(2,)](4)


@triton.jit
def count_to(out_ptr, n, step):
    i = 0
    while i != n:
        i += step
    tl.store(out_ptr, i)


@pytest.mark.parametrize("step", [0, 2])
def test_a_loop_that_misses_its_end_is_a_hang(gpu, step):
    with pytest.raises(CaseEnded, match="hang: program 0 is in a loop"):
        count_to[(1,)](torch.zeros(1), 7, step)


def test_a_counted_loop_is_a_hang_only_if_it_is_astronomical(gpu):
    out = torch.empty(2, dtype=torch.int64)
    fibonacci[(1,)](out, 0, 1_000_000, 1)
    with pytest.raises(CaseEnded, match="hang"):
        fibonacci[(1,)](out, 0, 2**31 - 1, 1)
