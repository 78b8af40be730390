"""Lets a project be imported although its compiled CUDA modules were never built, or cannot load with no driver.

Such a module is replaced by one whose every function is unsupported, so that what needs only Triton still runs.
A module that was never built is known by its name, and is replaced only where the import would otherwise be fatal: a
project that catches the ImportError has a fallback, which a GPU would run too.
"""

import ast
import dis
import linecache
import re
import sys
import traceback
import types
from collections.abc import Iterator
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from typing import Any, NoReturn

import torch

from kwitness import frames, native
from kwitness.standin.patching import wrap

# What torch's extension tutorial, and most projects, call their compiled modules: vllm._moe_C, flash_attn_2_cuda.
_COMPILED_NAME = re.compile(r"(^|.*_)_C(_\w+)?|_\w+_C|\w+_cuda(_ext)?")
_NEEDS_CUDA = re.compile(r"lib(cuda|cudart|nvidia-ml)\.so[.\d]*: cannot open")
_MISSING_OPERATOR = re.compile(r"'_OpNamespace' '(\w+)' object has no attribute '(\w+)'|operator (\w+)::(\w+) does not")
_IMPORT_NAME = dis.opmap["IMPORT_NAME"]

_replaced: list[str] = []
# For each module whose import failed and was caught, the names that the import would have bound.
_left_out: dict[str, set[str]] = {}


class _Member:
    def __init__(self, name: str, why: str) -> None:
        self._name, self._why = name, why

    def __getattr__(self, name: str) -> "_Member":
        if name.startswith("__"):
            raise AttributeError(name)
        return _Member(f"{self._name}.{name}", self._why)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        native.end_case("unsupported", f"the compiled function {self._name} cannot run: {self._why}", frames.caller())


def _replacement(name: str, why: str) -> types.ModuleType:
    _replaced.append(name)
    module = types.ModuleType(name)
    vars(module)["__getattr__"] = _Member(name, why).__getattr__
    return module


def _import_statements(frame: types.FrameType) -> Iterator[tuple[ast.Import | ast.ImportFrom, bool]]:
    """The one that the frame is at, if any, and whether a `try` or a `with` is around it."""
    if frame.f_code.co_code[frame.f_lasti] != _IMPORT_NAME:
        return
    line = frame.f_lineno
    tree = ast.parse("".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals)))
    guards = [node.body for node in ast.walk(tree) if isinstance(node, ast.With) or getattr(node, "handlers", None)]  # type: ignore[attr-defined]
    is_guarded = any(body[0].lineno <= line <= body[-1].end_lineno for body in guards)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and node.lineno <= line <= (node.end_lineno or 0):
            yield node, is_guarded


class _Finder:
    """The last that Python asks."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not _COMPILED_NAME.fullmatch(name.rpartition(".")[2]):
            return None
        if any(finder.find_spec(name, path) for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]):
            return None
        stack = [frame for frame, _ in traceback.walk_stack(sys._getframe(1))]
        stack = [frame for frame in stack if not frame.f_code.co_filename.startswith("<frozen")]
        # `find_spec` and `import_module` only ask whether it is there.
        if not frames.is_users(stack[0].f_code.co_filename) or not any(_import_statements(stack[0])):
            return None
        guarded = [node for frame in stack for node, is_guarded in _import_statements(frame) if is_guarded]
        if not guarded:
            return ModuleSpec(name, cls)  # type: ignore[arg-type]
        _left_out.setdefault(name, set()).update(alias.asname or alias.name for alias in guarded[0].names)
        return None

    @staticmethod
    def create_module(spec: ModuleSpec) -> types.ModuleType:
        return _replacement(spec.name, f"{spec.name} has not been built")

    @staticmethod
    def exec_module(module: types.ModuleType) -> None:
        pass


def blame(error: BaseException) -> str | None:
    """What is missing, if the error comes of using a compiled module that is not there."""
    if not (_replaced or _left_out):
        return None
    if operator := _MISSING_OPERATOR.match(str(error)):
        name = "::".join(filter(None, operator.groups()))
        return f"the C++ operator {name} cannot run: {', '.join([*_replaced, *_left_out])} could not be loaded"
    text = str(error)
    if isinstance(error, AttributeError | TypeError | NameError) and (
        isinstance(error, NameError) or "NoneType" in text
    ):
        text += " ".join(frame.line or "" for frame in traceback.extract_tb(error.__traceback__)[-1:])
    for module, names in _left_out.items():
        if any(re.search(rf"\b{re.escape(name)}\b", text) for name in (module, *names)):
            return f"the compiled module {module} has not been built"
    return None


def install() -> None:
    sys.meta_path.append(_Finder)

    @wrap(ExtensionFileLoader, "create_module")
    def _(original: Any, loader: Any, spec: ModuleSpec) -> Any:
        try:
            return original(loader, spec)
        except ImportError as error:
            if not (needed := _NEEDS_CUDA.search(str(error))):
                raise
            return _replacement(spec.name, f"{spec.name} needs lib{needed[1]}.so")

    @wrap(torch.ops, "load_library")
    def _(original: Any, path: str) -> None:
        try:
            original(path)
        except OSError as error:
            if not _NEEDS_CUDA.search(f"{error} {error.__cause__}"):
                raise
            _replaced.append(str(path))
