"""Stops a test whose own torch code, written for a GPU, is too much for this machine."""

import contextlib
import gc
import os
import resource
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from kwitness import frames, native

_MOST_BYTES = 8 << 30
_RESERVE_BYTES = 1 << 30
# One op cannot be interrupted, so the largest are refused in advance. A CPU is slow on 16-bit floats.
_PRODUCTS_IN_A_SECOND = 4e9
_PRODUCTS = {torch.matmul, Tensor.matmul, Tensor.__matmul__, torch.mm, torch.bmm, torch.nn.functional.linear}

_seconds = _seconds_left = float("inf")
_share = _ceiling = 0
_counted_since: float | None = None


def apply(seconds: float) -> None:
    """Gives each test this much processor time for torch's ops, and this process its share of the machine."""
    global _seconds, _share, _ceiling
    _seconds = seconds
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    torch.set_num_threads(max(1, torch.get_num_threads() // workers))
    _share = min(os.sysconf("SC_PHYS_PAGES") * resource.getpagesize() * 3 // 4 // workers, _MOST_BYTES)
    _ceiling = _data_bytes() + _share
    _limit_data(_ceiling)


def _data_bytes() -> int:
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[5]) * resource.getpagesize()


def _limit_data(limit: int) -> None:
    with contextlib.suppress(ValueError):  # A lower limit is in force already.
        resource.setrlimit(resource.RLIMIT_DATA, (limit, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def begin_test() -> None:
    global _seconds_left
    _seconds_left = _seconds


def make_room() -> None:
    """pytest needs memory to report a test that has used all of it."""
    _limit_data(_ceiling + _RESERVE_BYTES)


def reclaim_memory() -> None:
    """The traceback of a test that was stopped holds its tensors, in a cycle, and the next test needs the room."""
    if _ceiling - _data_bytes() < _share // 2:
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            vars(sys).pop(name, None)
        gc.collect()
    _limit_data(_ceiling)


@contextlib.contextmanager
def counting(counts: bool) -> Iterator[None]:
    """Starts or stops the clock. Kernels have a limit of their own, and run inside some of torch's ops."""
    was_counting = _switch(counts)
    try:
        yield
    finally:
        _switch(was_counting)


def _switch(counts: bool) -> bool:
    global _seconds_left, _counted_since
    now, since = time.thread_time(), _counted_since
    if since is not None:
        _seconds_left -= now - since
    _counted_since = now if counts else None
    return since is not None


def _products(func: Any, args: tuple[Any, ...]) -> int:
    if func not in _PRODUCTS or len(args) < 2 or not all(type(x) in (Tensor, torch.nn.Parameter) for x in args[:2]):
        return 0
    left, right = args[:2]
    columns = right.shape[0 if func is torch.nn.functional.linear else -1] if right.dim() > 1 else 1
    return 0 if left.is_meta else int(left.numel() * columns)


def require_time_for(func: Any, args: tuple[Any, ...]) -> None:
    if _products(func, args) / _PRODUCTS_IN_A_SECOND > _seconds_left:
        begin_test()  # Its clean-up needs torch too.
        native.end_case("too_costly", "the test's own torch code is too large to run on a CPU", frames.caller())
