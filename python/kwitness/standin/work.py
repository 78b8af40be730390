"""Hands the work on torch's streams to engine/runner/python/torch_streams.h, which finds the races in it.

Work runs as it is queued. Following torch's own ops is slow, so it goes on only in a runner whose launcher has used a
second stream, an event, pinned memory or a graph. A runner's first calls are followed too, and their ops held back, so
that a witness shows its race when it is replayed alone.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._C._functorch import is_functorch_wrapped_tensor
from torch.utils._python_dispatch import _disable_current_modes

from kwitness import frames, native
from kwitness.native import BufferUse, Worker
from kwitness.standin import allocator, storages
from kwitness.standin.device import device
from kwitness.standin.refusals import refusal

Site = tuple[bytes, int]

# How long a runner waits to see streams used: an op costs 1, and 1 more for each 64 KiB that it keeps alive.
PATIENCE = 600
_COST_OF_CALL = 100

# For streams and events. An odd one does not block on the default stream, and these are far from a library's own.
new_handle = itertools.count((1 << 40) + 1, 2).__next__

stream = 0  # The current one's handle.
is_followed = False
are_streams_used = False
# The stream of the last Triton launch, while no other work, event or wait has followed it.
last_launch: int | None = None
_patience = PATIENCE


class View(NamedTuple):
    """A tensor's place in memory. Unlike a tensor, it does not count as a use of the storage."""

    storage: torch.UntypedStorage
    dtype: torch.dtype
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def of(tensor: Tensor) -> "View":
        return View(tensor.untyped_storage(), tensor.dtype, tensor.storage_offset(), tensor.shape, tensor.stride())

    @staticmethod
    def whole(storage: torch.UntypedStorage) -> "View":
        return View(storage, torch.uint8, 0, (storage.nbytes(),), (1,))

    def tensor(self) -> Tensor:
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            return torch.empty(0, dtype=self.dtype).set_(self.storage, self.offset, self.shape, self.strides)


class Access(NamedTuple):
    view: View
    use: int
    chosen: Tensor | None = None  # A dense mask, if only some elements are touched.


@dataclass
class Capture:
    """A graph that is being captured."""

    streams: list[int]  # The first began it, and the others have waited for one of its events.
    # Each is given a function that says which stream stands for a captured one in this replay.
    steps: list[Callable[[Callable[[int], int]], None]] = field(default_factory=list)
    # For each stream and event, how many steps there were after the last work on each stream that it follows.
    clocks: dict[int, dict[int, int]] = field(default_factory=dict)
    views: list[View] = field(default_factory=list)  # Those that the steps use.

    def add(self, handle: int, step: Callable[[int], None]) -> None:
        self.steps.append(lambda stand_in: step(stand_in(handle)))
        self.clocks.setdefault(handle, {})[handle] = len(self.steps)


capture: Capture | None = None
# Pinned memory that NumPy has been given, and that no work has touched since.
exported: dict[int, tuple[View, Site]] = {}
_held_back: list[tuple[Site, str, list[Access]]] = []


def forget_use(patience: int) -> None:
    global are_streams_used, _patience
    are_streams_used, _patience = False, patience


def begin_call() -> None:
    """All earlier work is done, and the user's code is about to run."""
    global is_followed, capture, _patience
    capture = None
    is_followed = are_streams_used or (_patience > 0 and not device.case.huge)
    if is_followed:
        _patience -= _COST_OF_CALL
        host_waits_for_all()


def end_call() -> None:
    global is_followed
    is_followed = False
    _end_overlap()
    _held_back.clear()
    exported.clear()
    allocator.forget_all()


def note_use() -> None:
    """The launcher does something that could race."""
    global are_streams_used, is_followed, last_launch
    if device.in_reference:
        return
    are_streams_used = is_followed = True
    launch = last_launch  # It came after the ops that were held back.
    for where, name, accesses in _held_back:
        with queued(Worker.OP, stream, name, where) as noted:
            noted += accesses
    _held_back.clear()
    last_launch = launch


def _end_overlap() -> None:
    global last_launch
    last_launch = None


