"""Makes torch behave as if its CPU tensors were on a GPU."""

import contextlib
import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._device import DeviceContext

from kwitness import frames, native
from kwitness.standin import (
    absent_modules,
    accumulation,
    autocast,
    calls,
    collectives,
    cuda_api,
    cuda_ops,
    fakes,
    foreign,
    generators,
    host_tensors,
    memory_stats,
    moves,
    nvml,
    philox,
    places,
    storages,
    timing,
    wide,
    work,
)
from kwitness.standin.device import device
from kwitness.standin.patching import wrap
from kwitness.standin.places import marked

_EMPTY_FAMILY = {
    torch.empty,
    torch.empty_like,
    torch.empty_permuted,
    torch.empty_strided,
    Tensor.new_empty,
    Tensor.new_empty_strided,
}
for _packet in [getattr(torch.ops.aten, function.__name__) for function in _EMPTY_FAMILY]:
    _EMPTY_FAMILY |= {_packet, *(getattr(_packet, name) for name in _packet.overloads())}
_EMPTY_FAMILY.add(Tensor.new)  # Unless it is given data.

# These touch no element and make no storage, so it does not matter where their operands are.
PASSIVE = {
    *(getattr(Tensor, name).__get__ for name in "shape dtype ndim requires_grad layout grad_fn is_leaf T".split()),
    *(getattr(Tensor, name) for name in "size stride numel dim is_contiguous element_size storage_offset".split()),
    *(getattr(Tensor, name) for name in "is_floating_point __len__ view transpose permute unsqueeze set_".split()),
    *(Tensor.data.__set__, Tensor.grad.__set__, Tensor.untyped_storage, Tensor.register_hook),
    *(torch.device, torch._has_compatible_shallow_copy_type, torch._C._set_grad_enabled, torch.nn.functional.ctc_loss),
}


def _is_cuda(tensor: Tensor) -> bool:
    return tensor.is_cpu and not (marked and places.is_on_host(tensor))


def _device_index(tensor: Tensor) -> int:
    index = places.device_of(tensor).index
    return -1 if index is None else index


def _is_pinned(tensor: Tensor, device: Any = None) -> bool:
    return places.of(tensor) is places.PINNED


_REPLACEMENTS: dict[object, Callable[..., Any]] = {
    Tensor.device.__get__: places.device_of,
    Tensor.is_cuda.__get__: _is_cuda,
    Tensor.is_cpu.__get__: places.is_on_host,
    Tensor.get_device: _device_index,
    torch.get_device: _device_index,
    Tensor.is_pinned: _is_pinned,
    Tensor.to: moves.to,
    Tensor.cpu: lambda tensor, **options: moves.move(tensor, places.HOST, **options),
    Tensor.cuda: moves.cuda,
    Tensor.type: host_tensors.type_of,
    Tensor.type_as: moves.type_as,
    Tensor.pin_memory: moves.pin_memory,
    Tensor.record_stream: moves.record_stream,
    Tensor.numpy: moves.numpy,
    torch._C._nn._parse_to: moves.parse_to,
    # An address can reach a kernel as a plain integer, or inside another tensor.
    Tensor.data_ptr: foreign.give_address,
    Tensor.__dlpack_device__: foreign.dlpack_device,
    Tensor.__dlpack__: foreign.export_by_dlpack,
    Tensor.__cuda_array_interface__.__get__: foreign.export_by_interface,
}

BACKWARD = (Tensor.backward, torch.autograd.backward, torch.autograd.grad)

# These are given the function that they stand for.
for _handler, _functions in (
    (calls.from_data, (torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor)),
    (calls.reading_values, (Tensor.tolist, Tensor.item, Tensor.__repr__, Tensor.__format__, Tensor.__reduce_ex__)),
    (calls.on_host_only, (Tensor.__array__, Tensor.apply_)),
    (calls.backward, BACKWARD),
    (calls.on_integers, cuda_ops.DIFFERENT_ON_INTEGERS),
    (calls.always_different, cuda_ops.ALWAYS_DIFFERENT),
    (philox.draw, philox.FUNCTIONS),
    (calls.attention, (torch.nn.functional.scaled_dot_product_attention,)),
    (calls.summing_long_rows, cuda_ops.SUMMING_ROWS),
    (calls.resize, (Tensor.resize_, Tensor.resize_as_)),
    (calls.one_hot, (torch.nn.functional.one_hot,)),
):
    _REPLACEMENTS.update({function: functools.partial(_handler, function) for function in _functions})

_PLACING = frozenset(("device", "pin_memory", "generator"))


