"""Gives the stand-in's CUDA runtime and driver API to compiled code that is not torch's, such as CuPy's and Numba's.

It starts just before the first such library is loaded. From then on engine/runner/cuda_runtime/loader replaces each
copy of CUDA that comes in, and that code may call it at any time.
"""

import atexit
import contextlib
import ctypes
import mmap
import os
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from kwitness import frames, native
from kwitness.standin import cuda_packages, places, work
from kwitness.standin.device import device
from kwitness.standin.patching import when_imported, wrap

_LIBRARY = str(Path(native.LIBRARY).with_name("libkwitness_driver.so"))

is_started = False
has_been_called = False
# Under `kwitness run`: begins a new case if checked memory is crowded.
make_room: Callable[[], None] | None = None

_TakesPointer = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def open_capsule(capsule: object) -> tuple[bytes, int]:
    """Its name and its pointer."""
    name = _capsule_name(capsule)
    return name, _capsule_pointer(capsule, name)


def is_projects(file: str, module: str) -> bool:
    """Whether it is the user's code, and no package that runs theirs."""
    return frames.is_users(file) and module.partition(".")[0] not in cuda_packages.NAMES


def _running_lines() -> list[tuple[str, int]]:
    stack = traceback.walk_stack(sys._getframe())
    lines = ((frame.f_code.co_filename, line, frame.f_globals.get("__name__", "")) for frame, line in stack)
    return [(file, line) for file, line, module in lines if is_projects(file, module)]


def _caller() -> str:
    file, line = next(iter(_running_lines()), ("", 0))
    return f"{line} {file}"


def _source_files() -> str:
    """A kernel's string is mostly in a file that is running, or else in one of the project's modules."""
    loaded = (vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is ModuleType)
    own = [file for file in loaded if file and "-packages" not in file and frames.is_users(file)]
    return "\n".join(dict.fromkeys([file for file, _ in _running_lines()] + own[::-1]))


def _prepare() -> str:
    global has_been_called
    has_been_called = True
    with contextlib.suppress(native.CaseEnded):
        if make_room is not None:
            make_room()
        # A wait of torch's may be what orders this code's streams, so all of those must be seen.
        if places.is_strict and not device.case.huge:
            work.note_use()
    return ""


@native.Answerer
def _answer(question: int, buffer: int, size: int) -> None:
    text = os.fsencode((_caller, _source_files, _prepare)[question]())[: size - 1]
    ctypes.memmove(buffer, text + b"\0", len(text) + 1)


def _replace_bound_runtime(cyruntime: Any) -> None:
    """cuda.bindings has a stripped copy of the runtime, which all its users reach through these C functions."""
    for name, capsule in cyruntime.__pyx_capi__.items():
        if name.startswith("cuda"):
            native.redirect(open_capsule(capsule)[1], name.encode())


def start() -> None:
    global is_started
    if is_started:
        return
    is_started = True
    library = ctypes.CDLL(_LIBRARY, os.RTLD_GLOBAL)
    # torch's own runtime remembers that it has found no GPU, and so never comes to the stand-in.
    with contextlib.suppress(AttributeError):  # It has none.
        _TakesPointer(("cudaGetDeviceCount", ctypes.pythonapi))(ctypes.byref(ctypes.c_int()))
    native.start_driver(device.capability, _answer)
    atexit.register(native.stop_answering)  # Arrays are freed after this module has gone.
    _TakesPointer(("kwitness_on_load", library))(native.adopt_loaded_files)
    when_imported("cuda.bindings.cyruntime", _replace_bound_runtime)


def _start_for(file: str) -> None:
    if is_started or not frames.is_users(file):
        return
    if not os.path.isfile(file):
        return start() if os.path.basename(file).startswith(("libcuda", "libnvrtc")) else None
    with contextlib.suppress(OSError, ValueError), open(file, "rb") as opened:
        with mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as content:
            # One that is linked to the stand-in already needs nothing.
            if content.find(b"cuda") >= 0 and content.find(os.path.basename(native.LIBRARY).encode()) < 0:
                start()


def install() -> None:
    cuda_packages.install()

    @wrap(ctypes.CDLL, "__init__")
    def _(original: Any, library: Any, name: Any, *args: Any, **kwargs: Any) -> None:
        if name is not None:
            _start_for(os.fsdecode(name))
        original(library, name, *args, **kwargs)

    @wrap(ExtensionFileLoader, "create_module")
    def _(original: Any, loader: Any, spec: Any) -> Any:
        _start_for(loader.path)
        return original(loader, spec)
