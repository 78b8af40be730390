"""Takes the narrowing out of torch's own ops, so that a wide run carries its values from launch to launch.

Tensors keep their types. An op on narrow floats runs on f32 copies, and what its results cannot hold is kept beside
them, as engine/machine/memory/wide_memory.h describes.
"""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

from kwitness import frames, native
from kwitness.dispatch_mode import DispatchMode
from kwitness.standin import storages

_NARROW = {torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2}
_aten = torch.ops.aten
# Ops that read no values, and so need no widening.
_BLIND = {
    _aten.empty,
    _aten.empty_like,
    _aten.empty_permuted,
    _aten.empty_strided,
    _aten.new_empty,
    _aten.new_empty_strided,
    _aten._unsafe_view,
}


def _is_narrow(value: Any) -> bool:
    return (value.dtype if isinstance(value, Tensor) else value if isinstance(value, torch.dtype) else None) in _NARROW


def _widened(value: Any) -> Any:
    if not _is_narrow(value):
        return value
    if not isinstance(value, Tensor):
        return torch.float32
    wide = torch.empty(value.shape, dtype=torch.float32)
    native.require(native.read_wide(*storages.describe(value), wide.data_ptr()))
    return wide


def _store(wide: Tensor, into: Tensor) -> None:
    if into.shape != wide.shape:
        into.resize_(wide.shape)
    if _is_narrow(into):
        values = wide.float().contiguous()
        native.require(native.write_wide(*storages.describe(into), values.data_ptr()))
    elif into is not wide:
        into.copy_(wide)


def _whole_storage(tensor: Tensor) -> tuple[int, int]:
    storages.address_of(tensor)
    storage = tensor.untyped_storage()
    return storage.data_ptr(), storage.nbytes()


def _written(func: Any, args: Any, kwargs: dict[str, Any]) -> list[Tensor]:
    given = dict(zip((argument.name for argument in func._schema.arguments), args, strict=False)) | kwargs
    names = [
        argument.name for argument in func._schema.arguments if argument.alias_info and argument.alias_info.is_write
    ]
    return [tensor for tensor in pytree.tree_leaves([given.get(name) for name in names]) if tensor is not None]


def _run_wide(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    leaves, tree = pytree.tree_flatten((args, kwargs))
    wide = {id(leaf): _widened(leaf) for leaf in leaves}
    wide_args, wide_kwargs = pytree.tree_unflatten([wide[id(leaf)] for leaf in leaves], tree)
    results = func(*wide_args, **wide_kwargs)
    if written := _written(func, args, kwargs):
        for tensor in written:
            _store(wide[id(tensor)], tensor)
        originals = {id(wide[id(tensor)]): tensor for tensor in written}
        return pytree.tree_map(lambda result: originals.get(id(result), result), results)

    # The op as written says which types and strides its results have.
    def merged(real: Any, result: Any) -> Any:
        if not isinstance(real, Tensor):
            return result
        _store(result, real)
        return real

    return pytree.tree_map(merged, func(*args, **kwargs), results)


class _WideMode(DispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace != "aten" or not any(map(_is_narrow, pytree.tree_leaves((args, kwargs)))):
            return func(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            if func is _aten.view.dtype and args[1] != args[0].dtype:
                native.require_exact(*_whole_storage(args[0]))
            is_view = func.is_view or torch.Tag.inplace_view in func.tags
            if is_view or func.overloadpacket in _BLIND or native.narrows(*frames.launch_site()):
                return func(*args, **kwargs)
            return _run_wide(func, args, kwargs)


_entered: list[_WideMode] = []


@contextlib.contextmanager
def running() -> Iterator[None]:
    _entered.append(_WideMode())
    try:
        with _entered[-1]:
            yield
    finally:
        _entered.pop()


def resumed() -> contextlib.AbstractContextManager[Any]:
    """Re-enters the wide mode for the body of a custom operator, which torch runs outside it."""
    has_left = _entered and not _entered[-1].is_entered()
    return _entered[-1] if has_left else contextlib.nullcontext()


def suspended() -> contextlib.AbstractContextManager[Any]:
    """Leaves the wide mode for code that makes inputs, since the reference gets those as they are rounded."""
    return _disable_current_modes() if _entered else contextlib.nullcontext()


def mark_exact(inputs: Iterable[Any]) -> None:
    """Marks inputs that were made while the mode was suspended as exact."""
    with torch._C.DisableTorchFunction():
        for value in inputs if _entered else ():
            if isinstance(value, Tensor) and (_is_narrow(value) or not value.is_floating_point()):
                native.mark_exact(*_whole_storage(value))
