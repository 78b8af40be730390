"""Makes torch behave as if its CPU tensors were on a GPU."""

import contextlib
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


def _to(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    return tensor.to(*map(_on_cpu, args[:1]), *args[1:], **kwargs)


_REPLACEMENTS: dict[object, Callable[..., Any]] = {
    torch.Tensor.device.__get__: lambda tensor: CUDA,
    torch.Tensor.is_cuda.__get__: lambda tensor: True,
    torch.Tensor.is_cpu.__get__: lambda tensor: False,
    torch.Tensor.get_device: lambda tensor: 0,
    torch.Tensor.cuda: lambda tensor, *args, **kwargs: tensor,
    torch.Tensor.pin_memory: lambda tensor, *args, **kwargs: tensor,
    torch.Tensor.record_stream: lambda tensor, stream: None,
    torch.Tensor.to: _to,
    # An address can reach a kernel as a plain integer, or inside another tensor.
    torch.Tensor.data_ptr: storages.address_of,
}


class StandInMode(TorchFunctionMode):
    def __init__(self, poison: bool = True) -> None:
        self._poisoned = _EMPTY_FAMILY if poison else set()

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if not kwargs:
            kwargs = {}
        elif "device" in kwargs or "pin_memory" in kwargs:
            kwargs = {key: _on_cpu(value) if key == "device" else value for key, value in kwargs.items()}
            kwargs.pop("pin_memory", None)
        result = _REPLACEMENTS.get(func, func)(*args, **kwargs)
        if func in self._poisoned and not result.is_meta:
            storages.poison(result)
        return result


class _Stream(contextlib.nullcontext[None]):
    """Streams and events: launches run one after another, so there is never anything to wait for."""

    cuda_stream = 0
    device = CUDA

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def synchronize(self, *args: Any) -> None:
        pass

    record = wait = wait_event = wait_stream = synchronize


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


def install() -> None:
    def nothing(*args: Any, **kwargs: Any) -> None:
        pass

    replacements = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_properties": _properties,
        "get_device_name": lambda device=None: _properties().name,
        "get_device_capability": lambda device=None: (_properties().major, _properties().minor),
        "is_bf16_supported": lambda *args, **kwargs: device.capability >= 80,
        "is_current_stream_capturing": lambda: False,
        "set_device": nothing,
        "synchronize": nothing,
        "empty_cache": nothing,
        "init": nothing,
        "default_generators": (torch.default_generator,),
        "_lazy_init": _needs_real_gpu,
    }
    for name in ("device", "device_of", "stream", "current_stream", "default_stream", "Stream", "Event"):
        replacements[name] = _Stream
    for name, replacement in replacements.items():
        setattr(torch.cuda, name, replacement)
