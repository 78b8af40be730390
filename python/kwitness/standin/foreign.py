"""Ends a case as unsupported when the launcher hands its tensors to GPU code that the stand-in cannot run.

With no driver, such code fails or does nothing, and the results would be blamed on a kernel that never ran. These
routes are watched: ctypes, compiled Python modules, torch operators written in C++, DLPack and the CUDA array
interface. Any other shows only as a launcher that takes addresses and launches nothing.

Two kinds of library do run: an extension that kwitness.extensions has built, and one that is linked to the stand-in
CUDA runtime and called through ctypes.
"""

import ctypes
import functools
import importlib
import itertools
import os
import traceback
import types
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader
from typing import Any, NoReturn

import torch
from torch.utils._pytree import tree_leaves

from kwitness import frames, native
from kwitness.standin import arrays, driver, places, storages, work
from kwitness.standin.device import device
from kwitness.standin.patching import when_imported, wrap

# Given a native function and its name, it gives what takes its place.
Guard = Callable[[Callable[..., Any], str], Callable[..., Any]]

OPERATOR_TYPES = frozenset((torch._ops.OpOverload, torch._ops.OpOverloadPacket))

# The types that CPython, pybind11, nanobind and Cython give their functions and methods.
_NATIVE_FUNCTIONS = (
    "builtin_function_or_method",
    "instancemethod",
    "nb_func",
    "nb_method",
    "cython_function_or_method",
)
# An ELF file ends with the names of its sections, and then their headers.
_ELF_TAIL_BYTES = 1 << 16

addresses: set[int] = set()  # Those of device memory that this case's launcher has asked for.
operators_in_python: set[str] = set()
_torch_namespaces: set[str] = set()
_has_seen_kernel = False


def _refuse(route: str) -> NoReturn:
    """Points at the project's own line if there is one, and names the installed package that the line calls."""
    stack = [frame for frame, _ in traceback.walk_stack(None) if frames.is_users(frame.f_code.co_filename)]
    installed = list(itertools.takewhile(lambda frame: "-packages" in frame.f_code.co_filename, stack))
    package = f" (in {installed[0].f_globals['__name__'].partition('.')[0]})" if installed else ""
    own = stack[len(installed) :] or stack
    where = native.Location(own[0].f_code.co_filename, own[0].f_lineno) if own else None
    native.end_case("unsupported", f"GPU code that is reached through {route}{package} is not modelled", where)


def _is_device_tensor(value: object) -> bool:
    return isinstance(value, torch.Tensor) and not places.is_on_host(value) and not device.in_reference


def note_kernel() -> None:
    global _has_seen_kernel
    _has_seen_kernel = True


def give_address(tensor: torch.Tensor) -> int:
    if places.marked and places.of(tensor) is places.HOST and places.refuses():
        return tensor.data_ptr()  # Checked memory does not learn of it, so a kernel that uses it faults.
    address = storages.address_of(tensor)
    if address and _is_device_tensor(tensor):
        addresses.add(address)
    return address


def require_visible_launch(where: native.Location) -> None:
    if addresses and not _has_seen_kernel and not driver.has_been_called:
        native.end_case("unjudged", "the launcher takes a tensor's address, and launches no Triton kernel", where)


class _Interface(dict[str, Any]):
    """Anyone may look at the layout, but whoever asks for the address means to use it."""

    def __getitem__(self, key: str) -> Any:
        return _refuse("__cuda_array_interface__") if key == "data" else super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default


def export_by_interface(tensor: torch.Tensor) -> dict[str, Any]:
    if not _is_device_tensor(tensor):
        raise AttributeError("a tensor on the CPU has no __cuda_array_interface__")
    size = tensor.element_size()
    strides = None if tensor.is_contiguous() else tuple(size * stride for stride in tensor.stride())
    data = give_address(tensor), False
    interface = dict if driver.is_started else _Interface
    typestr = arrays.type_string(tensor.dtype)
    return interface(typestr=typestr, shape=tuple(tensor.shape), strides=strides, data=data, version=2)


def _export(tensor: torch.Tensor, make_capsule: Callable[[], object]) -> object:
    if not _is_device_tensor(tensor):
        return make_capsule()
    if not driver.is_started:
        _refuse("DLPack")
    give_address(tensor)
    return arrays.as_on_device(make_capsule())


def export_by_dlpack(tensor: torch.Tensor, **options: Any) -> Any:
    if _is_device_tensor(tensor):  # A tensor on the CPU takes neither.
        options |= {"stream": None, "dl_device": None}
    return _export(tensor, lambda: tensor.__dlpack__(**options))


def dlpack_device(tensor: torch.Tensor) -> Any:
    if _is_device_tensor(tensor):
        return torch.utils.dlpack.DLDeviceType.kDLCUDA, places.device_of(tensor).index
    return tensor.__dlpack_device__()


def _is_on_device(argument: object) -> bool:
    if isinstance(argument, torch.device):
        return argument.type == "cuda" and not device.in_reference
    return _is_device_tensor(argument) or (_is_device_address(argument) and not device.in_reference)


