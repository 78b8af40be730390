"""What surrounds a kernel's launch: the memory that it can reach, its GPU, and its stream."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import torch
from torch import Tensor

from kwitness import native
from kwitness.native import BufferUse, Worker
from kwitness.standin import gpus, places, work
from kwitness.standin.refusals import refusal
from kwitness.standin.work import Access, View

# A launcher takes the kernel, two kinds of metadata and two hooks, and then the kernel's arguments.
_FIRST_ARGUMENT = 5


class Watcher(Protocol):
    def prepare(self) -> None:
        """Comes before any of a launch's work is queued."""

    def around(self, launcher: Any, grid: Sequence[int], values: Sequence[Any]) -> AbstractContextManager[None]:
        """Surrounds each run of the kernel, a graph's replay too."""


watcher: Watcher | None = None  # Under `kwitness run`.


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, tuple):
        for item in value:
            yield from _tensors_in(item)
    # A tensor descriptor has a base, and so has what `triton.reinterpret` gives.
    elif isinstance(tensor := getattr(value, "base", value), Tensor):
        yield tensor


def _check_places(names: Sequence[str], values: Sequence[Any]) -> None:
    here = places.named("cuda")
    for name, value in zip(names, values, strict=False):
        for tensor in _tensors_in(value):
            place = places.of(tensor)
            if place is places.HOST and tensor.numel():
                error = ValueError(f"Pointer argument {name} cannot be accessed from Triton: it is on the host")
                raise refusal(error, "make it with device=x.device, or move it there", of_launch=True)
            if place in places.ON_A_GPU and place is not here and tensor.numel():
                index = places.device_at(place).index
                gpus.note_fault(f"the launch is on GPU {gpus.current()}, and its argument {name} is on GPU {index}")


def _queue(launch: Callable[..., None], handle: int, values: Sequence[Any]) -> None:
    with torch._C.DisableTorchFunction():
        views = [View.of(tensor) for tensor in _tensors_in(tuple(values)) if work.is_plain(tensor)]
    if work.capture is None or not work.is_captured(handle):
        with work.queued(Worker.KERNEL, handle) as accesses:
            launch(handle, values)
            accesses += [Access(view, BufferUse.READ) for view in views]
        return work.check_reuse(views, handle)

    with torch._C.DisableTorchFunction():
        frozen = [View.of(value) if work.is_plain(value) else value for value in values]
    work.capture.views += views
    work.capture.add(
        handle, lambda stream: _queue(launch, stream, [x.tensor() if type(x) is View else x for x in frozen])
    )


def checked(plain: Callable[..., None]) -> Callable[..., None]:
    """Decorates the `__call__` of a Triton launcher, whose `names` are those of the kernel's parameters."""

    def watched(launcher: Any, x: int, y: int, z: int, stream: int | None, *rest: Any) -> None:
        assert watcher is not None
        with watcher.around(launcher, (x, y, z), rest[_FIRST_ARGUMENT:]):
            plain(launcher, x, y, z, stream, *rest)

    @functools.wraps(plain)
    def call(launcher: Any, x: int, y: int, z: int, stream: int | None, *rest: Any) -> None:
        launch = plain
        if watcher is not None:
            watcher.prepare()
            launch = watched
        if (places.marked or gpus.has_second) and places.refuses():
            with torch._C.DisableTorchFunction():
                _check_places(launcher.names, rest[_FIRST_ARGUMENT:])
        if (stream or 0) != work.stream or launcher.may_overlap:
            work.note_use()
        if not work.is_followed:
            return launch(launcher, x, y, z, stream, *rest)

        def run(handle: int, values: Sequence[Any]) -> None:
            is_empty = 0 in (x, y, z)
            if launcher.may_overlap and work.last_launch == handle and not is_empty:
                native.allow_overlap()
            launch(launcher, x, y, z, handle, *rest[:_FIRST_ARGUMENT], *values)
            if not is_empty:
                work.last_launch = handle

        _queue(run, stream or 0, rest[_FIRST_ARGUMENT:])

    return call
