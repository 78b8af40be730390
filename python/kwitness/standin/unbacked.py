"""Tensors for a huge case: they have addresses for any size, but no memory."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from kwitness import frames, native
from kwitness.case import TYPES, Layout, type_name
from kwitness.dispatch_mode import DispatchMode
from kwitness.standin import storages
from kwitness.standin.torch_hooks import StandInMode

# As in engine/runner/device/unbacked.h.
_MOST_HELD_BYTES = 8 << 20

aten = torch.ops.aten
# Each factory op's default fill value.
_FACTORIES = {
    **dict.fromkeys((aten.empty, aten.empty_like, aten.empty_permuted, aten.empty_strided), 0),
    **dict.fromkeys((aten.new_empty, aten.new_empty_strided, aten.zeros, aten.zeros_like, aten.new_zeros), 0),
    **dict.fromkeys((aten.ones, aten.ones_like, aten.new_ones), 1),
    **dict.fromkeys((aten.full, aten.full_like, aten.new_full), 0),
}


def tensor(layout: Layout) -> torch.Tensor:
    name, shape, strides, offset, elements, pattern = layout
    size = elements * TYPES[name].itemsize
    base = native.reserve_addresses(size)
    native.require(base)
    storages.unbacked[base] = pattern or 0
    storage = torch._C._construct_storage_from_data_pointer(base, torch.device("cpu"), size)
    return torch.empty(0, dtype=TYPES[name]).set_(storage, offset, shape, strides)


def upstream_for(result: torch.Tensor | None) -> torch.Tensor | None:
    """A gradient of ones for the result, if it takes one. Call it in a `launcher_mode`."""
    return result.new_ones(result.shape) if result is not None and result.requires_grad else None


def _strides(shape: Sequence[int], given: dict[str, Any], like: torch.Tensor | None) -> list[int]:
    """What torch would choose. Its meta device knows too, but takes seconds to import sympy."""
    if "stride" in given:
        return list(given["stride"])
    order = list(given.get("physical_layout") or range(len(shape)))
    if given.get("memory_format") in (torch.channels_last, torch.channels_last_3d):
        order.append(order.pop(1))
    elif like is not None and given.get("memory_format") != torch.contiguous_format:
        order.sort(key=lambda axis: -like.stride(axis))
    strides = [0] * len(shape)
    for place, axis in enumerate(order):
        strides[axis] = math.prod(shape[inner] for inner in order[place + 1 :])
    return strides


def _allocate(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    given = dict(zip((argument.name for argument in func._schema.arguments), args, strict=False)) | kwargs
    source, value = given.get("self"), given.get("fill_value", _FACTORIES[func.overloadpacket])
    shape = given["size"] if "size" in given else given["self"].shape
    strides = _strides(shape, given, None if "size" in given else source)
    elements = storages.span(shape, strides)
    usual = torch.tensor(value if "fill_value" in given else 0.0) if source is None else source
    dtype = given.get("dtype") or usual.dtype
    if min(shape, default=1) < 1 or elements * dtype.itemsize <= _MOST_HELD_BYTES:
        return func(*args, **kwargs).fill_(value)
    pattern = int(torch.full((8,), value, dtype=dtype).view(torch.int64)[0]) % (1 << 64)
    return tensor((type_name(dtype), shape, strides, 0, elements, pattern))


def is_unbacked(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.untyped_storage().data_ptr() in storages.unbacked


def _is_too_large(value: Any) -> bool:
    return is_unbacked(value) or (isinstance(value, torch.Tensor) and value.numel() > _MOST_HELD_BYTES)


def _is_view(func: Any) -> bool:
    return func.is_view or torch.Tag.inplace_view in func.tags or func.overloadpacket is aten._unsafe_view


class LauncherMode(DispatchMode):
    """Gives `dispatch` each of torch's own ops, with function modes off."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace not in ("aten", "prim", "prims", "profiler"):
            with self:  # A custom operator's body is more of the launcher.
                return func.redispatch(torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), *args, **kwargs)
        with torch._C.DisableTorchFunction():
            return self.dispatch(func, args, kwargs)

    def dispatch(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError


class UnbackedMode(LauncherMode):
    """Keeps large allocations unbacked, and ends the case before torch would touch one."""

    def dispatch(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if func.overloadpacket in _FACTORIES and "out" not in kwargs and str(kwargs.get("device")) != "meta":
            return _allocate(func, args, kwargs)
        if func.overloadpacket in (aten.zero_, aten.fill_) and is_unbacked(args[0]):
            return args[0]
        if not _is_view(func) and any(map(_is_too_large, tree_leaves((args, kwargs)))):
            reason = f"the launcher hands a huge tensor to torch's {func.overloadpacket.__name__}"
            native.end_case("too_costly", reason, frames.caller())
        return func(*args, **kwargs)


@contextlib.contextmanager
def launcher_mode() -> Iterator[None]:
    with StandInMode(poison=False), UnbackedMode():
        yield
