"""Tells checked memory about torch's storages, and keeps them alive so that no address is used twice in a case."""

import struct
import weakref
from collections.abc import Callable, Sequence

import torch

from kwitness import native
from kwitness.case import TYPES

# Far more than the largest case's tensors. Poisoning more would touch it all.
_MAX_FRESH_BYTES = 128 << 20

_TYPE_NAMES = {dtype: name.encode() for name, dtype in TYPES.items()}

_known: dict[int, object] = {}
_fresh: dict[int, torch.UntypedStorage] = {}
_fresh_integers: set[int] = set()
# Poisoned storages of earlier cases, which the launcher still has.
_kept: dict[int, torch.UntypedStorage] = {}
# What each storage that has no memory seems to hold. A launcher may keep one from case to case.
unbacked: dict[int, int] = {}


def forget_all() -> None:
    _known.clear()
    _fresh.clear()
    _fresh_integers.clear()


def _is_in_use(base: int, storage: torch.UntypedStorage) -> bool:
    return bool(torch._C._storage_Use_Count(storage._cdata) > 1) and storage.data_ptr() == base


def keep_poison() -> None:
    """Call it as a case ends: what nothing has written in a storage that outlives the case stays poison."""
    for base in [base for base, storage in _kept.items() if not _is_in_use(base, storage)]:
        native.drop_poison(base)
        del _kept[base]
    for base, storage in _fresh.items():
        if _is_in_use(base, storage):
            native.keep_poison(base, storage.nbytes(), base in _fresh_integers)
            _kept[base] = storage


def keep(base: int, owner: torch.Tensor) -> None:
    """Keeps alive an argument that checked memory already knows. The launcher must not see `owner`."""
    _known[base] = owner


def poison(tensor: torch.Tensor) -> None:
    """Fills what the `empty` family returned."""
    storage = tensor.untyped_storage()
    if (base := storage.data_ptr()) and base not in unbacked:
        size = storage.nbytes()
        if size > _MAX_FRESH_BYTES:
            native.end_case("too_costly", "the launcher allocates more than 128 MiB")
        native.poison(base, size)
        _fresh[base] = storage
        if not tensor.dtype.is_floating_point:
            _fresh_integers.add(base)


def address_of(tensor: torch.Tensor) -> int:
    """The first element's address. From now on kernels may touch the tensor's storage."""
    first = tensor.data_ptr()
    if first in _known:
        return first
    base_of(tensor.untyped_storage())
    return first


def base_of(storage: torch.UntypedStorage) -> int:
    """Its first byte's address. From now on kernels may touch it."""
    base = storage.data_ptr()
    if base and base not in _known:
        _known[base] = storage
        if base in unbacked:
            native.require(native.add_unbacked_storage(base, storage.nbytes(), unbacked[base]))
        else:
            native.require(native.add_storage(base, storage.nbytes(), base in _fresh))
    return base


def is_known(storage: torch.UntypedStorage) -> bool:
    """Whether checked memory holds its bytes."""
    return (base := storage.data_ptr()) in _known and base not in unbacked


def known() -> list[Callable[[], torch.UntypedStorage | None]]:
    """Weak references to the storages that kernels may touch, but for the arguments."""
    return [weakref.ref(owner) for owner in _known.values() if type(owner) is torch.UntypedStorage]


def layout(shape: Sequence[int], strides: Sequence[int]) -> bytes:
    return struct.pack(f"{2 * len(shape)}q", *shape, *strides)


def describe(tensor: torch.Tensor, locate: Callable[[torch.Tensor], int] = address_of) -> tuple[bytes, int, int, bytes]:
    """Its type, first element, rank and layout, as the runner's C++ half takes them."""
    shape = tensor.shape
    return _TYPE_NAMES[tensor.dtype], locate(tensor), len(shape), layout(shape, tensor.stride())
