"""What a runner needs of the GPU that it runs cases on. This is the stand-in; kwitness.gpu has the real one."""

import contextlib
from typing import Any

import torch

from kwitness import native
from kwitness.standin import cases, hollow, storages
from kwitness.standin.torch_hooks import StandInMode


class Machine:
    def loading(self) -> contextlib.AbstractContextManager[Any]:
        return StandInMode()

    def reset(self, case: dict[str, Any]) -> None:
        cases.reset(case)

    def place(self, position: int, layout: dict[str, Any]) -> torch.Tensor:
        """A tensor argument, as the launcher gets it."""
        if layout["hollow"] is not None:
            return hollow.tensor(layout)
        storage = torch.empty(layout["storage"], dtype=getattr(torch, layout["dtype"]))
        native.require(native.place_argument(position, storage.data_ptr()))
        return storage.as_strided(layout["shape"], layout["strides"], layout["offset"])

    def launching(self, huge: bool) -> contextlib.AbstractContextManager[Any]:
        return hollow.launcher_mode(huge)

    def address_of(self, result: torch.Tensor) -> int:
        """Where the host can read its first element."""
        return storages.address_of(result)

    def reference_mode(self) -> contextlib.AbstractContextManager[Any]:
        return StandInMode(poison=False)
