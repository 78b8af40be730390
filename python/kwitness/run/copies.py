"""Copies of a launch's arguments, on which it can be made a second time."""

import copy
import dataclasses
from typing import Any

import torch
from triton.runtime.jit import TensorWrapper

from kwitness.standin import storages


class Copies:
    """Tensors that share a storage still do. Use it with torch's function modes off."""

    def __init__(self, margin: int = 0) -> None:
        """Each storage gets this many bytes of zeros on either side."""
        self._margin = margin
        self._pairs: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}

    def of(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            old = value.untyped_storage()
            if old.data_ptr() not in self._pairs:
                original = storages.bytes_of(old)
                self._pairs[old.data_ptr()] = original, torch.nn.functional.pad(original, (self._margin, self._margin))
            storage = self._pairs[old.data_ptr()][1].untyped_storage()
            layout = value.storage_offset() + self._margin // value.itemsize, value.shape, value.stride()
            return torch.empty(0, dtype=value.dtype, device="cpu").set_(storage, *layout)
        if isinstance(value, dict):
            return {name: self.of(item) for name, item in value.items()}
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(self.of, value))
        if isinstance(value, TensorWrapper) or (dataclasses.is_dataclass(value) and hasattr(value, "base")):
            value = copy.copy(value)
            value.base = self.of(value.base)
        return value

    def write_back(self) -> None:
        for original, padded in self._pairs.values():
            original.copy_(padded[self._margin : self._margin + len(original)])
            storages.forget_poison(original)
