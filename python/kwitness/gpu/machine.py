"""Runs a launcher on the GPU. Every allocation of torch's comes from the runner's guarded memory."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from kwitness import frames, native
from kwitness.case import Case
from kwitness.gpu import triton_hooks
from kwitness.standin import foreign, sm_count, torch_hooks
from kwitness.standin.device import CUDA, device
from kwitness.standin.machine import Machine
from kwitness.standin.patching import wrap


class _Properties:
    """The GPU's own, but for the SM count, which is the case's."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return sm_count.read() if name == "multi_processor_count" else getattr(self._real, name)


def _to_host(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_to_host, value))
    with torch._C.DisableTorchFunction():
        if not isinstance(value, torch.Tensor) or not value.is_cuda:
            return value
        with _disable_current_modes():
            return value.detach().cpu()


class _ReferenceMode(torch_hooks.StandInMode):
    """A reference runs on the host, though its module may keep tensors on the GPU."""

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        args = tuple(map(_to_host, args))
        kwargs = kwargs and {name: _to_host(value) for name, value in kwargs.items()}
        return super().__torch_function__(func, types, args, kwargs)


class _Launching:
    def __enter__(self) -> None:
        native.require(native.gpu_upload_arguments())

    def __exit__(self, *details: object) -> None:
        if torch.backends.cuda.matmul.fp32_precision == "tf32":
            native.gpu_note_tf32()
        native.require(native.gpu_settle())


class GpuMachine(Machine):
    _reference_mode = _ReferenceMode
    _real_sm_count: int

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        native.require(native.gpu_start())
        if not torch.cuda.is_available():
            native.end_case("unsupported", f"torch {torch.__version__} cannot use this GPU")
        allocator = torch.cuda.memory.CUDAPluggableAllocator(native.LIBRARY, "kw_gpu_allocate", "kw_gpu_free")
        torch.cuda.memory.change_current_allocator(allocator)
        # Phases, probes and the order of allocations all belong to one thread.
        torch.autograd.set_multithreading_enabled(False)
        # By default cuBLAS may add in 16 bits and cuDNN use tf32, which is no fault of a launcher that calls them.
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        torch.backends.cudnn.allow_tf32 = False
        self._real_sm_count = torch.cuda.get_device_properties(0).multi_processor_count
        device.sm_count = min(device.sm_count, self._real_sm_count)
        triton_hooks.start_driver()

        @wrap(torch.cuda, "get_device_properties")
        def _(original: Any, *args: Any, **kwargs: Any) -> _Properties:
            return _Properties(original(*args, **kwargs))

        yield

    def reset(self, case: Case) -> None:
        case.sm_count = min(case.sm_count, self._real_sm_count)
        super().reset(case)
        triton_hooks.allowance.add_case()
        torch.cuda.default_generators[0].manual_seed(0)
        native.gpu_hold_uploads()

    def _allocate(self, position: int, dtype: torch.dtype, size: int) -> torch.Tensor:
        try:
            storage = torch.empty(size, dtype=dtype, device=CUDA)
        except MemoryError:
            native.end_case("too_costly", "its tensors do not fit in the GPU's guarded memory")
        native.require(native.gpu_place_argument(position, storage.data_ptr()))
        return storage

    def launching(self, case: Case) -> contextlib.AbstractContextManager[Any]:
        return _Launching()

    def call(self, function: Callable[..., Any], arguments: Sequence[Any], where: native.Location) -> Any:
        return function(*arguments)

    def address_of(self, result: torch.Tensor) -> int:
        if not result.is_cuda or result.numel() == 0:
            return result.data_ptr()
        if mirror := native.gpu_mirror(result.data_ptr()):
            return mirror
        native.end_case("unsupported", "the launcher returns memory that torch did not allocate", frames.caller())


def _stay_eager() -> None:
    """Turns `torch.compile` off: each shape would be compiled anew, and Inductor's launcher bypasses our hooks."""

    def unchanged(model: Any = None, *args: Any, **kwargs: Any) -> Any:
        model = kwargs.get("fn", model)
        return unchanged if model is None else model

    os.environ["TORCHDYNAMO_DISABLE"] = "1"
    # torch._dynamo, if something does import it, needs each function to be an object of its own.
    for owner, name in ((torch, "compile"), (torch, "_disable_dynamo"), (torch.compiler, "disable")):
        setattr(owner, name, lambda *args, **kwargs: unchanged(*args, **kwargs))
    # Outside `triton_op` its wrapper would launch through torch._dynamo.
    torch.library.wrap_triton = lambda kernel: kernel


def install() -> None:
    """Installs the hooks. It must start nothing on the GPU, since it runs in the fork server."""
    device.real = True
    _stay_eager()
    foreign.build_extensions()

    @wrap(torch.nn.RNNBase, "flatten_parameters")
    def _(original: Any, module: Any) -> None:
        if not device.in_reference:  # Its weights only claim to be on the GPU, and cuDNN cannot lay them out.
            original(module)

    triton_hooks.install()
