"""Runs one call of torch's on the CPU, and works out where its results are."""

from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device
from torch import Tensor
from torch.utils._pytree import tree_map_only

from kwitness.standin import arrays, aten_ops, cuda_ops, generators, moves, places, storages, streams, work
from kwitness.standin.aten_ops import Call
from kwitness.standin.device import device
from kwitness.standin.places import EITHER, GPU, HOST, ON_A_GPU, PINNED, Place, tensors_in
from kwitness.standin.refusals import refusal

Keywords = dict[str, Any]

_LONG_ROW = 4096
_FOLLOW_DEFAULT = torch.utils._device._device_constructors()
# Their tensor operands are only sizes or values, and say nothing of where the result goes.
FACTORIES = {
    *(torch.empty, torch.empty_strided, torch.zeros, torch.ones, torch.full, torch.arange, torch.eye),
    *(torch.rand, torch.randn, torch.randint, torch.randperm, torch.tensor, torch.as_tensor, torch.asarray),
    *(torch.linspace, torch.logspace),
}


def _default_place(func: Any) -> Place | None:
    default = torch.utils._device.CURRENT_DEVICE
    return places.of_new_host_memory() if default is None or func not in _FOLLOW_DEFAULT else places.named(default)


def _pinned(place: Place | None) -> Place:
    if place in ON_A_GPU and places.refuses():
        raise refusal(RuntimeError("Only dense CPU tensors can be pinned"))
    work.note_use()
    return PINNED if place in (HOST, EITHER) else GPU


def run(func: Any, args: Any, kwargs: Keywords, differs: bool = False) -> Any:
    """`differs` says that it may reach an op that a GPU does in another way."""
    place: Place | None
    is_mixed = False
    if (asked := kwargs.get("device")) is not None:
        if (place := places.named(asked)) is None:
            return func(*args, **kwargs)
        kwargs = {**kwargs, "device": "cpu"}
    elif func in FACTORIES and isinstance(kwargs.get("out"), Tensor):
        place = places.of(kwargs["out"])
    elif func in FACTORIES or not (operands := tensors_in((*args, *kwargs.values()))):
        if (place := _default_place(func)) is None:
            return func(*args, **kwargs)
    elif places.marked:
        found = list(map(places.of, operands))
        place, is_mixed = places.joined(found), places.are_mixed(found)
    else:
        place = GPU

    if "pin_memory" in kwargs:
        kwargs = dict(kwargs)
        place = _pinned(place) if kwargs.pop("pin_memory") else place
    if kwargs.get("generator") is not None:
        kwargs = {**kwargs, "generator": generators.engine_for(kwargs["generator"], None if is_mixed else place)}

    if is_mixed and (places.is_strict or work.is_followed):
        return aten_ops.run(Call(is_assignment=func is Tensor.__setitem__), func, args, kwargs)
    if work.is_followed or (differs and places.is_strict):
        results = aten_ops.run(Call(place), func, args, kwargs)
    else:
        results = func(*args, **kwargs)
    if place is not GPU:
        for tensor in tensors_in((results,)):
            places.mark(tensor, place)
    return results


def on_integers(func: Any, *args: Any, **kwargs: Any) -> Any:
    is_usual = not (kwargs or places.marked or work.is_followed) and type(args[-1]) is not torch.dtype
    if is_usual and type(args[0]) is Tensor and args[0].is_floating_point():
        return func(*args)
    if func in cuda_ops.PRODUCTS and ("out_dtype" in kwargs or (args and isinstance(args[-1], torch.dtype))):
        return cuda_ops.with_out_dtype(lambda *given, **named: run(func, given, named), *args, **kwargs)
    operands = tensors_in(args)
    has_zero = any(type(value) is int and value == 0 for value in args)
    differs = len(operands) > 1 or has_zero or func in cuda_ops.ALSO_WITH_ONE_TENSOR
    return run(func, args, kwargs, differs and all(map(cuda_ops.is_integer, operands)))


def always_different(func: Any, *args: Any, **kwargs: Any) -> Any:
    return run(func, args, kwargs, differs=True)


