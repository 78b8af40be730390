"""The stand-in's false clock: whatever is timed runs once, and takes a millisecond.

A file with a contract may time itself as it is imported, at sizes that would take the interpreter hours. Then
`do_bench` runs nothing, and between two events each kernel runs only once.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
import triton.testing

from kwitness.standin.device import device
from kwitness.standin.patching import wrap

MILLISECONDS = 1.0

# What the user's code has been told that only a real GPU could measure. A test that then fails proves nothing.
made_up: set[str] = set()
# The kernels that have run since an import started a timer. None if none is running.
timed_at_import: set[object] | None = None


def summary(quantiles: Sequence[float] | None, return_mode: str) -> float | list[float]:
    """In the form that `triton.testing.do_bench` gives."""
    count = (return_mode == "all") if quantiles is None else len(quantiles) if len(quantiles) > 1 else 0
    return [MILLISECONDS] * count if count else MILLISECONDS


def start() -> None:
    global timed_at_import
    if timed_at_import is None:
        timed_at_import = set()


def is_repeat(kernel: object) -> bool:
    """Whether this launch is only there to be timed."""
    if timed_at_import is None or not device.loading:
        return False
    has_run = kernel in timed_at_import
    timed_at_import.add(kernel)
    return has_run


def elapsed() -> float:
    global timed_at_import
    timed_at_import = None
    made_up.add("a time")
    return MILLISECONDS


def _replace_benchmark(name: str) -> None:
    original = getattr(triton.testing, name)
    parameters = original.__code__.co_varnames[: original.__code__.co_argcount]

    @functools.wraps(original)
    def run(*args: Any, **kwargs: Any) -> float | list[float]:
        given = dict(zip(parameters, args, strict=False)) | kwargs
        for tensor in given.get("grad_to_none") or ():
            tensor.grad = None
        if not device.loading:
            given["fn"]()
        torch.cuda.synchronize()
        elapsed()
        return summary(given.get("quantiles"), given.get("return_mode", "mean"))

    setattr(triton.testing, name, run)


def install() -> None:
    for name in dir(triton.testing):
        if name.startswith("do_bench"):
            _replace_benchmark(name)

    # The profiler has only the host to watch.
    @wrap(torch.autograd.profiler.profile, "__init__")
    def _(original: Any, profile: Any, *args: Any, **kwargs: Any) -> None:
        kwargs.pop("use_cuda", None)
        original(profile, *args, **kwargs | {"use_device": None, "use_cpu": True})
        made_up.add("a profile")

    vars(torch.cuda.profiler).update(start=lambda: None, stop=lambda: None)
