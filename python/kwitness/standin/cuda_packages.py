"""Has the packages that compile kernels at run time give PTX with the user's lines, and arrays with bounds.

The compilers' part is in engine/runner/cuda_runtime/loader/compilers.h.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib
import os
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from kwitness import native
from kwitness.cache_folder import cache_folder
from kwitness.standin import cute_dsl
from kwitness.standin.device import compiler_phase
from kwitness.standin.patching import when_imported, wrap

# A CUDA call is placed at the line that calls into one of these.
NAMES = frozenset(
    ("cuda", "cupy", "cupy_backends", "cupyx", "cutlass", "numba", "pycuda", "tilelang", "tvm", "tvm_ffi", "warp")
)

# Their own caches hold cubins, and must not come to hold PTX in their place.
_CACHES = {
    "CUPY_CACHE_DIR": "cupy",
    "CUTE_DSL_CACHE_DIR": "cute",
    "NUMBA_CACHE_DIR": "numba",
    "TILELANG_CACHE_DIR": "tilelang",
    "WARP_CACHE_PATH": "warp",
}
_SETTINGS = {
    # CuPy's copy of CUB has PTX only for the newest GPU. Its own kernels do the same work.
    "CUPY_ACCELERATORS": "",
    "CUTE_DSL_LINEINFO": "1",
    # TileLang's default takes tensors from torch's C++, which says that they are on the CPU.
    "TILELANG_EXECUTION_BACKEND": "nvrtc",
    "TILELANG_EMIT_LINE_DIRECTIVES": "2",
    "TILELANG_PRINT_ON_COMPILATION": "0",
    # So does TVM FFI's, through which CuTe DSL may be called.
    "TVM_FFI_SKIP_DLPACK_C_EXCHANGE_API": "1",
}


def _count_as_compiling(owner: Any, name: str) -> None:
    if (original := getattr(owner, name, None)) is None:
        return

    @functools.wraps(original)
    def compile(*args: Any, **kwargs: Any) -> Any:
        with compiler_phase():
            return original(*args, **kwargs)

    setattr(owner, name, compile)


def _address_of(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


def _set_up_cupy(cupy: Any) -> None:
    """In its pool an array lies beside others, and holds what the last one there held."""
    functions = _address_of(native.pool_allocate), _address_of(native.pool_free)
    cupy.cuda.set_allocator(cupy.cuda.CFunctionAllocator(0, *functions, None).malloc)


def _set_up_numba(cuda: Any) -> None:
    jit = cuda.jit

    @functools.wraps(jit)
    def with_lines(*args: Any, **options: Any) -> Any:
        is_debugged = options.get("debug") or cuda.config.CUDA_DEBUGINFO_DEFAULT
        return jit(*args, **options | {"lineinfo": not is_debugged})

    cuda.jit = with_lines
    # It warns that the small grids of a search do not fill the GPU.
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0
    _count_as_compiling(cuda.dispatcher.CUDADispatcher, "compile")

    # It may take a tensor's address from torch's C++, which checked memory does not see.
    @wrap(cuda.dispatcher.CUDADispatcher, "call")
    def _(original: Any, dispatcher: Any, arguments: Any, *launch: Any, **options: Any) -> Any:
        for argument in tree_leaves(arguments):
            if isinstance(argument, torch.Tensor):
                argument.data_ptr()
        return original(dispatcher, arguments, *launch, **options)


def _set_up_tilelang(kernel: Any) -> None:
    _count_as_compiling(kernel.JITKernel, "__init__")


def _set_up_tilelang_cache(cache: Any) -> None:
    """Its key leaves out files and lines, so a kernel that has moved would be reported where it was."""
    ir = importlib.import_module("tvm.ir")

    @wrap(cache.KernelCache, "_generate_key")
    def _(original: Any, self: Any, func: Any, *args: Any, **options: Any) -> str:
        return hashlib.sha256((original(self, func, *args, **options) + ir.save_json(func)).encode()).hexdigest()


def _set_up_cute(_: Any) -> None:
    cute_dsl.set_up(importlib.import_module("cutlass.base_dsl.compiler"))
    _count_as_compiling(importlib.import_module("cutlass.base_dsl.dsl").BaseDSL, "compile_and_cache")


def install() -> None:
    os.environ.update(_SETTINGS)
    with contextlib.suppress(RuntimeError):  # There is no home.
        os.environ.update({variable: str(cache_folder(name)) for variable, name in _CACHES.items()})
    when_imported("cupy", _set_up_cupy)
    # Its earlier modules may be half imported, since one of them starts the stand-in.
    when_imported("cutlass.cute.runtime", _set_up_cute)
    when_imported("numba.cuda", _set_up_numba)
    when_imported("tilelang.cache.kernel_cache", _set_up_tilelang_cache)
    when_imported("tilelang.jit.kernel", _set_up_tilelang)
