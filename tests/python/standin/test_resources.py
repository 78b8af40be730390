"""Triton's real compiler decides which autotune configs fit the GPU."""

import pytest
import torch
import triton
import triton.language as tl
from kwitness.standin.device import device


@triton.autotune([triton.Config({"BLOCK": size}) for size in (256, 16)], key=[])
@triton.jit
def _gram(x_ptr, y_ptr, DEPTH: tl.constexpr, BLOCK: tl.constexpr):
    x = tl.load(x_ptr + tl.arange(0, BLOCK)[:, None] * DEPTH + tl.arange(0, DEPTH))
    tl.store(y_ptr, tl.max(tl.dot(x, tl.trans(x))))


# At a depth of 256, the first config's operand takes 256 KiB of shared memory.
@pytest.mark.parametrize(("depth", "winner"), [(16, 256), (256, 16)])
def test_the_first_config_wins_only_if_it_fits(gpu, depth, winner):
    device.case.check_resources = True
    y = torch.empty(1, device="cuda")
    _gram[(1,)](torch.ones(256, depth, device="cuda"), y, depth)
    assert (_gram.best_config.kwargs["BLOCK"], y.item()) == (winner, depth)