def is_custom_operator(operator: Any, arguments: Any) -> bool:
    """Whether it is the user's own, in Python. One in C++ may be given only the host's values, as torchvision does."""
    name: str = getattr(operator, "overloadpacket", operator)._qualified_op_name
    if name in operators_in_python:
        return True
    if name.partition(":")[0] not in _torch_namespaces and any(map(_is_on_device, tree_leaves(arguments))):
        _refuse(f"the C++ operator {name}")
    return False


@functools.cache
def _reaches_gpu(file: str) -> bool:
    """Whether a shared library links to CUDA, or holds GPU code."""
    try:
        library = ctypes.CDLL(file, os.RTLD_NOLOAD | os.RTLD_LAZY)
        if any(hasattr(library, name) for name in ("cudaLaunchKernel", "cuLaunchKernel")):
            return True
        with open(file, "rb") as elf:
            elf.seek(max(0, os.path.getsize(file) - _ELF_TAIL_BYTES))
            return b".nv_fatbin" in elf.read()
    except OSError:
        return False


def _is_device_address(argument: object) -> bool:
    if isinstance(argument, ctypes.Array):
        return issubclass(argument._type_, ctypes.c_void_p | ctypes.c_uint64) and not addresses.isdisjoint(argument)
    if isinstance(argument, ctypes._Pointer):
        argument = ctypes.c_void_p.from_buffer(argument)
    value = getattr(argument, "value", argument)
    return type(value) is int and value in addresses


def _call_on_stand_in(call: Callable[[], Any]) -> Any:
    note_kernel()
    if work.capture is not None:
        _refuse("a library's call in the capture of a graph")
    native.require(native.begin_library_call(*frames.launch_site()))
    try:
        return call()
    finally:
        native.require(native.end_library_call())
        work.host_waits_for_all()  # It may have waited for anything.


def _watch_ctypes() -> None:
    """Each library that is opened from now on gets functions that look at their arguments."""

    @wrap(ctypes.CDLL, "__init__")
    def _(original: Any, library: Any, *args: Any, **kwargs: Any) -> None:
        original(library, *args, **kwargs)
        plain = library._FuncPtr

        def call(function: Any, *arguments: Any) -> Any:
            if native.can_run_library(function) and not device.in_reference:
                return _call_on_stand_in(lambda: plain.__call__(function, *arguments))
            file = str(library._name)
            if addresses and (any(map(_is_device_address, arguments)) or _reaches_gpu(file)):
                _refuse(f"the ctypes function {getattr(function, '__name__', '')} of {os.path.basename(file)}")
            return plain.__call__(function, *arguments)

        members = {"_flags_": plain._flags_, "_restype_": plain._restype_, "__call__": call}
        library._FuncPtr = type(plain)(plain.__name__, (plain,), members)


def _guarded(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        values = tree_leaves((args, kwargs))
        if any(_is_device_tensor(value) or _is_device_address(value) for value in values):
            _refuse(f"the compiled function {name}")
        return function(*args, **kwargs)

    return call


def guard_members(owner: Any, prefix: str, guard: Guard) -> None:
    """Guards the native functions of a compiled module, of its classes and of its submodules."""
    for name, member in list(vars(owner).items()):
        if name.startswith("__") and name not in ("__init__", "__call__"):
            continue
        if isinstance(member, types.ModuleType):
            if member.__name__.startswith(prefix + "."):
                guard_members(member, member.__name__, guard)
        elif isinstance(member, type):
            if member.__module__ == prefix:
                guard_members(member, f"{prefix}.{name}", guard)
        elif type(member).__name__ in _NATIVE_FUNCTIONS:
            guarded = guard(member, f"{prefix}.{name}")
            is_static = isinstance(owner, type) and not hasattr(type(member), "__get__")
            try:
                setattr(owner, name, staticmethod(guarded) if is_static else guarded)
            except TypeError:  # A class that is defined statically in C cannot be changed.
                return


def build_extensions() -> None:
    """Makes torch's `load` and `load_inline` ours. A process that has no use for them never imports their package."""
    loading = functools.partial(importlib.import_module, "kwitness.extensions.loading")
    when_imported("torch.utils.cpp_extension", lambda builder: loading().take_over(builder))


def install() -> None:
    _torch_namespaces.update(name.partition(":")[0] for name in torch._C._dispatch_get_all_op_names())
    _torch_namespaces.add("prim")
    _watch_ctypes()
    build_extensions()
    driver.install()

    @wrap(ExtensionFileLoader, "exec_module")
    def _(original: Any, loader: Any, module: types.ModuleType) -> None:
        original(loader, module)
        if driver.is_projects(loader.path, module.__name__) and _reaches_gpu(loader.path):
            guard_members(module, module.__name__, _guarded)

    @wrap(torch.utils.dlpack, "to_dlpack")
    def _(original: Any, tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        return _export(tensor, lambda: original(tensor, *args, **kwargs))

    torch.to_dlpack = torch.utils.dlpack.to_dlpack

    @wrap(torch.utils.dlpack, "from_dlpack")
    def _(original: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
        # A tensor that goes straight back to torch has left for nowhere.
        if isinstance(source, torch.Tensor):
            return source.detach()
        if (shared := arrays.from_dlpack(original, source)) is not None:
            return shared
        places.mark(tensor := original(source, *args, **kwargs), places.of_new_host_memory())
        return tensor

    torch.from_dlpack = torch.utils.dlpack.from_dlpack
