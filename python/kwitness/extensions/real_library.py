"""An extension that was built with torch's real headers, on the stand-in GPU.

include/kwitness/real_torch.h tells it that its tensors are on a GPU. A dispatch mode then takes the ATen ops that it
calls back to the CPU.
"""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from kwitness.dispatch_mode import DispatchMode
from kwitness.extensions import library, native_module, requests
from kwitness.extensions.building import Built
from kwitness.extensions.library import Library
from kwitness.standin import calls, foreign, gpus, moves, places, storages, work
from kwitness.standin.device import device
from kwitness.standin.patching import wrap
from kwitness.standin.refusals import refusal

_Key = torch._C.DispatchKey

_operators: set[str] = set()
_move_to: list[places.Place | None] = []  # Where the next copy goes.


class _Mode(DispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None) -> Any:
        kwargs = {name: value for name, value in (kwargs or {}).items() if value is not None}
        if func.overloadpacket._qualified_op_name in _operators:
            operands = places.tensors_in(args)
            key = _Key.CPU if operands and all(map(places.is_on_host, operands)) else _Key.CUDA
            with self:
                return func.redispatch(torch._C.DispatchKeySet(key), *args, **kwargs)
        if func.namespace != "aten":
            return func(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            return _run(func, args, kwargs)


def _run(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if _move_to and func is torch.ops.aten._to_copy.default:
        options = {name: kwargs[name] for name in ("dtype", "memory_format", "non_blocking") if name in kwargs}
        return moves.move(args[0], _move_to.pop(), **options)
    # libtorch's own ops name the CPU for what they make beside a tensor, wherever that is said to be.
    if is_unplaced := str(kwargs.get("device")) == "cpu":
        del kwargs["device"]
    with places.strictness(places.is_strict and not is_unplaced):
        result = calls.run(func, args, kwargs)
    if "empty" in func.overloadpacket.__name__ and not device.case.huge:
        storages.poison(result)
    return result


def _guard(opened: Library, function: Callable[..., Any], label: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if any(type(mode) is _Mode for mode in _get_current_dispatch_mode_stack()):
            return function(*args, **kwargs)
        try:
            with opened.entered(), _Mode():
                return function(*args, **kwargs)
        except Exception as error:
            file, line = library.thrown_at()
            is_users = line or "incompatible function arguments" in str(error)
            library.raise_at(refusal(error, requests.EXCLUDE if line else "") if is_users else error, file, line)

    return call


def load(name: str, built: Built, is_python_module: bool) -> ModuleType | None:
    opened = Library(name, built)
    guard = functools.partial(_guard, opened)

    def note_operator(operator: str) -> None:
        _operators.add(operator)
        foreign.operators_in_python.add(operator)

    with opened.entered():
        module = native_module.load(name, opened.path, is_python_module, guard, note_operator)

    # Autograd calls the backward pass of a C++ function by itself.
    if "_wrap_outputs" in built.symbols:

        @wrap(torch.autograd, "_engine_run_backward")
        def _(original: Any, *args: Any, **kwargs: Any) -> Any:
            return (original if device.in_reference else guard(original, name))(*args, **kwargs)

    return module


# What real_torch.h asks for. Each is given a tensor or None, and a number, and gives a number.


def gpu_of(tensor: Tensor | None, _: int) -> int:
    return -2 if tensor is None else -1 if places.is_on_host(tensor) else gpus.of_inputs.index


def address_of(tensor: Tensor, may_be_kept: int) -> int:
    return library.address_of(tensor, bool(may_be_kept) or places.of(tensor) is places.EITHER)


def type_of(tensor: Tensor, _: int) -> int:
    return requests.enumerator_number(tensor.dtype)


def begin_move(tensor: Tensor, is_to_gpu: int) -> int:
    """Whether the tensor has to be copied to get there."""
    if places.is_on_host(tensor) != bool(is_to_gpu):
        return False
    _move_to[:] = [places.named("cuda" if is_to_gpu else "cpu")]
    return True


def switch_gpu(_: None, index: int) -> int:
    return gpus.switch(index)


def current_stream(_: None, __: int) -> int:
    return work.stream


def new_stream(_: None, __: int) -> int:
    return work.new_handle()


def set_stream(_: None, handle: int) -> int:
    requests.set_stream(handle)
    return 0
