"""Times a call on the GPU, on the schedule of `triton.testing.do_bench`."""

import sys
from collections.abc import Callable
from typing import Any

import torch

_FLUSH_BYTES = 256 << 20  # Several times any L2 cache.
_WARM_UP_MS, _TIMED_MS = 25, 100
_FEWEST_RUNS, _MOST_RUNS = 5, 10_000
_MOST_QUOTED = 400

Action = Callable[[], object]


def describe_error(error: BaseException) -> str:
    cause = str(error).strip().partition("\n")[0][:_MOST_QUOTED].encode(errors="replace").decode()
    return f"{type(error).__name__}: {cause}" if cause else type(error).__name__


class Gpu:
    """All that timing asks of the device."""

    place = "cuda"

    def __init__(self) -> None:
        if not torch.cuda.is_available():
            raise RuntimeError(f"the torch of {sys.executable} cannot use the GPU")
        self._flush = torch.empty(_FLUSH_BYTES // 4, dtype=torch.int32, device=self.place)

    def flush(self) -> None:
        self._flush.zero_()

    def event(self) -> Any:
        return torch.cuda.Event(enable_timing=True)

    def wait(self) -> None:
        torch.cuda.synchronize()


def _runs(gpu: Gpu, call: Action, restore: Action, count: int) -> tuple[list[float], float]:
    """The milliseconds of each run, and of them all with what lies between."""
    first, pairs = gpu.event(), [(gpu.event(), gpu.event()) for _ in range(count)]
    first.record()
    # The host runs ahead while the GPU flushes, so a launch's host time is mostly hidden.
    for start, end in pairs:
        restore()
        gpu.flush()
        start.record()
        call()
        end.record()
    gpu.wait()
    return [start.elapsed_time(end) for start, end in pairs], first.elapsed_time(pairs[-1][1])


def time_call(gpu: Gpu, call: Action, restore: Action) -> list[float]:
    """The milliseconds of each timed run. `restore` undoes what a call does to its inputs, and is not timed."""
    _runs(gpu, call, restore, 1)
    each = max(_runs(gpu, call, restore, _FEWEST_RUNS)[1] / _FEWEST_RUNS, _TIMED_MS / _MOST_RUNS)
    _runs(gpu, call, restore, max(int(_WARM_UP_MS / each), 1))
    return _runs(gpu, call, restore, max(int(_TIMED_MS / each), _FEWEST_RUNS))[0]
