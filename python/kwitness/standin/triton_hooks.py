"""Hooks Triton so that it compiles as far as TTIR and launches on the interpreter."""

import ast
import collections
import contextlib
import functools
import importlib
import operator
import os
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import triton
from torch.autograd import profiler
from triton._C import libtriton
from triton.backends import Backend, backends
from triton.backends.compiler import GPUTarget, Language
from triton.backends.driver import DriverBase
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler.compiler import CompiledKernel
from triton.compiler.errors import CompilationError
from triton.runtime import _allocation, cache, jit
from triton.runtime.errors import OutOfResources

from kwitness import frames, native
from kwitness.cache_folder import cache_folder
from kwitness.standin import (
    cache_keys,
    descriptors,
    dynamo_hooks,
    foreign,
    gluon,
    gpus,
    helion_hooks,
    hints,
    inductor_hooks,
    launches,
    sharing,
    sm_count,
    storages,
    timing,
    tuning,
    variants,
    versions,
    work,
)
from kwitness.standin.device import CLOCK_KHZ, MEMORY_BUS_BITS, MEMORY_CLOCK_KHZ, compiler_phase, device
from kwitness.standin.patching import wrap
from kwitness.standin.ptx import RealKernel
from kwitness.standin.real_compiler import Build

# Raise it when the text that _Backend caches would change.
_TTIR_REVISION = 8


class _Backend(CUDABackend):
    def hash(self) -> str:
        return f"kwitness-{_TTIR_REVISION}-{self.target.arch}"

    def add_stages(self, stages: dict[str, Any], options: Any, language: Any) -> None:
        if language == Language.TRITON:
            stages["ttir"] = lambda module, metadata: self._plain_ttir(module, metadata, options)
        else:
            # Gluon starts at the next dialect. gluon.py has the kernels that TTIR cannot stand for.
            super().add_stages(stages, options, language)
            for late in ("llir", "ptx", "cubin"):
                del stages[late]
        stages["cubin"] = _generic_text

    def _plain_ttir(self, module: Any, metadata: dict[str, Any], options: Any) -> Any:
        """Makes TTIR as for capability 80, where Triton's passes turn tensor descriptors into masked accesses."""
        if self.target.arch < 90 or "tensordesc" not in module.str_nodebug():
            return self.make_ttir(module, metadata, options, 80)
        metadata["global_scratch_size"] = descriptors.scratch_bytes(module)
        try:
            return self.make_ttir(module, metadata, options, 80)
        except RuntimeError:
            native.end_case("unsupported", "this use of a tensor descriptor is not modelled", frames.caller())


def _generic_text(module: Any, metadata: dict[str, Any]) -> bytes:
    gluon.place_partitions(module)
    metadata.update(name=module.get_entry_func_name(), shared=1, tmem_size=0)
    builder = libtriton.ir.builder(module.context)
    # An attribute of no dialect fails verification, and MLIR prints such a module in its generic form.
    module.set_attr("kw", builder.get_unit_attr())
    # For engine/machine/ttir/lowering.cc.
    module.set_attr("kw.capability", builder.get_int32_attr(metadata["target"].arch))
    module.set_attr("kw.fp_fusion", builder.get_bool_attr(bool(metadata["enable_fp_fusion"])))
    text: str = module.str()
    if '"builtin.module"' not in text:
        native.end_case("unsupported", f"Triton {triton.__version__} does not print TTIR in the generic form")
    return text.encode()


