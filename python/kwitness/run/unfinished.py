"""Tensors that a launch has left half done, as it was stopped or only sampled.

Its own test goes no further. But a fixture, or a library's workspace, may carry them on to later tests, and those must
neither pass nor fail on what they hold.
"""

import weakref
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from kwitness import frames, native
from kwitness.standin import places, storages, work

_OVERWRITING = (Tensor.zero_, Tensor.fill_, Tensor.copy_)

# By storage: the kernel's name, and what forgets the entry along with the storage.
marked: dict[int, tuple[str, object]] = {}


def _mark(tensor: Tensor, kernel: str) -> None:
    key = places.key_of(tensor)
    marked[key] = kernel, weakref.ref(tensor.untyped_storage(), lambda storage: marked.pop(key, None))


def note_stop(kernel: str, tensors: Iterable[Tensor]) -> None:
    """Call it with the arguments of the launch that has just stopped the case."""
    with torch._C.DisableTorchFunction():
        for tensor in tensors:
            if native.was_just_written(tensor.data_ptr()) or storages.may_hold_poison(tensor):
                _mark(tensor, kernel)


def check_call(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """For one call of torch's, with its function modes off."""
    if func in _OVERWRITING and work.is_plain(args[0]) and args[0].nbytes == args[0].untyped_storage().nbytes():
        marked.pop(places.key_of(args[0]), None)
    name = getattr(func, "__name__", "")
    if not (name.endswith("_like") or name.startswith("new_")):
        refuse(places.tensors_in((*args, *kwargs.values())))


def refuse(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        if found := marked.get(places.key_of(tensor)):
            message = f"it uses a tensor that an earlier launch of {found[0]} did not finish"
            native.end_case("too_costly", message, frames.caller())