class StandInMode(TorchFunctionMode):
    def __init__(self, poison: bool = True) -> None:
        self._poisoned = _EMPTY_FAMILY if poison else set()

    def __enter__(self) -> Any:
        _entered.append(self)
        torch._C._push_on_torch_function_stack(self)
        return self

    def __exit__(self, *details: Any) -> None:
        _entered.pop()
        torch._C._pop_torch_function_stack()

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func in PASSIVE or (fakes.in_use and fakes.are_traced(func, args)):
            return func(*args, **kwargs) if kwargs else func(*args)
        if func in _REPLACEMENTS:
            result = _REPLACEMENTS[func](*args, **kwargs) if kwargs else _REPLACEMENTS[func](*args)
            if memory_stats.is_counting:
                memory_stats.note_all() if func in BACKWARD else memory_stats.note(result)
            return result
        if type(func) in foreign.OPERATOR_TYPES and foreign.is_custom_operator(func, (args, kwargs)):
            return func(*args, **kwargs or {})  # Its body comes back here.
        first = args[0] if args else None
        if type(first) is list and first:
            first = first[0]
        # The usual call, whose result is on the GPU as everything else is.
        if type(first) is Tensor and not (marked or work.is_followed or func in calls.FACTORIES):
            if not kwargs:
                result = func(*args)
            else:
                result = func(*args, **kwargs) if _PLACING.isdisjoint(kwargs) else calls.run(func, args, kwargs)
        elif isinstance(func, torch._ops.HigherOrderOperator):
            result = func(*args, **kwargs or {})
        else:
            result = calls.run(func, args, kwargs or {})
        if func in self._poisoned and not (timing.timed_at_import and device.loading):
            has_data = func is Tensor.new and not all(isinstance(size, int | torch.Size) for size in args[1:])
            if not (has_data or torch._C._functorch.is_functorch_wrapped_tensor(result)):  # `vmap` has no storage.
                storages.poison(result)
        if memory_stats.is_counting:
            memory_stats.note(result)
        return result


_entered: list[StandInMode] = []


def is_entered() -> bool:
    return bool(_entered)


def under_stand_in(body: Callable[..., Any]) -> Callable[..., Any]:
    """Re-enters our mode around `body`: torch suspends it while custom operators, backward passes and hooks run."""

    @functools.wraps(body)
    def run(*args: Any, **kwargs: Any) -> Any:
        has_left = _entered and _entered[-1] not in torch.overrides._get_current_function_mode_stack()
        with _entered[-1] if has_left else contextlib.nullcontext(), wide.resumed():
            return body(*args, **kwargs)

    return run


def _redirect_operators() -> None:
    """Makes a custom operator's CUDA implementation the one that the stand-in's GPU tensors reach."""
    register = torch.library.Library.impl
    on_gpu: set[tuple[str, str]] = set()
    on_host: dict[tuple[str, str], Callable[..., Any]] = {}

    def by_place(name: tuple[str, str], fn: Callable[..., Any]) -> Callable[..., Any]:
        def run(*args: Any, **kwargs: Any) -> Any:
            operands = places.tensors_in(args) if name in on_host else ()
            return (on_host[name] if operands and all(map(places.is_on_host, operands)) else fn)(*args, **kwargs)

        return run

    def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        key = dispatch_key or library.dispatch_key
        # Replacing one of torch's own operators would change the reference too.
        if library.ns in ("aten", "prims") or key == "Meta" or fn is torch.library.fallthrough_kernel:
            return register(library, op_name, fn, key, **options)
        name = (library.ns, (op_name if isinstance(op_name, str) else op_name.name()).rpartition(":")[2])
        if not key.startswith("Auto"):
            foreign.operators_in_python.add(f"{name[0]}::{name[1].partition('.')[0]}")
        if key == "CPU":
            on_host[name] = fn
            if name in on_gpu:
                return None
        if key == "CUDA":
            on_gpu.add(name)
            fn = by_place(name, fn)
        if key.endswith("CUDA"):
            key = key.removesuffix("CUDA") + "CPU"
            options["allow_override"] = True
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About replacing a CPU implementation.
            return register(library, op_name, under_stand_in(fn), key, **options)

    torch.library.Library.impl = impl


def _reach_backward() -> None:
    @wrap(torch.autograd, "_engine_run_backward")
    @under_stand_in
    def _(original: Any, *args: Any, **kwargs: Any) -> Any:
        if not fakes.in_use:
            return original(*args, **kwargs)
        with torch.autograd.set_multithreading_enabled(False):  # The GPU of a fake tensor has no thread.
            return original(*args, **kwargs)

    @wrap(torch._C._autograd, "_push_saved_tensors_default_hooks")
    def _(original: Any, *hooks: Any) -> None:
        original(*map(under_stand_in, hooks))


def _hide_default_device() -> None:
    """Lets the mode that `torch.set_default_device` and `with torch.device(...)` add name CUDA only to ours."""

    @wrap(DeviceContext, "__torch_function__")
    def _(original: Any, context: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_ours_next = _entered and _entered[-1] in torch.overrides._get_current_function_mode_stack()
        if context.device.type == "cuda" and not is_ours_next:
            return func(*args, **kwargs or {})
        return original(context, func, types, args, kwargs)


def _start_real_gpu() -> None:
    # A reference that is run on symbols may simply fail, and what does not compile runs eagerly.
    if not _entered or device.compilers:
        raise RuntimeError("there is no NVIDIA driver")
    native.end_case("unsupported", "this torch call needs a real GPU", frames.caller())


def install() -> None:
    cuda_api.install()
    torch.cuda._lazy_init = _start_real_gpu
    torch.nn.RNNBase.flatten_parameters = lambda self: None  # It only lays the weights out for cuDNN.
    generators.install()
    host_tensors.install()
    _redirect_operators()
    _reach_backward()
    autocast.install()
    accumulation.install()
    _hide_default_device()
    fakes.install()
    timing.install()
    nvml.install()
    collectives.install()
    absent_modules.install()
