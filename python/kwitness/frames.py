"""Finds the user's own line in a stack that also runs through Python, torch, Triton and kwitness."""

import ast
import functools
import itertools
import linecache
import os
import sys
import sysconfig
import traceback
from types import FrameType

import torch
import triton

from kwitness.cache_folder import cache_folder
from kwitness.native import Location

TRITON_FOLDER = os.path.dirname(triton.__file__) + os.sep
OWN_FOLDER = os.path.dirname(__file__) + os.sep
_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
LIBRARY_FOLDERS = (TRITON_FOLDER, _TORCH_FOLDER, OWN_FOLDER, "<")
# Inductor's and Helion's code. Its kernels are shown as any others, but its launches are placed at their caller.
GENERATED_FOLDER = os.path.abspath(cache_folder("inductor")) + os.sep
CPP_FRAME = "<C++>"  # The name of a traceback's frame that stands for a line of an extension.
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


@functools.cache
def is_users(file: str) -> bool:
    standard = file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file
    return not standard and not file.startswith((*LIBRARY_FOLDERS, GENERATED_FOLDER))


def _users_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe(3)
    while frame is not None and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def caller() -> Location:
    """The innermost line of the user's that is running now. Only our own code calls it."""
    frame = _users_frame()
    return Location(frame.f_code.co_filename, frame.f_lineno) if frame else Location("", 0)


_encoded = functools.cache(os.fsencode)
# While a launch is made again by us: the line that made it first.
fixed_site: tuple[bytes, int] | None = None


def launch_site() -> tuple[bytes, int]:
    """The caller's file and line, as the runner's C++ half takes them."""
    if fixed_site is not None:
        return fixed_site
    frame = _users_frame()
    return (_encoded(frame.f_code.co_filename), frame.f_lineno) if frame else (b"", 0)


def origin(error: BaseException) -> Location | None:
    """The innermost line of the user's that `error` passed through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if is_users(frame.filename):
            return Location(frame.filename, frame.lineno or 0, (getattr(frame, "colno", None) or -1) + 1)
    return None


def torch_files_below_user(error: BaseException) -> list[str]:
    """The files of torch's that `error` passed through before it reached the user's code, within torch's folder."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    below = itertools.takewhile(lambda file: not is_users(file), reversed(files))
    return [file.removeprefix(_TORCH_FOLDER) for file in below if file.startswith(_TORCH_FOLDER)]


def enclosing_while(error: BaseException) -> Location | None:
    """A `while` loop of the user's that was running when `error` was raised."""
    for frame in traceback.extract_tb(error.__traceback__):
        if not is_users(frame.filename) or frame.name == CPP_FRAME:
            continue
        for node in ast.walk(ast.parse("".join(linecache.getlines(frame.filename)))):
            if isinstance(node, ast.While) and node.lineno <= (frame.lineno or 0) <= (node.end_lineno or 0):
                return Location(frame.filename, node.lineno)
    return None


def raised_by_user(error: BaseException) -> bool:
    """Whether the `raise` or `assert` itself stands in the user's code."""
    frames = traceback.extract_tb(error.__traceback__)
    return bool(frames) and is_users(frames[-1].filename) and (frames[-1].line or "").startswith(("raise", "assert"))
