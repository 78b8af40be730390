"""Results that the caller still holds, which neither a backward pass nor another call may change."""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from kwitness import native
from kwitness.standin import storages
from kwitness.standin.machine import Machine


class _Held(NamedTuple):
    name: str
    tensor: torch.Tensor
    storage_size: int
    copy: "ctypes.Array[ctypes.c_char]"


def _storage_of(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


class HeldResults:
    def __init__(self, machine: Machine, names: Sequence[str], overwritten: Sequence[bool]) -> None:
        """`names` and `overwritten` are those of the contract's outputs."""
        self._machine, self._names, self._overwritten = machine, names, overwritten
        self._held: list[_Held] = []

    def hold(self, results: Sequence[torch.Tensor | None], arguments: Sequence[Any], prefix: str = "") -> None:
        """A result in an argument's memory is left out: that argument's line says whether it may change."""
        given = {_storage_of(value) for value in arguments if isinstance(value, torch.Tensor)}
        for number, result in enumerate(results):
            declared = number < len(self._names)
            if result is None or _storage_of(result) in given or (declared and self._overwritten[number]):
                continue
            # As ResultName, in oracles/judge.
            name = self._names[number] if declared else "y" if len(results) == 1 else f"y{number}"
            copy = ctypes.create_string_buffer(result.numel() * result.element_size())
            native.copy_result(*storages.describe(result, self._machine.address_of), copy)
            self._held.append(_Held(prefix + name, result.detach(), result.untyped_storage().nbytes(), copy))

    def refuse_changes(self, culprit: str) -> None:
        for name, tensor, storage_size, copy in self._held:
            if tensor.untyped_storage().nbytes() >= storage_size:
                view = storages.describe(tensor, self._machine.address_of)
                native.require(native.refuse_changed_result(*view, copy, name.encode(), culprit.encode()))

    def clear(self) -> None:
        self._held.clear()
