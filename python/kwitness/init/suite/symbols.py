"""Finds how a new file can name a function or class that a test used.

A library's is imported. One of the tests' own is copied, with whatever it uses in turn: a test module may take long to
import, change torch's settings as it does, or import only under pytest.
"""

import ast
import builtins
import enum
import functools
import inspect
import os
import sys
import textwrap
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from kwitness.init.suite import callables
from kwitness.init.suite.records import Inexpressible, Launcher, Symbol
from kwitness.init.suite.rewriting import is_test_file

plain_path: list[str] = []  # Where Python looks for modules without pytest's help.

_TORCH_HOMES = ("torch", "torch.nn.functional", "torch.nn", "torch.linalg", "torch.special", "torch.fft")


def _roots(module: ModuleType) -> tuple[str, ...]:
    """The folder that must be on the path for this module, if it is not there by itself."""
    if not (file := getattr(module, "__file__", None)):
        return ()
    name = module.__name__
    path = Path(file).absolute()
    depth = name.count(".") + (path.stem == "__init__")
    root = str(path.parents[min(depth, len(path.parents) - 1)])
    # An editable install's finder needs no folder on the path.
    return (root,) if root not in plain_path and root in map(os.path.abspath, sys.path) else ()


def _find(thing: Any, module: Any, name: str) -> bool:
    try:
        return functools.reduce(getattr, name.split("."), module) is thing
    except AttributeError:
        return False


def _home(thing: Any) -> tuple[ModuleType, str]:
    name = getattr(thing, "__name__", "")
    for home in _TORCH_HOMES:
        if name and name in vars(sys.modules[home]) and _find(thing, sys.modules[home], name):
            return sys.modules[home], name
    function = callables.function_of(thing) if callable(thing) else None
    for source in (thing, function):
        module, name = sys.modules.get(getattr(source, "__module__", "")), getattr(source, "__qualname__", "")
        if module and name and _find(thing, module, name):
            return module, name
    modules = [sys.modules[home] for home in _TORCH_HOMES] + list(sys.modules.values())
    for module in sorted(modules, key=_is_tests):
        for name, value in list(getattr(module, "__dict__", {}).items()):
            if value is thing and not name.startswith("__"):
                return module, name
    kind = thing.__name__ if inspect.isroutine(thing) else f"a {type(thing).__name__}"
    raise Inexpressible(f"{kind} has no name outside the test")


def _is_tests(module: Any) -> bool:
    return is_test_file(getattr(module, "__dict__", {}).get("__file__") or "")


def _imported(thing: Any, alias: str = "") -> Symbol:
    module, name = _home(thing)
    home, first = module.__name__, name.partition(".")[0]
    if home in _TORCH_HOMES and not alias:
        if home == "torch.nn.functional":
            return Symbol(f"F.{name}", ("import torch.nn.functional as F",))
        return Symbol(f"{home}.{name}", ("import torch",))
    if alias and first != name:
        raise Inexpressible(f"{alias} has no name outside the test")
    roots = _roots(module)
    if home == "__main__":
        file = Path(str(module.__file__)).absolute()
        home, roots = file.stem, (str(file.parent),)
    line = f"from {home} import {first}" + (f" as {alias}" if alias not in ("", first) else "")
    return Symbol(alias or name, (line,), roots=roots)


class _Copier:
    def __init__(self) -> None:
        self.imports: list[str] = []
        self.copies: list[str] = []
        self.roots: list[str] = []
        self._done: dict[str, Any] = {}

    def add(self, name: str, thing: Any) -> None:
        if name in self._done:
            if self._done[name] is not thing:
                raise Inexpressible(f"the tests have two things called {name}")
            return
        self._done[name] = thing
        if inspect.ismodule(thing):
            spelt = thing.__name__
            self.imports.append(f"import {spelt}" + ("" if spelt == name else f" as {name}"))
            self.roots += _roots(thing)
        elif is_defined_by_tests(thing) and name == thing.__name__:
            self._copy(thing)
        elif (text := _literal(thing)) is not None:
            self.imports += ["import torch"] if "torch." in text else []
            self.copies.append(f"{name} = {text}")
        elif isinstance(thing, torch.Tensor):
            raise Inexpressible(f"it uses the tensor {name}, which is no argument")
        else:
            symbol = _imported(thing, name)
            self.imports += symbol.imports
            self.roots += symbol.roots

    def _copy(self, thing: Any) -> None:
        function = inspect.unwrap(thing)
        try:
            source = textwrap.dedent(inspect.getsource(function)).strip()
            tree = ast.parse(source)
        except (OSError, SyntaxError, TypeError):
            raise Inexpressible(f"the source of {thing.__name__} cannot be read") from None
        if thing.__name__ == "<lambda>" or getattr(function, "__closure__", None):
            raise Inexpressible(f"{thing.__name__} uses the test's local variables")
        members = vars(thing).values() if isinstance(thing, type) else [function]
        functions = [inspect.unwrap(getattr(x, "__func__", x)) for x in members if inspect.isroutine(x)]
        scope: dict[str, Any] = next((f.__globals__ for f in functions if is_defined_by_tests(f)), {})
        for name in _free_names(tree):
            if name in scope:
                self.add(name, scope[name])
            elif name != thing.__name__ and not hasattr(builtins, name):
                raise Inexpressible(f"{thing.__name__} uses the test's local variable {name}")
        self.copies.append(f"# Copied from {os.path.relpath(inspect.getfile(function))}\n{source}")


