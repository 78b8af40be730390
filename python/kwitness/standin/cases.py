"""Sets the stand-in GPU up for one case."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterator
from typing import Any

import torch

from kwitness import native
from kwitness.case import Case
from kwitness.standin import (
    foreign,
    generators,
    gpus,
    places,
    sm_count,
    storages,
    streams,
    torch_hooks,
    triton_hooks,
    tuning,
    work,
)
from kwitness.standin.device import device


@functools.cache
def install() -> None:
    """Hooks torch and Triton for the rest of the process."""
    torch_hooks.install()
    triton_hooks.install()
    foreign.install()


def reset(case: Case, on_second_gpu: bool = False) -> None:
    if gpus.has_second:
        places.forget_other_gpu()
    places.has_host_gradients = False
    gpus.begin_case(on_second_gpu)
    streams.begin_case(case.side_stream)
    generators.begin_case()
    storages.forget_all()
    foreign.addresses.clear()
    tuning.end_case()
    sm_count.change(case.sm_count)
    device.case = case
    device.loading = False


def add_result(tensor: torch.Tensor | None, address_of: Callable[[torch.Tensor], int] = storages.address_of) -> None:
    """Hands over one of the launcher's results."""
    if tensor is None:
        native.require(native.add_returned(None, None, 0, None))
        return
    native.require(native.add_returned(*storages.describe(tensor, address_of)))


class Session:
    """What checked memory saw during a `session`."""

    def __init__(self) -> None:
        # These are filled in when the session ends.
        self.warnings: list[dict[str, Any]] = []
        self.ptx_launches = 0
        self.ptx_skip = ""  # Why a launch that was to run as PTX ran as TTIR.

    def taint(self, tensor: torch.Tensor) -> tuple[str, int] | None:
        """The kind and flat index of the first element that was never written, or was computed from poison."""
        known = len(json.loads(native.describe_reply())["suspicions"])
        add_result(tensor)
        found = json.loads(native.describe_reply())["suspicions"][known:]
        return (found[0]["kind"], found[0]["element"]) if found else None


@contextlib.contextmanager
def session(
    *,
    fill: int = 0x7B,
    schedule_seed: int = 0,
    sm_count: int = 132,
    size: int = 4096,
    tuner_choice: int = 0,
    cold_tuner: bool = False,
    ptx: bool = False,
    strict: bool = False,
) -> Iterator[Session]:
    """Runs Triton launches in this process, with every check on and no engine. A fault raises CaseEnded.

    Unless it is `strict`, a tensor may be on the host where a GPU would refuse it.
    """
    install()
    native.begin_case(fill, schedule_seed, sm_count, size, ptx)
    reset(Case({"sm_count": sm_count, "tuner_choice": tuner_choice, "cold_tuner": cold_tuner, "ptx": ptx}))
    seen = Session()
    work.forget_use(work.PATIENCE if strict else 0)
    work.begin_call()
    try:
        with torch_hooks.StandInMode(), places.strictness(strict):
            yield seen
    finally:
        work.end_call()
        native.finish_case()
    reply = json.loads(native.describe_reply())
    seen.warnings, seen.ptx_launches, seen.ptx_skip = reply["warnings"], reply["ptx_launches"], reply["ptx_skip"]