def _flatten(kinds: Sequence[Any], values: Sequence[Any], numbers: list[Any]) -> None:
    """Adds Python's arguments as the kernel's parameters: floats, and integers of 64 signed bits."""
    for kind, value in zip(kinds, values, strict=True):
        if kind == "constexpr":
            continue
        if type(value) is int and kind == "i32":
            numbers.append(value)
        elif isinstance(kind, tuple):
            _flatten(kind, value, numbers)
        elif kind[0] == "*":
            numbers.append(storages.address_of(value) if type(value) is torch.Tensor else _address(value))
        elif kind.startswith("tensordesc"):
            flags = [
                value.padding == "nan",
                *([value.round_f32_to_tf32] if hasattr(value, "round_f32_to_tf32") else []),
            ]
            numbers += _address(value.base), *value.shape, *value.strides, *flags, *value.shape, *value.strides
        elif kind.startswith(("fp", "bf")):
            numbers.append(float(value))
        else:
            numbers.append((operator.index(value) + (1 << 63)) % (1 << 64) - (1 << 63))


def _address(value: Any) -> int:
    if isinstance(value, torch.Tensor):
        return storages.address_of(value)
    if value is None or isinstance(value, int):
        return value or 0
    # Triton takes anything that has this method. The stand-in must see which tensor it asks in turn.
    with torch._C._EnableTorchFunction():
        address: int = value.data_ptr()
    return address


class _Launcher:
    def __init__(self, source: Any, metadata: Any) -> None:
        self.names, self._kinds = list(source.signature), list(source.signature.values())
        self._scratch_bytes = getattr(metadata, "global_scratch_size", 0) * metadata.num_ctas
        self.source, self.metadata = source, metadata
        self.makes_pointers = False  # Of integers.
        self.may_overlap = bool(metadata.launch_pdl)
        self._formats: bytes | None = None
        self._function = source.fn
        # Triton's binder reports the variants of the other kernels.
        self._variant = hash(metadata.hash) if inductor_hooks.is_copy(source.fn) else None
        self.real: RealKernel | None = None
        _list_memory_accesses(source.fn)
        foreign.note_kernel()

    @launches.checked
    def __call__(self, x: int, y: int, z: int, stream: int, kernel: int, *rest: Any) -> None:
        if device.loading and timing.is_repeat(kernel):
            return
        if not (type(x) is type(y) is type(z) is int):
            x, y, z = map(operator.index, (x, y, z))
        if self._scratch_bytes and x * y * z > 0:
            _allocation._allocator.get()(x * y * z * self._scratch_bytes, 128, stream)
        if self._variant is not None:
            native.add_variant(self._variant, self._variant)
        if profiler._is_profiler_enabled:
            with torch._C._profiler._RecordFunctionFast(self._function.__name__):
                pass  # So that a profile lists the kernel.
        values = rest[4:]  # After two kinds of metadata and two hooks.
        if len(values) != len(self._kinds):
            values = self._complete(values)
        numbers: list[Any] = []
        with torch._C.DisableTorchFunction():
            _flatten(self._kinds, values, numbers)
        if device.case.ptx or (self.real is not None and self.real.is_only_code):
            self._prepare_ptx(kernel, values)
        if self._formats is None:
            self._formats = bytes(b"d"[0] if type(number) is float else b"q"[0] for number in numbers)
        packed = struct.pack(self._formats, *numbers)
        native.require(native.launch(kernel, x, y, z, self._formats, packed, *frames.launch_site()))

    def _prepare_ptx(self, kernel: int, values: tuple[Any, ...]) -> None:
        assert self.real is not None
        with torch._C.DisableTorchFunction():
            self.real.check_assumptions(values)
        with compiling(self._function):
            self.real.load(kernel)

    def _complete(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        """Pads a direct launch's arguments: after Triton 3.6, trailing constexprs may be left out."""
        missing = self._kinds[len(values) :]
        if versions.INSTALLED == (3, 6) or any(kind != "constexpr" for kind in missing):
            raise TypeError(f"the compiled kernel takes {len(self._kinds)} arguments, and is given {len(values)}")
        return (*values, *missing)[: len(self._kinds)]


@functools.cache
def _list_memory_accesses(kernel: Any) -> None:
    """Lists the source's accesses for coverage, since an untaken arm of a constexpr `if` is in no TTIR."""
    code = kernel.fn.__code__
    for node in ast.walk(kernel.parse()):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "").startswith(("load", "store", "atomic_")):
            native.add_line(os.fsencode(code.co_filename), _first_line(kernel) + node.lineno - 1, False)