def from_data(func: Any, *args: Any, **kwargs: Any) -> Tensor:
    """`torch.tensor` and its kin."""
    position = 1 if func is Tensor.new_tensor else 0
    data = args[position] if len(args) > position else kwargs.get("data", kwargs.get("obj"))
    if len(args) > position and (shared := arrays.from_interface(data)) is not data:
        return from_data(func, *args[:position], shared, *args[position + 1 :], **kwargs)
    device = kwargs.get("device")
    if device is None:
        device = places.device_of(args[0]) if position else torch.utils._device.CURRENT_DEVICE
    if isinstance(data, Tensor) and len(args) > position and data.is_cpu:
        if device is None or (target := places.named(device)) is not None:
            moved = data if device is None else moves.move(data, target)
            return run(func, (*args[:position], moved), kwargs | {"device": places.device_of(moved)})
    for tensor in tensors_in((data,)) if work.is_followed else ():
        moves.read_on_host(tensor)
    is_uploaded = device is not None and places.named(device) in ON_A_GPU
    if is_uploaded and work.is_followed:
        work.refuse_wait_in_capture(work.stream)
    result = run(func, args, kwargs | {"device": device})
    if is_uploaded and func is not torch.tensor and not isinstance(data, list | tuple | int | float):
        result = run(Tensor.clone, (result,), {})  # It may share an array's memory.
    if is_uploaded and work.is_followed:
        moves.note_upload(result)
    return result


def reading_values(func: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    if work.is_followed:
        moves.read_on_host(tensor)
    return func(tensor, *args, **kwargs)


def on_host_only(func: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    moves.require_host(tensor)
    return func(tensor, *args, **kwargs)


def backward(func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    streams.wait_for_all_streams()
    results = aten_ops.run(Call(is_autograds=True), func, args, kwargs) if work.is_followed else func(*args, **kwargs)
    if func is torch.autograd.grad and places.marked:
        inputs = args[1] if len(args) > 1 else kwargs["inputs"]
        for gradient, source in zip(results, tensors_in((inputs,)), strict=False):
            if gradient is not None and places.of(source) is HOST:
                places.mark(gradient, HOST)
    return results


def resize(func: Any, tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    sizes = args or [kwargs.get("size", kwargs.get("the_template"))]
    if work.is_plain(tensor):
        shape = sizes if isinstance(sizes[0], int) else getattr(sizes[0], "shape", sizes[0])
        storages.make_room(tensor, torch.Size(shape))
    return run(func, (tensor, *args), kwargs)


def one_hot(func: Any, tensor: Tensor, num_classes: int = -1) -> Tensor:
    is_captured = work.is_captured(work.stream) and num_classes > 0
    return run(cuda_ops.one_hot if is_captured else func, (tensor, num_classes), {})


def attention(func: Any, *args: Any, **kwargs: Any) -> Tensor:
    """The caller may have allowed only backends that a CPU lacks. The plain one computes the same."""
    was_allowed = torch.backends.cuda.math_sdp_enabled()
    torch.backends.cuda.enable_math_sdp(True)
    try:
        return run(func, args, kwargs)
    finally:
        torch.backends.cuda.enable_math_sdp(was_allowed)


def summing_long_rows(func: Any, *args: Any, **kwargs: Any) -> Tensor:
    """A CPU adds a row up in order, and the gradient of a long one loses digits that a GPU's tree of sums keeps."""
    first: Any = args[0] if args else None
    is_long = device.case.watched and work.is_plain(first) and first.dim() and max(first.shape) > _LONG_ROW
    has_type = any(isinstance(value, torch.dtype) for value in (*args, *kwargs.values()))
    if not is_long or has_type or first.dtype is not torch.float32 or not first.requires_grad:
        return run(func, args, kwargs)
    args, kwargs = tree_map_only(
        Tensor, lambda x: run(Tensor.double, (x,), {}) if x.dtype is torch.float32 else x, (args, kwargs)
    )
    return run(Tensor.float, (run(func, args, kwargs),), {})
