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
# For each module that was not found, the import statements that were running: files and lines, the innermost first.
_not_found: dict[str, set[tuple[tuple[str, int], ...]]] = {}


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


def _running_imports() -> tuple[tuple[str, int], ...]:
    """Nothing if the module is only being asked about, as by `find_spec` or `import_module`."""
    stack = [frame for frame, _ in traceback.walk_stack(sys._getframe(2))]
    stack = [frame for frame in stack if not frame.f_code.co_filename.startswith(("<frozen", frames.OWN_FOLDER))]
    at_imports = [frame for frame in stack if frame.f_code.co_code[frame.f_lasti] == _IMPORT_NAME]
    if at_imports[:1] != stack[:1] or not stack or not frames.is_users(stack[0].f_code.co_filename):
        return ()
    return tuple((frame.f_code.co_filename, frame.f_lineno) for frame in at_imports)


def _optional_names(imports: tuple[tuple[str, int], ...]) -> set[str] | None:
    """What the innermost `try` or `with` around one of the statements imports. None if there is no such."""
    for file, line in imports:
        nodes: list[Any] = list(ast.walk(ast.parse("".join(linecache.getlines(file)))))
        for body in reversed(
            [node.body for node in nodes if isinstance(node, ast.With) or getattr(node, "handlers", None)]
        ):
            if body[0].lineno <= line <= body[-1].end_lineno:
                aliases = [node for statement in body for node in ast.walk(statement) if isinstance(node, ast.alias)]
                return {alias.asname or alias.name for alias in aliases}
    return None


def _is_compiled(module: str) -> bool:
    return _COMPILED_NAME.fullmatch(module.rpartition(".")[2]) is not None


class _Finder:
    """The last that Python asks."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not (imports := _running_imports()):
            return None
        if _is_compiled(name) and _optional_names(imports) is None:
            later = sys.meta_path[sys.meta_path.index(cls) + 1 :]
            return None if any(finder.find_spec(name, path) for finder in later) else ModuleSpec(name, cls)  # type: ignore[arg-type]
        _not_found.setdefault(name, set()).add(imports)
        return None

    @staticmethod
    def create_module(spec: ModuleSpec) -> types.ModuleType:
        return _replacement(spec.name, f"{spec.name} has not been built")

    @staticmethod
    def exec_module(module: types.ModuleType) -> None:
        pass


def _unset_names(error: BaseException) -> set[str]:
    """The names on the line that has failed which are None, or not defined, if that is what the error says."""
    if isinstance(error, NameError):
        return {error.name or ""}
    if not isinstance(error, AttributeError | TypeError) or "'NoneType' object" not in str(error):
        return set()
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    names = re.findall(r"\w+", linecache.getline(frame.f_code.co_filename, line))
    return {name for name in names if frame.f_globals.get(name, 0) is None}


def blame(error: BaseException) -> str | None:
    """What is missing, if the error comes of using a module that is not there."""
    missing = {name: imports for name, imports in _not_found.items() if name not in sys.modules}
    compiled = [*_replaced, *filter(_is_compiled, missing)]
    if compiled and (operator := _MISSING_OPERATOR.match(str(error))):
        name = "::".join(filter(None, operator.groups()))
        return f"the C++ operator {name} cannot run: {', '.join(compiled)} could not be loaded"
    unset = _unset_names(error) if error.__traceback__ else set()
    for module, attempts in missing.items():
        is_used = unset and any(unset & (_optional_names(imports) or set()) for imports in attempts)
        if _is_compiled(module) and (is_used or re.search(rf"\b{re.escape(module)}\b", str(error))):
            return f"the compiled module {module} has not been built"
        if is_used:
            return f"the optional module {module} is not installed"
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
