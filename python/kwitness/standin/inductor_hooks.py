"""Runs the Triton kernels that Inductor generates as any others, and keeps what it caches apart from a real GPU's."""

import contextlib
import os
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from triton.runtime.jit import JITFunction

from kwitness import frames
from kwitness.standin import timing
from kwitness.standin.device import compiler_phase
from kwitness.standin.patching import when_imported, wrap

_SETTINGS = {
    "compile_threads": 1,  # A worker process would have no stand-in.
    "use_static_cuda_launcher": False,  # It calls the driver itself.
    "bundle_triton_into_fx_graph_cache": False,
    # The false clock's winners must not be kept, and nothing may reach a cache that real GPUs share.
    "autotune_local_cache": False,
    "autotune_remote_cache": False,
    "bundled_autotune_remote_cache": False,
    "fx_graph_remote_cache": False,
    # These choose by timing products at their full size, or by asking nvidia-smi.
    "shape_padding": False,
    "autotune_in_subproc": False,
}
# Where a kernel's source is, in Triton's JITCallable. Not every release has them all.
_ORIGIN = "raw_src starting_line_number file_name def_file_line_number def_file_col_number __name__ _fn_name".split()

_users_kernels: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


def is_copy(kernel: Any) -> bool:
    """Whether it is one of the user's kernels, which Inductor compiles and launches in its own way."""
    return hasattr(kernel, "is_copy")


def is_generated(kernel: Any) -> bool:
    """Whether Inductor wrote it. Helion's code, which is in the same folder, has no tuner of Inductor's."""
    is_in_folder = kernel.fn.__code__.co_filename.startswith(frames.GENERATED_FOLDER)
    return "triton_heuristics" in kernel.__globals__ and is_in_folder


def _cache_dir() -> str:
    os.makedirs(frames.GENERATED_FOLDER, exist_ok=True)
    return frames.GENERATED_FOLDER.rstrip(os.sep)


def _configure(config: Any) -> None:
    for name, value in _SETTINGS.items():
        config._config[name].default = value  # Unlike an assignment, it holds for every thread.
        setattr(config, name, value)


def _hook_compiler(compile_fx: Any) -> None:
    # A backward pass is compiled when it first runs.
    @wrap(compile_fx, "_compile_fx_inner")
    def _(original: Any, *args: Any, **kwargs: Any) -> Any:
        with compiler_phase():
            return original(*args, **kwargs)

    # CUDA graph trees need the real allocator's checkpoints. Without them the same kernels run.
    @wrap(compile_fx, "compile_fx")
    def _(original: Any, *args: Any, config_patches: Any = None, **kwargs: Any) -> Any:
        patches = {name: value for name, value in (config_patches or {}).items() if name != "triton.cudagraphs"}
        with compile_fx.config.patch({"triton.cudagraphs": False}):
            return original(*args, config_patches=patches, **kwargs)


def _hook_benchmarks(benchmarking: Any) -> None:
    for name, kind in vars(benchmarking).items():
        if name.endswith("Benchmarker"):
            kind.benchmark_gpu = kind.benchmark_gpu_with_cuda_graph = _time_once


def _time_once(benchmarker: Any, call: Callable[[], object], *args: Any, **options: Any) -> Any:
    call()
    return timing.summary(options.get("quantiles"), options.get("return_mode", "min"))


def _hook_tuner(heuristics: Any) -> None:
    @wrap(heuristics.CachingAutotuner, "precompile")
    def _(original: Any, *args: Any, **kwargs: Any) -> Any:
        with compiler_phase():
            return original(*args, **kwargs)


def _allocator(**place: Any) -> Callable[..., Tensor]:
    return lambda shape, strides, dtype: torch.empty_strided(shape, strides, dtype=dtype, **place)


def _restride(tensor: Any, shape: Any, strides: Any, op: str | None) -> None:
    """The code that follows one of torch's own ops counts on the strides that it gives on a GPU."""
    if isinstance(tensor, Tensor) and tensor.shape == shape and tensor.stride() != strides and ".aten." in (op or ""):
        with contextlib.suppress(RuntimeError):  # Elements that overlap.
            tensor.set_(torch.empty_strided(shape, strides, dtype=tensor.dtype, device=tensor.device).copy_(tensor))


def _hook_generated_code() -> None:
    """It takes these from torch's C++, past the stand-in's mode."""
    helpers = torch._C._dynamo.guards
    helpers._empty_strided_cuda = _allocator(device="cuda")
    helpers._empty_strided_cpu = _allocator(device="cpu")
    helpers._empty_strided_cpu_pinned = _allocator(device="cpu", pin_memory=True)

    @wrap(helpers, "assert_size_stride")
    def _(original: Any, tensor: Any, shape: Any, strides: Any, *op: str) -> Any:
        try:
            return original(tensor, shape, strides, *op)
        except AssertionError:
            _restride(tensor, shape, strides, *op or (None,))
        return original(tensor, shape, strides, *op)


def _trace_copies_back() -> None:
    """Inductor copies the user's kernels into the code that it generates. A finding must name the originals."""

    @wrap(JITFunction, "__init__")
    def _(original: Any, kernel: Any, *args: Any, **kwargs: Any) -> None:
        original(kernel, *args, **kwargs)
        code, body = kernel.fn.__code__, kernel.src.partition("(")[2].strip()
        if not code.co_filename.startswith(frames.GENERATED_FOLDER):
            _users_kernels[body] = kernel
        elif (model := _users_kernels.get(body)) is not None:
            vars(kernel).update({name: vars(model)[name] for name in _ORIGIN if name in vars(model)})
            kernel.fn.__code__ = code.replace(co_filename=model.fn.__code__.co_filename)
            kernel.is_copy = True


def install() -> None:
    _hook_generated_code()
    _trace_copies_back()
    when_imported("torch._inductor.runtime.cache_dir_utils", lambda module: setattr(module, "cache_dir", _cache_dir))
    when_imported("torch._inductor.config", _configure)
    when_imported("torch._inductor.compile_fx", _hook_compiler)
    when_imported("torch._inductor.runtime.benchmarking", _hook_benchmarks)
    when_imported("torch._inductor.runtime.triton_heuristics", _hook_tuner)
