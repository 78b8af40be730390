"""Marks the host memory that torch makes where no mode sees it, and gives the old tensor types their devices."""

import sys
from typing import Any

import torch
from torch import Tensor

from kwitness import frames
from kwitness.standin import moves, places, storages
from kwitness.standin.patching import wrap

_TYPE_NAMES = [f"{kind}Tensor" for kind in "BFloat16 Bool Byte Char Double Float Half Int Long Short".split()]
_ORIGINALS = {name: getattr(torch, name) for name in _TYPE_NAMES}
_NAMES_BY_DTYPE = {original.dtype: name for name, original in _ORIGINALS.items()}
# Asked before torch's own, whose priority is 10.
_SERIALIZATION_PRIORITY = 5


def _mark_new(tensor: Tensor, sources: Any = ()) -> Tensor:
    if not any(isinstance(source, Tensor | torch.UntypedStorage | torch.TypedStorage) for source in sources):
        places.mark(tensor, places.of_new_host_memory())
    if places.is_strict and sources and all(type(size) is int for size in sources):
        storages.poison(tensor)
    return tensor


class _LegacyType(type):
    """The likes of `torch.FloatTensor` and `torch.cuda.FloatTensor`."""

    dtype: torch.dtype
    is_cuda: bool

    def __instancecheck__(cls, instance: object) -> bool:
        if not isinstance(instance, Tensor) or instance.dtype is not cls.dtype:
            return False
        place = places.of(instance)
        return place is places.EITHER or (place in places.ON_A_GPU) == cls.is_cuda

    def __call__(cls, *args: Any, device: Any = None) -> Any:
        tensor = _ORIGINALS[cls.__name__](*args)
        if not cls.is_cuda:
            return _mark_new(tensor, args)
        if args and all(type(size) is int for size in args):
            return torch.empty(args, dtype=cls.dtype, device="cuda" if device is None else device)
        return tensor


def _legacy_type(name: str, module: str) -> type:
    members = {"dtype": _ORIGINALS[name].dtype, "layout": torch.strided, "is_sparse": False}
    return _LegacyType(name, (), {**members, "is_cuda": module == "torch.cuda", "__module__": module})


def _type_named(name: Any) -> Any:
    if not isinstance(name, str):
        return name
    module, _, kind = name.rpartition(".")
    return getattr(sys.modules[module], kind) if module in ("torch", "torch.cuda") and kind in _ORIGINALS else name


def type_of(tensor: Tensor, dtype: Any = None, non_blocking: bool = False, **options: Any) -> Any:
    """`Tensor.type`."""
    if dtype is None:
        name: str = tensor.type()
        return name if places.is_on_host(tensor) or not tensor.is_cpu else name.replace("torch.", "torch.cuda.", 1)
    kind = _type_named(dtype)
    if kind is Tensor:
        kind = getattr(torch, _NAMES_BY_DTYPE[torch.get_default_dtype()])
    if isinstance(kind, _LegacyType):
        stays = kind.is_cuda != places.is_on_host(tensor)
        target = None if stays else places.named("cuda" if kind.is_cuda else "cpu")
        return moves.move(tensor, target, non_blocking, dtype=kind.dtype)
    if isinstance(kind, torch.dtype):
        return moves.move(tensor, None, dtype=kind, **options)
    return tensor.type(dtype, non_blocking, **options)


def _place_of(storage: Any) -> places.Place:
    return places.marked.get(storage._cdata, places.GPU)


def _place_storages() -> None:
    """A storage tells its device only to the user's code, since torch's own goes on to use it."""
    real = torch._C.StorageBase.device

    def device(storage: Any, depth: int = 1) -> torch.device:
        untyped = getattr(storage, "_untyped_storage", storage)
        true = real.__get__(untyped)
        is_asked_by_user = frames.is_users(sys._getframe(depth).f_code.co_filename)
        return places.device_at(_place_of(untyped)) if is_asked_by_user and true.type == "cpu" else true

    for kind in (torch.UntypedStorage, torch.TypedStorage):
        kind.device = property(device)
        kind.is_cuda = property(lambda storage: device(storage, 2).type == "cuda")

    # Sharding and offloading free a tensor's memory in this way, and take it back.
    @wrap(torch.UntypedStorage, "resize_")
    def _(original: Any, storage: Any, size: int) -> Any:
        if real.__get__(storage).type == "cpu" and type(size) is int and places.is_strict:
            storages.resize(storage, size)
        return storage if storage.nbytes() == size else original(storage, size)

    def tag(storage: Any) -> str | None:
        return "cuda:0" if places.is_strict and _place_of(storage) in places.ON_A_GPU else None

    def restore(storage: Any, location: str) -> Any:
        if location != "cpu" and not location.startswith("cuda"):
            return None
        if location == "cpu":
            places.mark_storage(getattr(storage, "_untyped_storage", storage), places.of_new_host_memory())
        return storage

    torch.serialization.register_package(_SERIALIZATION_PRIORITY, tag, restore)


def install() -> None:
    for name in ("from_numpy", "frombuffer"):

        @wrap(torch, name)
        def _(original: Any, *args: Any, **kwargs: Any) -> Tensor:
            return _mark_new(original(*args, **kwargs))

    def initialize(tensor: Tensor, *args: Any, **kwargs: Any) -> None:
        """Python calls it only for `torch.Tensor(...)` and its subclasses."""
        if type(tensor) is Tensor:
            _mark_new(tensor, args)

    Tensor.__init__ = initialize
    for name in _TYPE_NAMES:
        setattr(torch, name, _legacy_type(name, "torch"))
        setattr(torch.cuda, name, _legacy_type(name, "torch.cuda"))

    def set_default_tensor_type(kind: Any) -> None:
        kind = _type_named(kind)
        torch.set_default_dtype(kind.dtype)
        torch.set_default_device("cuda" if kind.is_cuda else None)

    torch.set_default_tensor_type = set_default_tensor_type
    _place_storages()
    # A scripted function would run where no mode sees it.
    torch.jit._state.disable()
