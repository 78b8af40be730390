"""Tells checked memory about torch's storages, and keeps them alive so that no address is used twice in a case."""

import contextlib
import struct
import weakref
from collections.abc import Callable, Sequence

import torch
from torch.utils._python_dispatch import _disable_current_modes

from kwitness import native
from kwitness.case import TYPES
from kwitness.standin.device import device

# Far more than the largest case's tensors. Poisoning more would touch it all.
_MAX_FRESH_BYTES = 128 << 20

# What a watched program's case may keep alive that the program itself has let go.
_MOST_HELD_BYTES = 1 << 30
_MOST_HELD = 1 << 13

_INTEGERS = {dtype.itemsize: dtype for dtype in (torch.int8, torch.int16, torch.int32, torch.int64)}
_TYPE_NAMES = {dtype: name.encode() for name, dtype in TYPES.items()}

_known: dict[int, object] = {}
_fresh: dict[int, torch.UntypedStorage] = {}
_fresh_integers: set[int] = set()
# Poisoned storages of earlier cases, which the launcher still has.
_kept: dict[int, torch.UntypedStorage] = {}
# What each storage that has no memory seems to hold. A launcher may keep one from case to case.
unbacked: dict[int, int] = {}
_bytes_since_look = 0


def forget_all() -> None:
    global _bytes_since_look
    _bytes_since_look = 0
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


def _all_held() -> dict[int, torch.UntypedStorage]:
    return {base: owner for base, owner in _known.items() if type(owner) is torch.UntypedStorage} | _fresh


def in_use() -> list[torch.UntypedStorage]:
    """Those that kernels may touch and the program still has. It may have kept their addresses too."""
    return [storage for base, storage in _all_held().items() if base in _known and _is_in_use(base, storage)]


def are_crowded() -> bool:
    """Whether so much is kept only for checked memory's sake that a new case should begin."""
    global _bytes_since_look
    if _bytes_since_look < _MOST_HELD_BYTES:
        return False
    _bytes_since_look = 0
    return not all(_is_in_use(*held) for held in _all_held().items())


def _note_held(storage: torch.UntypedStorage) -> None:
    global _bytes_since_look
    _bytes_since_look += max(storage.nbytes(), _MOST_HELD_BYTES // _MOST_HELD)


def holding(address: int) -> torch.UntypedStorage | None:
    return next((held for base, held in _all_held().items() if base <= address < base + held.nbytes()), None)


def is_fresh(storage: torch.UntypedStorage) -> bool:
    """Whether it was poisoned, so that some of it may be unwritten."""
    return (base := storage.data_ptr()) in _fresh or base in _kept


def may_hold_poison(tensor: torch.Tensor) -> bool:
    """A quick test, under `kwitness run`, that holds for each tensor with an element that is still all ones."""
    if not tensor.numel() or not is_fresh(tensor.untyped_storage()) or tensor.itemsize not in _INTEGERS:
        return False
    return bool((tensor.detach().view(_INTEGERS[tensor.itemsize]) == -1).any())


def forget_poison(tensor: torch.Tensor) -> None:
    """All of its storage counts as written from now on."""
    if _fresh or _kept:
        with contextlib.suppress(RuntimeError):  # It has no storage, as under `vmap`.
            base = tensor.untyped_storage().data_ptr()
            if base in _fresh or base in _kept:
                _fresh.pop(base, None)
                _kept.pop(base, None)
                native.forget_poison(base)


def keep(base: int, owner: torch.Tensor) -> None:
    """Keeps alive an argument that checked memory already knows. The launcher must not see `owner`."""
    _known[base] = owner


def _torch_has_filled() -> bool:
    """In its deterministic mode, torch promises what `empty` holds."""
    return bool(
        torch.are_deterministic_algorithms_enabled() and torch._C._get_deterministic_fill_uninitialized_memory()
    )


def poison(tensor: torch.Tensor) -> None:
    """Fills what the `empty` family returned."""
    storage = tensor.untyped_storage()
    if (base := storage.data_ptr()) and base not in unbacked:
        size = storage.nbytes()
        if device.case.watched and (size > _MAX_FRESH_BYTES or _torch_has_filled()):
            return
        if size > _MAX_FRESH_BYTES:
            native.end_case("too_costly", "the launcher allocates more than 128 MiB")
        native.poison(base, size)
        _fresh[base] = storage
        if device.case.watched:
            _note_held(storage)
        if not tensor.dtype.is_floating_point:
            _fresh_integers.add(base)


def bytes_of(storage: torch.UntypedStorage) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage)


def resize(storage: torch.UntypedStorage, size: int, dtype: torch.dtype = torch.uint8) -> None:
    """Its bytes move, as on a GPU, and what it gains is poison. `dtype` is what they are known to hold."""
    base, old_size = storage.data_ptr(), storage.nbytes()
    if size == old_size or base in unbacked or not storage.resizable():
        return
    with torch._C.DisableTorchFunction(), _disable_current_modes():
        # The old bytes must not pass for poison, unless they were that.
        may_poison = not base or dtype.is_floating_point or (is_fresh(storage) and base not in _known)
        old = bytes_of(storage)
        forget_poison(old)
        if base in _known:
            # Checked memory knows the address, so it must stay taken. A lazy copy holds it.
            _known[base] = torch._lazy_clone(old)
        torch._C.StorageBase.resize_(storage, size)
        if old_size < size <= _MAX_FRESH_BYTES and may_poison and not (device.in_reference or device.case.huge):
            new = bytes_of(storage)
            head = new[:old_size].clone()
            poison(new.view(dtype))
            new[:old_size] = head


def make_room(tensor: torch.Tensor, shape: torch.Size) -> None:
    """Grows its storage, as `resize_` is about to."""
    needed = (tensor.storage_offset() + shape.numel()) * tensor.itemsize
    if shape.numel() and needed > (storage := tensor.untyped_storage()).nbytes() and not tensor.requires_grad:
        resize(storage, needed, tensor.dtype)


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
        if device.case.watched and base not in _fresh:
            _note_held(storage)
        if base in unbacked:
            native.require(native.add_unbacked_storage(base, storage.nbytes(), unbacked[base]))
        else:
            native.require(native.add_storage(base, storage.nbytes(), base in _fresh))
    return base


def is_known(storage: torch.UntypedStorage) -> bool:
    """Whether checked memory holds its bytes."""
    return (base := storage.data_ptr()) in _known and base not in unbacked


def is_reachable(storage: torch.UntypedStorage) -> bool:
    """Whether its address has been given out in this case, so that a kernel may have touched it."""
    return storage.data_ptr() in _known


def known() -> list[Callable[[], torch.UntypedStorage | None]]:
    """Weak references to the storages that kernels may touch, but for the arguments."""
    return [weakref.ref(owner) for owner in _known.values() if type(owner) is torch.UntypedStorage]


def span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The elements of storage from a view's first to its last. The view must not be empty."""
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))


def layout(shape: Sequence[int], strides: Sequence[int]) -> bytes:
    return struct.pack(f"{2 * len(shape)}q", *shape, *strides)


def describe(tensor: torch.Tensor, locate: Callable[[torch.Tensor], int] = address_of) -> tuple[bytes, int, int, bytes]:
    """Its type, first element, rank and layout, as the runner's C++ half takes them."""
    shape = tensor.shape
    return _TYPE_NAMES[tensor.dtype], locate(tensor), len(shape), layout(shape, tensor.stride())
