"""The calls that take a tensor, or its values, between the host and a GPU."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from kwitness import frames
from kwitness.native import BufferUse, Worker
from kwitness.standin import allocator, aten_ops, gpus, places, work
from kwitness.standin.device import device
from kwitness.standin.places import EITHER, HOST, ON_A_GPU, ON_HOST, PINNED, Place
from kwitness.standin.refusals import refusal
from kwitness.standin.work import Access, View

_MOVE_FIRST = "move it to the host first, with .cpu()"


def _is_constant(tensor: Tensor) -> bool:
    """Whether a reference has it from its module. Its copy may be kept, so the recorder must not widen that."""
    with torch._C.DisableTorchFunction():
        return tensor.is_floating_point() and tensor.dtype is not torch.float64


def _convert(tensor: Tensor, target: Place, moves: bool, non_blocking: bool = False, **options: Any) -> Tensor:
    """`Tensor.to` with its result in `target`."""
    func = Tensor.to
    if moves and device.in_reference and _is_constant(tensor):
        with _disable_current_modes():
            tensor, moves = tensor.clone(), False
        places.mark(tensor, target)
    if moves and "dtype" in options:
        options["copy"] = True
    elif moves:  # The recorder takes `to` for a conversion.
        func = Tensor.clone
        options.pop("copy", None)
    if work.is_followed:
        result = aten_ops.run(aten_ops.Call(target, moves, non_blocking), func, (tensor,), options)
    else:
        result = func(tensor, **options)
    if result is not tensor:
        places.mark(result, target)
    return result


def move(tensor: Tensor, target: Place | None, non_blocking: bool = False, **options: Any) -> Tensor:
    """The tensor in `target`, or where it is. Changing places makes a copy."""
    source = places.of(tensor)
    options = {name: value for name, value in options.items() if value is not None}
    if target is None or target is source or (target is HOST and source is PINNED):
        moves, target = False, places.joined([source])
    elif EITHER in (source, target) and target is not HOST:
        moves, target = False, EITHER if source in (EITHER, *ON_HOST) else source
    else:
        moves = True
    if not moves and not options:
        return tensor
    if moves and non_blocking and target is HOST and source in ON_A_GPU:
        work.note_use()
        target = PINNED
    return _convert(tensor, target, moves, non_blocking, **options)


def to(tensor: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
    if len(args) == 1 and not (kwargs or places.marked or work.is_followed):
        if type(args[0]) is torch.dtype:
            return tensor.to(args[0])
        if args[0] is gpus.of_inputs and tensor.is_cpu:
            return tensor
    asked, dtype = kwargs.pop("device", None), kwargs.pop("dtype", None)
    rest = [*([kwargs.pop(name) for name in ("other", "tensor") if name in kwargs]), *args]
    if rest and isinstance(rest[0], Tensor):
        other = rest.pop(0)
        asked, dtype = places.device_of(other), other.dtype
    else:
        if rest and not isinstance(rest[0], torch.dtype):
            asked = rest.pop(0)
        if rest and type(rest[0]) is not bool:
            dtype = rest.pop(0)
    kwargs.update(zip(("non_blocking", "copy"), rest, strict=False))
    target = None if asked is None else places.named(asked)
    if asked is not None and (target is None or not tensor.is_cpu):
        return tensor.to(asked if target is None else "cpu", dtype, **kwargs)
    return move(tensor, target, dtype=dtype, **kwargs)


def cuda(tensor: Tensor, device: Any = None, non_blocking: bool = False, **options: Any) -> Tensor:
    return move(tensor, places.named("cuda" if device is None else device), non_blocking, **options)


def type_as(tensor: Tensor, other: Tensor) -> Tensor:
    return to(tensor, other)


def pin_memory(tensor: Tensor, device: Any = None) -> Tensor:
    source = places.of(tensor)
    if source in ON_A_GPU and places.refuses():
        raise refusal(RuntimeError("cannot pin a tensor on a GPU: only dense CPU tensors can be pinned"))
    work.note_use()
    return tensor if source is PINNED else _convert(tensor, PINNED, moves=True)


def record_stream(tensor: Tensor, stream: Any) -> None:
    if work.is_followed and work.is_plain(tensor):
        allocator.record_stream(tensor.untyped_storage(), stream.stream_id)


def read_on_host(tensor: Tensor) -> None:
    """Notes that Python is given the values, where no ATen op shows it."""
    if not work.is_followed or not work.is_plain(tensor) or (place := places.of(tensor)) is HOST:
        return
    if place is not PINNED:
        work.refuse_wait_in_capture(work.stream)
    with work.queued(Worker.HOST if place is PINNED else Worker.OP, work.stream, "a copy to the host") as accesses:
        accesses.append(Access(View.of(tensor), BufferUse.READ))
    if place is not PINNED:
        work.host_waits_for_stream(work.stream)


def note_upload(tensor: Tensor) -> None:
    """Notes that a tensor on a GPU is made from Python's values, which the host waits for."""
    work.host_waits_for_stream(work.stream)
    if work.is_followed and work.is_plain(tensor):
        allocator.allocate(tensor.untyped_storage(), work.stream)


def numpy(tensor: Tensor, *, force: bool = False) -> Any:
    if force:
        tensor = move(tensor.detach(), HOST)
    require_host(tensor)
    return tensor.numpy(force=force)


def require_host(tensor: Tensor) -> None:
    """NumPy is about to share its memory."""
    place = places.of(tensor)
    if place in ON_A_GPU and places.refuses():
        raise refusal(TypeError(f"can't convert {places.device_of(tensor)} device type tensor to numpy"), _MOVE_FIRST)
    if place is PINNED and work.is_followed:
        work.exported[tensor.untyped_storage()._cdata] = View.of(tensor), frames.launch_site()


def check_exported() -> None:
    """NumPy's reads cannot be seen, but an array is surely read too early if the host never waits for its copy."""
    for view, where in list(work.exported.values()):
        with work.queued(Worker.HOST, work.stream, where=where) as accesses:
            accesses.append(Access(view, BufferUse.READ))


def parse_to(*args: Any, **kwargs: Any) -> Any:
    """How `Module.to` reads its arguments."""
    device, *rest = torch._C._nn._parse_to(*args, **kwargs)
    models = places.tensors_in((*args, *kwargs.values()))
    return places.device_of(models[0]) if models else device, *rest
