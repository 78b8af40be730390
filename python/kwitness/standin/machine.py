"""What a runner needs of the GPU that it runs cases on. This is the stand-in; kwitness.gpu has the real one."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from kwitness import native
from kwitness.case import TYPES, Case, Layout
from kwitness.standin import caller, cases, foreign, gpus, places, storages, unbacked, wide, work
from kwitness.standin.device import device
from kwitness.standin.torch_hooks import StandInMode


@contextlib.contextmanager
def _in_reference(mode: StandInMode) -> Iterator[None]:
    device.in_reference = True
    try:
        with mode:
            yield
    finally:
        device.in_reference = False


class Machine:
    _mode = StandInMode()
    _reference_mode: type[StandInMode] = StandInMode

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        with self._mode, places.strictness(True):
            yield
        work.end_call()

    def reset(self, case: Case) -> None:
        cases.reset(case)
        torch.default_generator.manual_seed(0)

    def restart_on_second_gpu(self, case: Case) -> bool:
        """Whether the launcher has just used a device guard, and the case has begun again to try it."""
        if not gpus.has_seen_guard:
            return False
        native.restart_case()
        cases.reset(case, on_second_gpu=True)
        torch.default_generator.manual_seed(0)
        return True

    def call(self, function: Callable[..., Any], arguments: Sequence[Any], where: native.Location) -> Any:
        """Calls the user's code, which is defined at `where`. Call it while `launching`."""
        return caller.call(function, arguments, where)

    def place(self, position: int, layout: Layout) -> torch.Tensor:
        """A tensor argument, as the launcher gets it."""
        dtype, shape, strides, offset, size, pattern = layout
        if pattern is not None:
            return unbacked.tensor(layout)
        storage = self._allocate(position, TYPES[dtype], size)
        return storage.as_strided(shape, strides, offset)

    def _allocate(self, position: int, dtype: torch.dtype, size: int) -> torch.Tensor:
        storage = torch.empty(size, dtype=dtype)
        base = storage.data_ptr()
        native.require(native.place_argument(position, base))
        storages.keep(base, storage)
        return storage

    def launching(self, case: Case) -> contextlib.AbstractContextManager[Any]:
        return unbacked.launcher_mode() if case.huge else self._launching_wide() if case.wide else self._mode

    @contextlib.contextmanager
    def _launching_wide(self) -> Iterator[None]:
        with self._mode, wide.running():
            yield

    def check_launched(self, where: native.Location) -> None:
        """Call it once the launcher has returned."""
        foreign.require_visible_launch(where)

    def address_of(self, result: torch.Tensor) -> int:
        """Where the host can read its first element."""
        return storages.address_of(result)

    def reference_mode(self) -> contextlib.AbstractContextManager[Any]:
        return _in_reference(self._reference_mode(poison=False))
