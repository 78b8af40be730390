"""Where each storage is: on the host or on a GPU.

Every tensor is really in the CPU's memory. A storage with no mark is on the inputs' GPU, so a launcher that keeps
everything there pays nothing.
"""

import contextlib
import enum
import functools
import weakref
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from kwitness.standin import gpus


class Place(enum.Enum):
    GPU = enum.auto()
    OTHER_GPU = enum.auto()
    HOST = enum.auto()
    PINNED = enum.auto()  # On the host, where a GPU can reach it.
    # Made by code that need not name a device. It says that it is on the GPU, and passes on either side.
    EITHER = enum.auto()


GPU, OTHER_GPU, HOST, PINNED, EITHER = Place
ON_HOST = (HOST, PINNED)
ON_A_GPU = (GPU, OTHER_GPU)

# Whether the code that runs is meant for a real GPU. A reference and the Python in a contract are not.
is_strict = False
# Autograd makes gradients where no mode can see it, so those of host tensors have no mark.
has_host_gradients = False

marked: dict[int, Place] = {}
_watchers: dict[int, object] = {}
_storage_id = torch._C._storage_id


@contextlib.contextmanager
def strictness(strict: bool) -> Iterator[None]:
    global is_strict
    before, is_strict = is_strict, strict
    try:
        yield
    finally:
        is_strict = before


def refuses() -> bool:
    """Whether a tensor in the wrong place is an error now."""
    return is_strict and not (has_host_gradients and torch._C._current_graph_task_id() != -1)


def key_of(tensor: Tensor) -> int:
    try:
        return _storage_id(tensor)
    except RuntimeError:  # It has no storage, like a sparse one.
        return id(tensor)


def of(tensor: Tensor) -> Place:
    return marked.get(key_of(tensor), GPU) if marked else GPU


def is_on_host(tensor: Tensor) -> bool:
    return of(tensor) in ON_HOST


def _forget(key: int, watcher: object) -> None:
    del marked[key], _watchers[key]


def _add(key: int, owner: object, place: Place) -> None:
    if place is not GPU and key not in marked:
        marked[key] = place
        # torch keeps a storage's Python object for as long as the storage lives.
        _watchers[key] = weakref.ref(owner, functools.partial(_forget, key))


def mark_storage(storage: torch.UntypedStorage, place: Place) -> None:
    _add(storage._cdata, storage, place)


def mark(tensor: Tensor, place: Place) -> None:
    """Places a new tensor. A storage that has a mark keeps it."""
    global has_host_gradients
    if place is GPU:
        return
    with torch._C.DisableTorchFunction():
        if tensor.is_cpu:
            key = key_of(tensor)
            _add(key, tensor if key == id(tensor) else tensor.untyped_storage(), place)
            has_host_gradients |= place is HOST and tensor.requires_grad


def forget_other_gpu() -> None:
    """What a launcher keeps is taken to be on the GPU of its next inputs."""
    for key in [key for key, place in marked.copy().items() if place is OTHER_GPU]:
        _forget(key, None)


def tensors_in(values: Sequence[Any]) -> list[Tensor]:
    tensors = []
    for value in values:
        if isinstance(value, Tensor):
            tensors.append(value)
        elif isinstance(value, tuple | list):
            tensors += [item for item in value if isinstance(item, Tensor)]
    return tensors


def joined(places: Collection[Place]) -> Place:
    """Where the result of an op on such operands is."""
    return GPU if GPU in places else OTHER_GPU if OTHER_GPU in places else EITHER if EITHER in places else HOST


def are_mixed(places: Collection[Place]) -> bool:
    return (GPU in places) + (OTHER_GPU in places) + (HOST in places or PINNED in places) > 1


def of_new_host_memory() -> Place:
    return HOST if is_strict else EITHER


@functools.cache
def _parse(device: Any) -> tuple[str, int | None]:
    if isinstance(device, int):
        return "cuda", device
    parsed = torch.device(device)
    return parsed.type, parsed.index


def named(device: Any) -> Place | None:
    """None for a device that torch sees to itself, such as meta."""
    if device is gpus.of_inputs:
        return GPU
    kind, index = _parse(device)
    if kind != "cuda":
        return HOST if kind == "cpu" else None
    return GPU if not is_strict or gpus.checked(index) == gpus.of_inputs.index else OTHER_GPU


_CPU, _FIRST_GPU = torch.device("cpu"), torch.device("cuda", 0)


def device_at(place: Place) -> torch.device:
    return _CPU if place in ON_HOST else _FIRST_GPU if place is OTHER_GPU else gpus.of_inputs


def device_of(tensor: Tensor) -> torch.device:
    if not tensor.is_cpu:
        return tensor.device
    return device_at(of(tensor)) if marked else gpus.of_inputs