def _first_line(kernel: Any) -> int:
    """Where the `def` stands: Triton parses a kernel without its decorators."""
    lines = enumerate(kernel.raw_src, kernel.starting_line_number)
    return next(number for number, line in lines if line.lstrip().startswith("def "))


class Properties(collections.UserDict[str, int]):
    def __getitem__(self, name: str) -> int:
        return sm_count.read() if name == "multiprocessor_count" else self.data[name]


class _Utils:
    @staticmethod
    def get_device_properties(index: int) -> Properties:
        return Properties(
            max_shared_mem=device.shared_memory,
            multiprocessor_count=device.sm_count,
            max_num_regs=65536,
            warpSize=32,
            sm_clock_rate=CLOCK_KHZ,
            mem_clock_rate=MEMORY_CLOCK_KHZ,
            mem_bus_width=MEMORY_BUS_BITS,
        )

    @staticmethod
    def load_binary(name: str, text: bytes, shared: int, index: int) -> tuple[int, int, int, int, int]:
        kernel = native.load_kernel(text, os.fsencode(frames.TRITON_FOLDER))
        native.require(kernel)
        return kernel, kernel, 32, 0, 1024  # Module, function, registers, spills, most threads.

    @staticmethod
    def unload_module(module: int) -> None:
        pass


class _Driver(DriverBase):
    utils = _Utils()
    launcher_cls = _Launcher

    @classmethod
    def is_active(cls) -> bool:
        return True

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", device.capability, 32)

    def get_current_device(self) -> int:
        return gpus.current()

    def get_current_stream(self, index: int | None = None) -> int:
        return work.stream

    def get_device_capability(self, index: int | None = None) -> tuple[int, int]:
        return divmod(device.capability, 10)

    def get_active_torch_device(self) -> torch.device:
        return gpus.current_device()

    def get_device_interface(self) -> Any:
        return torch.cuda

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return tuning.run_once

    def get_empty_cache_for_benchmark(self) -> torch.Tensor:
        return torch.empty(0, dtype=torch.int32, device="cuda")

    def clear_cache(self, cache: torch.Tensor) -> None:
        pass

    def map_python_to_cpp_type(self, kind: str) -> str:
        return kind


@contextlib.contextmanager
def compiling(kernel: Any) -> Iterator[None]:
    try:
        with compiler_phase():
            yield
    except Exception as error:
        error.failed_kernel = kernel  # type: ignore[attr-defined]
        raise


class _Listings(dict[str, Any]):
    """A kernel's `asm`. The stand-in compiles only to TTIR, so later stages are made when they are asked for."""

    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel.asm)
        self._kernel = kernel

    @functools.cached_property
    def real(self) -> RealKernel:
        """Made late, since sharing.py corrects the metadata after the compile."""
        return RealKernel(self._kernel.src, self._kernel.metadata, self._kernel.kernel)

    def __missing__(self, stage: str) -> str:
        if stage not in ("ttgir", "llir", "ptx", "cubin", "sass"):
            raise KeyError(stage)
        text = self[stage] = self.real.listing(stage)
        return text


