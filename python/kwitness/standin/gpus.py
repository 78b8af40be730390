"""How many GPUs there are, which is the current one, and whether a launcher guards it.

Most launchers leave the current GPU to their caller, and are right to. So there is one GPU, unless the case asks for a
second and the launcher has just been seen to use a guard. It is then called again, with its inputs on GPU 1 while the
current one is 0, and only a file that switches to GPU 1 somewhere is blamed for not doing so elsewhere.
"""

import sys
from typing import Any

import torch

from kwitness import frames, native
from kwitness.standin.refusals import refusal

_DEVICES = (torch.device("cuda", 0), torch.device("cuda", 1))

of_inputs = _DEVICES[0]
has_second = False
has_seen_guard = False
_current = 0
_ever_had_second = False
_guarding_files: set[str] = set()
_faults: dict[str, tuple[str, native.Location]] = {}  # The first in each file.


def begin_case(second: bool) -> None:
    global of_inputs, has_second, has_seen_guard, _current, _ever_had_second
    of_inputs, has_second, has_seen_guard, _current = _DEVICES[second], second, False, 0
    if second:
        _ever_had_second = True
        _guarding_files.clear()
        _faults.clear()


def count() -> int:
    return 1 + has_second


def current() -> int:
    # Autograd runs a backward pass on its tensors' GPU.
    return 1 if has_second and torch._C._current_graph_task_id() != -1 else _current


def current_device() -> torch.device:
    return _DEVICES[current()]


def checked(index: int | None) -> int:
    """The GPU that an index means."""
    if index is None:
        return current()
    if index < count():
        return index
    if index == 1 and _ever_had_second:  # The launcher may have kept an earlier input's device.
        return 0
    raise refusal(RuntimeError("CUDA error: invalid device ordinal"), "use the device of an input, as in x.device")


def index_of(device: Any) -> int:
    """As torch.cuda reads a device. It is negative for one that is no GPU."""
    if device is None:
        return current()
    if isinstance(device, int):
        return checked(device)
    device = torch.device(device)
    return checked(device.index) if device.type == "cuda" else -1


def switch(index: int) -> int:
    """Gives the GPU that was current."""
    global _current
    before = _current
    if 0 <= index < count():
        _current = index
    return before


def _note_guard(index: int) -> None:
    global has_seen_guard
    file = sys._getframe(2).f_code.co_filename
    if frames.is_users(file):
        has_seen_guard = True
        if index == 1:
            _guarding_files.add(file)


def set_device(device: Any) -> None:
    _note_guard(index := index_of(device))
    switch(index)


class Guard:
    """`torch.cuda.device`."""

    def __init__(self, device: Any) -> None:
        self.idx, self.prev_idx = index_of(device), -1
        _note_guard(self.idx)

    def __enter__(self) -> None:
        self.prev_idx = switch(self.idx)

    def __exit__(self, *details: object) -> None:
        switch(self.prev_idx)


class IndexGuard(Guard):
    """`torch.accelerator.device_index`, which Dynamo must tell from it."""


class GuardOf(Guard):
    """`torch.cuda.device_of`."""

    def __init__(self, obj: Any) -> None:
        self.idx, self.prev_idx = obj.get_device() if obj.is_cuda else -1, -1
        _note_guard(self.idx)


def note_fault(claim: str) -> None:
    """Something uses both GPUs. The launcher goes on as if it had worked."""
    where = frames.caller()
    _faults.setdefault(where.file, (claim, where))


def blame() -> None:
    """Call it once the launcher has returned."""
    for file, (claim, where) in _faults.items():
        if file in _guarding_files:
            fix = "this file guards the device elsewhere: put this under `with torch.cuda.device(x.device)` too"
            native.end_case("launch_error", claim, where, fix=fix)
