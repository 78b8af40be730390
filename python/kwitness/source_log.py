"""Tells the engine what a runner reads, so that it can tell later whether any of that has changed."""

import builtins
import contextlib
import ctypes
import functools
import io
import os
import sys
import time
from importlib.machinery import ExtensionFileLoader
from typing import Any

from kwitness import frames
from kwitness.cache_folder import cache_folder
from kwitness.standin.patching import wrap

_CLOCK_REALTIME_COARSE = 5  # The clock that stamps files.
_NOT_INPUTS = ("/proc/", "/sys/", "/dev/", os.path.abspath(cache_folder("")))

_log = ""
_started_ns = 0


def _append(kind: bytes, path: str) -> None:
    with contextlib.suppress(OSError), io.FileIO(_log, "a") as log:
        log.write(kind + os.fsencode(path) + b"\0")


def _is_new(file: str) -> bool:
    """A generated file may be new at every load, and is none of the user's."""
    return os.path.exists(file) and os.stat(file).st_ctime_ns >= _started_ns


def add(file: str) -> None:
    """Logs a file of the user's code."""
    if _log and os.path.exists(file) and not _is_new(file):
        _append(b"s", file)


@functools.cache
def _add_input(file: str) -> None:
    # Installed packages are known by their versions.
    if frames.is_users(file) and "-packages" not in file and not file.startswith(_NOT_INPUTS) and not _is_new(file):
        _append(b"i", file)


def _note_read(path: Any) -> None:
    if isinstance(path, str | bytes | os.PathLike):
        _add_input(os.path.abspath(os.fsdecode(path)))


def start(log: str) -> None:
    """`log` is as in engine/check/runner_client/source_log.h."""
    global _log, _started_ns
    _log, _started_ns = log, time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)
    if not log:
        return
    for folder in sys.path:
        _append(b"i", folder)

    # An audit hook would see the same, but Python also calls it for each `id` and each look at a frame.
    def open_and_note(original: Any, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if "r" in mode:
            _note_read(file)
        return original(file, mode, *args, **kwargs)

    builtins.open = io.open = functools.update_wrapper(functools.partial(open_and_note, io.open), io.open)

    @wrap(ctypes.CDLL, "__init__")
    def _(original: Any, library: Any, name: Any, *args: Any, **kwargs: Any) -> None:
        _note_read(name)
        original(library, name, *args, **kwargs)

    @wrap(ExtensionFileLoader, "create_module")
    def _(original: Any, loader: Any, spec: Any) -> Any:
        _note_read(loader.path)
        return original(loader, spec)
