"""Runs a user's script or tests behind the stand-in GPU, and notes each call of a launcher.

A profile function sees the calls, so it does not matter under which name the script has imported the launcher.
"""

import contextlib
import inspect
import os
import re
import runpy
import signal
import sys
import traceback
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

import torch

from kwitness import native, standin
from kwitness.init.expressions import Refusal

_MOST_SECONDS = 60
_MOST_CALLS = 200
# In a larger call the kernels are skipped: its shapes are all that is wanted of it.
_MOST_ELEMENTS = 1 << 20

# The project's own options might send its tests to other processes.
PYTEST_OPTIONS = [
    *("-q", "--no-summary", "-p", "no:cacheprovider", "-o", "addopts=", "-o", "kwitness_paths="),
    *("-W", "ignore::pytest.PytestConfigWarning"),
]


@dataclass
class SeenTensor:
    dtype: torch.dtype
    shape: tuple[int, ...]
    contiguous: bool
    integers: torch.Tensor | None  # A flat copy, if it has an integer type.
    written: bool = False


Call = dict[str, Any]


def _summary(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    whole = not (value.is_floating_point() or value.is_complex() or value.dtype is torch.bool)
    integers = value.flatten()[:_MOST_ELEMENTS].to(torch.int64, copy=True) if whole else None
    return SeenTensor(value.dtype, tuple(value.shape), value.is_contiguous(), integers)


def _bytes(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().clone(memory_format=torch.contiguous_format).view(-1).view(torch.uint8)


class _Observer:
    def __init__(self, function: Any, names: list[str]) -> None:
        self._code, self._names = function.__code__, names
        self._launch = native.launch
        self._frame: FrameType | None = None
        self._before: list[tuple[SeenTensor, torch.Tensor, torch.Tensor]] = []
        self.calls: list[Call] = []

    def _on_event(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "return" and frame is self._frame:
            self._leave()
        elif event == "call" and self._frame is None and frame.f_code.co_name == self._code.co_name:
            # Not by identity: a script that holds the launcher has compiled it again.
            code, ours = frame.f_code, self._code
            if code.co_firstlineno == ours.co_firstlineno and os.path.realpath(code.co_filename) == os.path.realpath(
                ours.co_filename
            ):
                self._enter(frame)

    def _enter(self, frame: FrameType) -> None:
        if len(self.calls) == _MOST_CALLS:
            raise KeyboardInterrupt
        values = {name: frame.f_locals[name] for name in self._names}
        tensors = {name: value for name, value in values.items() if isinstance(value, torch.Tensor)}
        with torch._C.DisableTorchFunction():
            call = {name: _summary(value) for name, value in values.items()}
            if sum(tensor.numel() for tensor in tensors.values()) > _MOST_ELEMENTS:
                native.launch = lambda *arguments: True
            else:
                self._before = [(call[name], tensor, _bytes(tensor)) for name, tensor in tensors.items()]
        self.calls.append(call)
        self._frame = frame

    def _leave(self) -> None:
        with torch._C.DisableTorchFunction():
            for seen, tensor, before in self._before:
                seen.written = not torch.equal(before, _bytes(tensor))
        native.launch, self._frame, self._before = self._launch, None, []

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with standin.session(size=_MOST_ELEMENTS):
            sys.setprofile(self._on_event)
            try:
                yield
            finally:
                sys.setprofile(None)
                self._leave()


def _run_tests(observer: _Observer, line: list[str]) -> None:
    import pytest

    class Watcher:
        """A pytest plugin that gives each test its own session of the stand-in, since a fault ends one."""

        @pytest.hookimpl(wrapper=True)
        def pytest_collection(self) -> Generator[None, Any, Any]:
            with observer.watching():
                return (yield)

        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_protocol(self) -> Generator[None, Any, Any]:
            with observer.watching():
                return (yield)

    pytest.main([*PYTEST_OPTIONS, *line], plugins=[Watcher()])


def _run_script(observer: _Observer, line: list[str]) -> None:
    sys.argv = line
    sys.path.insert(0, os.path.dirname(os.path.abspath(line[0])))
    with observer.watching():
        runpy.run_path(line[0], run_name="__main__")


def is_for_pytest(path: str) -> bool:
    return "::" in path or os.path.isdir(path) or bool(re.fullmatch(r"test_.*|.*_test\.py", os.path.basename(path)))


def observe(function: Any, parameters: list[inspect.Parameter], line: list[str]) -> list[Call]:
    """Runs the script or tests and returns the calls seen. A failure after the first call is no error."""
    path = line[0].partition("::")[0]
    if not os.path.exists(path):
        raise Refusal(f"--observe: there is no file {path}")
    observer = _Observer(function, [parameter.name for parameter in parameters])
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(_MOST_SECONDS)
    try:
        (_run_tests if is_for_pytest(line[0]) else _run_script)(observer, line)
    except (KeyboardInterrupt, SystemExit):
        pass
    except BaseException as error:
        print(f"{path} stopped early: {traceback.format_exception_only(error)[-1].strip()}", file=sys.stderr)
    finally:
        signal.alarm(0)
    if not observer.calls:
        raise Refusal(f"{path} did not call the launcher within {_MOST_SECONDS} seconds")
    return observer.calls
