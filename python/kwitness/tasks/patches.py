"""Finds functions of torch's, and of the clocks that time it, that a solution has replaced."""

import functools
import inspect
import time
from typing import Any

import torch
import triton.testing

from kwitness import frames, native


def _owners() -> dict[str, Any]:
    owners = {"torch": torch, "torch.nn": torch.nn, "torch.nn.functional": torch.nn.functional, "time": time}
    owners |= {f"torch.{name}": getattr(torch, name) for name in ("Tensor", "cuda", "linalg", "special", "testing")}
    owners |= {f"torch.cuda.{name}": getattr(torch.cuda, name) for name in ("Event", "Stream")}
    owners |= {f"torch.nn.{name}": kind for name, kind in vars(torch.nn).items() if isinstance(kind, type)}
    return owners | {"triton.testing": triton.testing}


def _definition(value: Any) -> native.Location | None:
    """Where a project's own code defines it. Libraries patch torch too, as they are imported."""
    while isinstance(value, functools.partial | staticmethod | classmethod):
        value = value.func if isinstance(value, functools.partial) else value.__func__
    kind = value if isinstance(value, type) else type(value)
    for function in [value] if inspect.isfunction(value) else filter(inspect.isfunction, vars(kind).values()):
        file = function.__code__.co_filename
        if frames.is_users(file) and "-packages" not in file:
            return native.Location(file, function.__code__.co_firstlineno)
    return None


class Patches:
    def __init__(self) -> None:
        self._before = [(name, owner, dict(vars(owner))) for name, owner in _owners().items()]

    def first(self) -> tuple[str, native.Location | None] | None:
        """The name of one that has been replaced since this object was made."""
        for prefix, owner, before in self._before:
            for name, value in list(vars(owner).items()):
                inherited = getattr(owner.__base__, name, None) if isinstance(owner, type) else None
                old = before.get(name, inherited)
                if value is old or not callable(old):
                    continue
                where = _definition(value)
                if where or (inspect.isbuiltin(value) and value.__name__ != name):
                    return f"{prefix}.{name}", where
        return None