def _hold_back(where: Site, name: str, accesses: list[Access]) -> None:
    global _patience
    _held_back.append((where, name, accesses))
    _patience -= 1 + sum(access.view.storage.nbytes() >> 16 for access in accesses)
    if _patience < 0:
        end_call()


@contextlib.contextmanager
def queued(worker: int, handle: int, name: str = "", where: Site | None = None) -> Iterator[list[Access]]:
    """Wraps one piece of work, which adds what it has touched to the list."""
    where = where or frames.launch_site()
    accesses: list[Access] = []
    if worker in (Worker.OP, Worker.HOST):
        _end_overlap()
    if device.loading or not (are_streams_used or worker == Worker.KERNEL):
        yield accesses
        if worker == Worker.OP and not device.loading:
            _hold_back(where, name, accesses)
        return
    native.require(native.begin_work(worker, handle, name.encode(), *where))
    yield accesses
    with torch._C.DisableTorchFunction():
        for (storage, dtype, offset, shape, strides), use, chosen in accesses:
            exported.pop(storage._cdata, None)
            first = storages.base_of(storage) + offset * dtype.itemsize
            mask = None if chosen is None else chosen.data_ptr()
            native.note_access(first, dtype.itemsize, len(shape), storages.layout(shape, strides), mask, use)
    native.require(native.end_work())


def reuse(blocks: list[torch.UntypedStorage], handle: int, where: Site | None = None) -> None:
    if blocks and are_streams_used:
        with queued(Worker.REUSE, handle, where=where) as accesses:
            accesses += [Access(View.whole(block), BufferUse.FREE) for block in blocks]


def check_reuse(written: Iterable[View], handle: int) -> None:
    """Checks the first write to each new tensor against the work on the memory that it may have been given."""
    reuse([block for view in written for block in allocator.overwritten_by(view.storage)], handle)


def needs_exact_elements() -> bool:
    return are_streams_used and not device.case.huge


def is_plain(value: Any) -> bool:
    """Whether it is a tensor with elements at addresses."""
    is_strided = type(value) in (Tensor, torch.nn.Parameter) and value.is_cpu and value.layout is torch.strided
    return is_strided and not is_functorch_wrapped_tensor(value)


def is_captured(handle: int) -> bool:
    return capture is not None and handle in capture.streams


def record_event(event: int, handle: int) -> None:
    note_use()
    _end_overlap()
    if capture is not None and handle in capture.streams:
        capture.clocks[event] = dict(capture.clocks.get(handle, {}))
        capture.steps.append(lambda stand_in: native.record_event(event, stand_in(handle)))
        return
    if capture is not None:
        capture.clocks.pop(event, None)
    native.record_event(event, handle)


def wait_for_event(handle: int, event: int) -> None:
    if capture is None or event not in capture.clocks:
        return native.wait_for_event(handle, event)
    if handle not in capture.streams:
        capture.streams.append(handle)
    clock = capture.clocks.setdefault(handle, {})
    clock.update({other: max(done, clock.get(other, 0)) for other, done in capture.clocks[event].items()})
    capture.steps.append(lambda stand_in: native.wait_for_event(stand_in(handle), event))


def wait_for_stream(handle: int, other: int) -> None:
    record_event(event := new_handle(), other)
    wait_for_event(handle, event)


def _refuse_wait() -> BaseException:
    fix = "a graph holds only the GPU's work: wait, read values and copy from the host outside the capture"
    return refusal(RuntimeError("CUDA error: operation not permitted when stream is capturing"), fix)


def host_waits_for_event(event: int) -> None:
    if capture is not None and event in capture.clocks:
        raise _refuse_wait()
    native.host_waits_for_event(event)


def refuse_wait_in_capture(handle: int) -> None:
    if is_captured(handle):
        raise _refuse_wait()


def host_waits_for_stream(handle: int) -> None:
    refuse_wait_in_capture(handle)
    _end_overlap()
    if not are_streams_used:
        return host_waits_for_all()
    native.record_event(event := new_handle(), handle)
    native.host_waits_for_event(event)


def host_waits_for_all() -> None:
    _end_overlap()
    if capture is not None:
        raise _refuse_wait()
    if is_followed:
        _held_back.clear()
        native.host_waits_for_all()