def _hook_compiler() -> None:
    @wrap(jit.JITFunction, "create_binder")
    def _(original: Any, kernel: Any) -> Any:
        if kernel.device_caches:  # Triton would compile for each GPU anew.
            return next(iter(kernel.device_caches.values()))
        *caches, bind = original(kernel)
        choose = variants.Variants(kernel).choose

        def bind_to_variant(*args: Any, **kwargs: Any) -> Any:
            # It reads only types and addresses, which need no stand-in.
            with torch._C.DisableTorchFunction():
                bound, own, options = bind(*args, **kwargs)
            chosen, options = choose(tuple(own), options)
            return bound, list(chosen), options

        return *caches, bind_to_variant

    @wrap(jit.JITFunction, "_do_compile")
    def _(original: Any, kernel: Any, *args: Any) -> Any:
        *before, options, attributes, warmup = args
        with compiling(kernel):
            compiled = sharing.compile_shared(
                kernel, options, lambda chosen: original(kernel, *before, chosen, {}, warmup)
            )
        # Only the real compiler needs them, so TTIR is shared by all alignments.
        if isinstance(compiled, CompiledKernel):
            compiled.src.attrs = attributes
        variants.note_compiled()
        return compiled

    @wrap(CompiledKernel, "__init__")
    def _(original: Any, kernel: Any, *args: Any, **kwargs: Any) -> None:
        original(kernel, *args, **kwargs)
        kernel.asm = _Listings(kernel)

    @wrap(CompiledKernel, "_init_handles")
    def _(original: Any, kernel: Any) -> None:
        if kernel.module is not None:
            return
        real, built = kernel.asm.real, Build()
        is_asked = device.case.check_resources or device.case.ptx or inductor_hooks.is_copy(kernel.src.fn)
        if is_asked or real.is_only_code:
            with compiling(kernel.src.fn):
                built = real.measure()
            if not built.gap:
                needs = {"shared": built.shared_bytes, "tmem_size": built.tensor_memory_columns}
                kernel.metadata = kernel.metadata._replace(**needs)
        text = kernel.kernel
        try:
            if real.is_only_code:
                kernel.kernel = gluon.signature_ttir(kernel.src, kernel.name)
            original(kernel)
        except OutOfResources as shortage:
            variants.note_too_large(shortage)
            raise
        finally:
            kernel.kernel = text
        kernel._run.real = real
        kernel._run.makes_pointers = b"tt.int_to_ptr" in text
        # A launcher may size its grid by these, so residency counts only what the launcher was told.
        kernel.n_regs = built.registers or kernel.n_regs
        warps, cooperative = built.warps or kernel.metadata.num_warps, kernel.metadata.launch_cooperative_grid
        native.set_needs(kernel.function, warps, built.registers, built.shared_bytes, cooperative)

    @wrap(cache.FileCacheManager, "__init__")
    def _(original: Any, entry: Any, *args: Any, **kwargs: Any) -> None:
        original(entry, *args, **kwargs)
        # The engine prunes what was used longest ago. A cache that is read-only still serves.
        with contextlib.suppress(OSError):
            os.utime(entry.cache_dir)

    # The stock key hashes all of Triton, hundreds of megabytes, in every process.
    installed = os.stat(libtriton.__file__)
    cache.triton_key = lambda: f"{triton.__version__}-{libtriton.__file__}-{installed.st_mtime_ns}"
    triton.knobs.cache.dir = str(cache_folder("triton"))
    triton.knobs.runtime.interpret = False


def compile_failure(error: BaseException) -> tuple[str, str, native.Location | None] | None:
    """Which kernel did not compile, Triton's words for why, and where, if that is what `error` says."""
    kernel = getattr(error, "failed_kernel", None)
    if kernel is None:
        return None
    where, cause = frames.origin(error), str(error)
    if isinstance(error, CompilationError) and hasattr(error.node, "lineno"):
        line = _first_line(kernel) + error.node.lineno - 1
        where = native.Location(kernel.fn.__code__.co_filename, line)
    while isinstance(error, CompilationError):
        cause = error.error_message or str(error.__cause__ or "a static assertion fails")
        if error.__cause__ is None:
            break
        error = error.__cause__
    return kernel.__name__, cause, where


def install() -> None:
    backends["nvidia"] = Backend(_Backend, _Driver)
    triton.runtime.driver.set_active(_Driver())
    _hook_compiler()
    cache_keys.install()
    descriptors.install()
    hints.install()
    sharing.install()
    tuning.install()
    dynamo_hooks.install()
    inductor_hooks.install()
    helion_hooks.install()
    # Triton imports this at a process's first launch, which would be most of what a fresh runner costs.
    importlib.import_module("triton.experimental.gluon.nvidia.hopper")
