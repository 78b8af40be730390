"""Tells checked memory about torch's storages, and keeps them alive so that no address is used twice in a case."""

import ctypes

import torch

from kwitness import native
from kwitness.standin.device import device

# Far more than the largest case's tensors. Poisoning more would touch it all.
_MAX_FRESH_BYTES = 128 << 20

_known: dict[int, torch.UntypedStorage] = {}
_fresh: dict[int, torch.UntypedStorage] = {}
# What each storage that has no memory seems to hold. A launcher may keep one from case to case.
hollow: dict[int, int] = {}


def forget_all() -> None:
    _known.clear()
    _fresh.clear()


def poison(tensor: torch.Tensor) -> None:
    """Fills what the `empty` family returned."""
    storage = tensor.untyped_storage()
    if storage.nbytes() > _MAX_FRESH_BYTES:
        native.end_case("too_costly", "the launcher allocates more than 128 MiB")
    if base := storage.data_ptr():
        ctypes.memset(base, device.fill, storage.nbytes())
        _fresh[base] = storage


def address_of(tensor: torch.Tensor) -> int:
    """The first element's address. From now on kernels may touch the tensor's storage."""
    storage = tensor.untyped_storage()
    base = storage.data_ptr()
    if base and base not in _known:
        _known[base] = storage
        if base in hollow:
            native.require(native.add_hollow_storage(base, storage.nbytes(), hollow[base]))
        else:
            native.require(native.add_storage(base, storage.nbytes(), base in _fresh))
    return tensor.data_ptr()
