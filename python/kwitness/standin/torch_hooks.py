"""Makes torch behave as if its CPU tensors were on a GPU."""

import contextlib
import functools
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from kwitness import frames, native
from kwitness.standin import storages
from kwitness.standin.device import CUDA, device

_EMPTY_FAMILY = {
    torch.empty,
    torch.empty_like,
    torch.empty_permuted,
    torch.empty_strided,
    torch.Tensor.new_empty,
    torch.Tensor.new_empty_strided,
}


def _on_cpu(value: Any) -> Any:
    names_gpu = isinstance(value, str | torch.device) and str(value).startswith("cuda")
    return "cpu" if names_gpu or type(value) is int else value


def _is_on_host(tensor: torch.Tensor) -> bool:
    return hasattr(tensor, "_kwitness_on_host")


def _moved(tensor: torch.Tensor, to_host: bool) -> torch.Tensor:
    """Crossing the bus makes a copy, which the launcher is free to change."""
    if _is_on_host(tensor) == to_host:
        return tensor
    copy = tensor.clone()
    if to_host:
        copy._kwitness_on_host = True
    return copy


def _to(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    place = kwargs.pop("device", None)
    if args and isinstance(args[0], str | torch.device | int):
        place, args = args[0], args[1:]
    if place is None:
        return tensor.to(*args, **kwargs)
    return _moved(tensor, str(place) == "cpu").to(_on_cpu(place), *args, **kwargs)


_REPLACEMENTS: dict[object, Callable[..., Any]] = {
    torch.Tensor.device.__get__: lambda tensor: tensor.device if _is_on_host(tensor) else CUDA,
    torch.Tensor.is_cuda.__get__: lambda tensor: not _is_on_host(tensor),
    torch.Tensor.is_cpu.__get__: _is_on_host,
    torch.Tensor.get_device: lambda tensor: -1 if _is_on_host(tensor) else 0,
    torch.Tensor.cpu: lambda tensor, *args, **kwargs: _moved(tensor, to_host=True),
    torch.Tensor.cuda: lambda tensor, *args, **kwargs: _moved(tensor, to_host=False),
    torch.Tensor.pin_memory: lambda tensor, *args, **kwargs: tensor,
    torch.Tensor.record_stream: lambda tensor, stream: None,
    torch.Tensor.to: _to,
    # An address can reach a kernel as a plain integer, or inside another tensor.
    torch.Tensor.data_ptr: storages.address_of,
}


class StandInMode(TorchFunctionMode):
    def __init__(self, poison: bool = True) -> None:
        self._poisoned = _EMPTY_FAMILY if poison else set()

    def __enter__(self) -> Any:
        _entered.append(self)
        return super().__enter__()

    def __exit__(self, *details: Any) -> None:
        _entered.pop()
        super().__exit__(*details)

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if not kwargs:
            kwargs = {}
        elif func is not torch.Tensor.to and ("device" in kwargs or "pin_memory" in kwargs):
            kwargs = {key: _on_cpu(value) if key == "device" else value for key, value in kwargs.items()}
            kwargs.pop("pin_memory", None)
        result = _REPLACEMENTS.get(func, func)(*args, **kwargs)
        if func in self._poisoned and not result.is_meta:
            storages.poison(result)
        return result


_entered: list[StandInMode] = []


def _under_stand_in(body: Callable[..., Any]) -> Callable[..., Any]:
    """torch leaves a mode while the mode handles a call, and a custom operator's body runs inside that call."""

    @functools.wraps(body)
    def run(*args: Any, **kwargs: Any) -> Any:
        with _entered[-1] if _entered else contextlib.nullcontext():
            return body(*args, **kwargs)

    return run


def _redirect_operators() -> None:
    """Makes a custom operator's CUDA implementation the one that CPU tensors reach."""
    register = torch.library.Library.impl
    on_gpu: set[tuple[str, str]] = set()

    def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> None:
        key = dispatch_key or library.dispatch_key
        # Replacing one of torch's own operators would change the reference too.
        if library.ns in ("aten", "prims") or key == "Meta" or fn is torch.library.fallthrough_kernel:
            return register(library, op_name, fn, key, **options)
        name = (library.ns, (op_name if isinstance(op_name, str) else op_name.name()).rpartition(":")[2])
        if key == "CPU" and name in on_gpu:
            return None
        if key == "CUDA":
            on_gpu.add(name)
        if key.endswith("CUDA"):
            key = key.removesuffix("CUDA") + "CPU"
            options["allow_override"] = True
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About replacing a CPU implementation.
            return register(library, op_name, _under_stand_in(fn), key, **options)

    torch.library.Library.impl = impl


class _Stream(contextlib.nullcontext[None]):
    """Streams and events: launches run one after another, so there is never anything to wait for."""

    cuda_stream = 0
    device = CUDA

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def synchronize(self, *args: Any) -> None:
        pass

    record = wait = wait_event = wait_stream = synchronize

    def record_event(self, event: Any = None) -> Any:
        return event or _Stream()

    def query(self) -> bool:
        return True


def _properties(index: object = None) -> SimpleNamespace:
    major, minor = divmod(device.capability, 10)
    return SimpleNamespace(
        name=f"NVIDIA sm_{device.capability}",
        major=major,
        minor=minor,
        multi_processor_count=device.sm_count,
        total_memory=80 << 30,
        warp_size=32,
        regs_per_multiprocessor=65536,
        max_threads_per_block=1024,
        max_threads_per_multi_processor=2048,
        shared_memory_per_block=49152,
        shared_memory_per_block_optin=device.shared_memory,
        shared_memory_per_multiprocessor=device.shared_memory + 1024,
        L2_cache_size=50 << 20,
    )


def _needs_real_gpu() -> None:
    native.end_case("unsupported", "this torch call needs a real GPU", frames.caller())


def _stay_eager() -> None:
    """Inductor would compile for the CPU, and importing torch._dynamo takes seconds in each runner."""

    def unchanged(model: Any = None, *args: Any, **kwargs: Any) -> Any:
        model = kwargs.get("fn", model)
        return unchanged if model is None else model

    # torch._dynamo, if something does import it, needs each function to be an object of its own.
    for owner, name in ((torch, "compile"), (torch, "_disable_dynamo"), (torch.compiler, "disable")):
        setattr(owner, name, lambda *args, **kwargs: unchanged(*args, **kwargs))


def install() -> None:
    replacements = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_properties": _properties,
        "get_device_name": lambda device=None: _properties().name,
        "get_device_capability": lambda device=None: (_properties().major, _properties().minor),
        "is_bf16_supported": lambda *args, **kwargs: device.capability >= 80,
        "is_current_stream_capturing": lambda: False,
        "mem_get_info": lambda device=None: (_properties().total_memory,) * 2,
        "default_generators": (torch.default_generator,),
        "_lazy_init": _needs_real_gpu,
    }
    for name in ("set_device", "set_stream", "synchronize", "empty_cache", "init"):
        replacements[name] = lambda *args, **kwargs: None
    for name in (
        "device",
        "_DeviceGuard",
        "device_of",
        "stream",
        "current_stream",
        "default_stream",
        "Stream",
        "Event",
    ):
        replacements[name] = _Stream
    for name, replacement in replacements.items():
        setattr(torch.cuda, name, replacement)
    accelerator = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_accelerator": lambda check_available=False: torch.device("cuda"),
        "current_device_index": lambda: 0,
        "set_device_index": lambda device: None,
        "synchronize": lambda device=None: None,
        "current_stream": _Stream,
        "device_index": _Stream,
    }
    for name, replacement in accelerator.items():
        setattr(torch.accelerator, name, replacement)
    _redirect_operators()
    _stay_eager()