def _free_names(tree: ast.AST) -> list[str]:
    nodes = list(ast.walk(tree))
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    bound |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler) and node.name}
    bound |= {node.name for node in nodes if isinstance(node, ast.FunctionDef) and node.col_offset}
    # In `def f(device=device)`, the default is the module's.
    defaults = [
        x for node in nodes if isinstance(node, ast.arguments) for x in (*node.defaults, *node.kw_defaults) if x
    ]
    outer = [part.id for default in defaults for part in ast.walk(default) if isinstance(part, ast.Name)]
    return list(dict.fromkeys([*outer, *(x.id for x in nodes if isinstance(x, ast.Name) and x.id not in bound)]))


def _literal(value: Any) -> str | None:
    if type(value) in (tuple, list):
        items = [_literal(item) for item in value]
        text = "".join(f"{item}, " for item in items)
        return None if None in items else f"[{text}]" if type(value) is list else f"({text})"
    if isinstance(value, torch.device):
        return f"torch.device({value.type!r})"
    if type(value) is float and value - value != 0:
        return f"float('{value}')"
    return repr(value) if type(value) in (bool, int, float, str, type(None), torch.dtype) else None


def literal(value: Any) -> str:
    return "..." if value is ... else str(_literal(value))


def is_defined_by_tests(thing: Any) -> bool:
    if isinstance(thing, type):
        return any(is_defined_by_tests(getattr(member, "__func__", member)) for member in vars(thing).values())
    return inspect.isfunction(thing) and is_test_file(inspect.unwrap(thing).__code__.co_filename)


def symbol_of(thing: Any, is_launcher: bool = False) -> Symbol:
    """A launcher is never copied, since it is the code under test."""
    owner = getattr(thing, "__self__", None)
    if isinstance(thing, enum.Enum) or isinstance(owner, type):
        whole = symbol_of(owner or type(thing), is_launcher)
        return Symbol(
            f"{whole.text}.{thing.__name__ if owner else thing.name}", whole.imports, whole.copies, whole.roots
        )
    if isinstance(thing, torch._ops.OpOverloadPacket | torch._ops.OpOverload):
        return Symbol(f"torch.ops.{thing}", ("import torch",))
    if isinstance(thing, torch.nn.Module):
        raise Inexpressible(f"the test changes its {type(thing).__name__} after making it, or a library makes it")
    if is_launcher or not is_defined_by_tests(thing):
        return _imported(thing)
    copier = _Copier()
    copier.add(thing.__name__, thing)
    return Symbol(thing.__name__, tuple(copier.imports), tuple(copier.copies), tuple(copier.roots))


def launcher_of(callee: Any) -> Launcher:
    owner, suffix = getattr(callee, "__self__", None), ""
    if owner is not None and not inspect.ismodule(owner):
        callee, suffix = owner, "." + callee.__name__
    is_named = isinstance(callee, type | torch.library.CustomOpDef) or hasattr(callee, "__name__")
    thing = callee if is_named else type(callee)
    try:
        module, name = _home(thing)
    except Inexpressible:
        return Launcher("", getattr(thing, "__name__", "?") + suffix, callables.file_of(callee), False)
    is_installed = module.__name__ != "__main__" and not _roots(module) and not _is_tests(module)
    return Launcher(module.__name__, name + suffix, os.path.abspath(module.__file__ or ""), is_installed)
