"""Launches a Triton kernel again as a witness describes it. Reproducers hold a copy, so it imports nothing of ours.

The kernel's file is not imported: it may be a script, which would run the whole program, and the kernel may be local to
a test. Only the statements that define the kernel, and the names that it uses, are run.
"""

import ast
import collections
import contextlib
import dataclasses
import functools
import importlib.util
import inspect
import os
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import triton

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


class CannotRelaunchError(Exception):
    """The witness does not fit today's kernel, or could not hold one of its arguments."""


def _nodes_in_scope(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, _SCOPES):
            yield from _nodes_in_scope(child)


def _names_bound(nodes: Iterator[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name


def _names_needed(statement: ast.stmt) -> set[str]:
    names = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return names
    # A parameter hides a global in the body, but not in its own default.
    outside = [*statement.decorator_list, getattr(statement, "args", ast.Pass())]
    kept = {node.id for part in outside for node in ast.walk(part) if isinstance(node, ast.Name)}
    return names - set(_names_bound(ast.walk(statement))) | kept


def _definitions(scope: ast.AST, path: list[str]) -> Iterator[list[ast.AST]]:
    """Each way down from the scope to a function of this dotted name."""
    for node in _nodes_in_scope(scope):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and node.name == path[0]:
            if path[1:]:
                yield from ([scope, *rest] for rest in _definitions(node, path[1:]))
            elif isinstance(node, ast.FunctionDef):
                yield [scope, node]


def _candidates(tree: ast.Module, scopes: list[ast.AST]) -> Iterator[ast.stmt]:
    """The statements that may be run: those at the top, and the imports and functions around the kernel."""
    for statement in tree.body:
        if isinstance(statement, ast.If) and "__main__" in ast.dump(statement.test):
            scopes = [statement, *scopes]
        else:
            yield statement
    for scope in scopes:
        for node in _nodes_in_scope(scope):
            if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef):
                yield node


class KernelFile:
    def __init__(self, file: str, module: str, details: dict[str, Any]) -> None:
        """`module` names an installed one, in place of the file. `details` are the witness's."""
        if module:
            spec = importlib.util.find_spec(module)
            if spec is None or spec.origin is None:
                raise ModuleNotFoundError(f"No module named {module!r}")
            file, package = spec.origin, spec.parent
        else:
            root, parts = Path(file).parent, list[str]()
            while (root / "__init__.py").exists() and root.name.isidentifier():
                root, parts = root.parent, [root.name, *parts]
            package = ".".join(parts)
            others = [os.path.normpath(Path(file).parent / entry) for entry in details.get("path", ())]
            sys.path[:0] = [*others, str(root)]
        self._file, self._details = file, details
        self._module = sys.modules["_kernel_file"] = types.ModuleType("_kernel_file")
        vars(self._module).update(__file__=file, __package__=package)
        self._done: set[ast.stmt] = set()
        self._tree = ast.parse(Path(file).read_bytes(), file)

    def function(self, entry: str) -> Any:
        """Of several with this name, it takes the one that is nearest to where the kernel was."""
        line = self._details.get("line", 0)
        ways = sorted(_definitions(self._tree, entry.split(".")), key=lambda way: abs(vars(way[-1])["lineno"] - line))
        if not ways:
            raise CannotRelaunchError(f"{os.path.basename(self._file)} no longer has {entry}")
        *scopes, definition = ways[0]
        assert isinstance(definition, ast.FunctionDef)
        # The others tune it or work arguments out, and the witness has what they gave.
        definition.decorator_list = definition.decorator_list[-1:]
        given = {name: self.value(spec, {}) for name, spec in self._details.get("closure", {}).items()}
        vars(self._module).update(given)

        candidates = [other for other in _candidates(self._tree, scopes[1:]) if other is not definition]
        chosen: set[ast.stmt] = {definition}
        needed = {"*"} | _names_needed(definition)
        while True:
            wanted = needed - {definition.name, *given}
            more = {other for other in candidates if other not in chosen and self._binds(other) & wanted}
            if not more:
                break
            chosen |= more
            needed = needed.union(*map(_names_needed, more))
        body = [*(other for other in candidates if other in chosen - self._done), definition]
        self._done |= chosen
        exec(compile(ast.Module(body, []), self._file, "exec"), vars(self._module))
        found = getattr(self._module, definition.name)
        return triton.jit(found) if isinstance(found, types.FunctionType) else found

    @staticmethod
    @functools.cache
    def _binds(statement: ast.stmt) -> set[str]:
        inner = () if isinstance(statement, _SCOPES) else _nodes_in_scope(statement)
        return set(_names_bound(iter((statement, *inner))))

    def value(self, spec: Any, buffers: dict[str, Any]) -> Any:
        """The inverse of `_Description.spec` in description.py."""
        if isinstance(spec, list):
            return [self.value(item, buffers) for item in spec]
        if not isinstance(spec, dict):
            return spec
        if "buffer" in spec:
            tensor = _view(buffers[spec["buffer"]], _torch_type(spec["dtype"]), spec["offset"])
            return tensor.cpu() if spec.get("host") else tensor
        [(form, inner)] = [item for item in spec.items() if item[0] != "of"]
        held = self.value(spec.get("of"), buffers)
        match form:
            case "float":
                return float(inner)
            case "integer":
                return int(inner)
            case "address":
                return self.value(inner, buffers).data_ptr()
            case "empty":
                return torch.empty(0, dtype=_torch_type(inner), device="cuda" if torch.cuda.is_available() else "cpu")
            case "type":
                return triton.language.dtype(inner)
            case "reinterpret":
                return triton.reinterpret(held, triton.language.dtype(inner))
            case "constexpr":
                return triton.language.constexpr(self.value(inner, buffers))
            case "tuple":
                return tuple(held) if inner is None else collections.namedtuple("Fields", inner)(*held)
            case "function":
                return self.function(inner) if held is None else _member(held, inner)
            case "dataclass":
                kind = _member(*inner.split(":")) if inner.startswith("triton.") else None
                if isinstance(kind, type) and dataclasses.is_dataclass(kind):
                    return kind(**dict(held))
        raise CannotRelaunchError(f"a witness cannot hold the argument {inner}")


def _member(module: str, name: str) -> Any:
    return functools.reduce(getattr, name.split("."), importlib.import_module(module))


def _torch_type(name: str) -> torch.dtype:
    if not isinstance(dtype := getattr(torch, name, None), torch.dtype):
        raise CannotRelaunchError(f"torch has no type {name}")
    return dtype


def _view(buffer: torch.Tensor, dtype: torch.dtype, offset: int) -> torch.Tensor:
    rest = buffer.reshape(-1).view(torch.uint8)[offset:]
    return rest[: len(rest) - len(rest) % dtype.itemsize].view(dtype)


def _as_it_was(name: str, values: torch.Tensor, launch: dict[str, Any]) -> torch.Tensor:
    """A buffer at its full length, with nothing in the parts that had not been written."""
    values = values.reshape(-1).expand(launch.get("uniform", {}).get(name, -1))
    if name not in launch.get("unwritten", ()):
        return values.contiguous()
    buffer = values.new_empty(len(values))
    edges = [0, *(edge // values.itemsize for gap in launch["unwritten"][name] for edge in gap), len(values)]
    for begin, end in zip(edges[::2], edges[1::2], strict=True):
        buffer[begin:end] = values[begin:end]
    return buffer


def relaunch(
    source: KernelFile,
    kernel: Any,
    launch: dict[str, Any],
    arguments: dict[str, Any],
    around: Callable[[dict[str, torch.Tensor]], Any] = contextlib.nullcontext,
) -> torch.Tensor | None:
    """`launch` and `arguments` are the witness's. Gives what the program went on to use, if the witness says.

    `around` is given the buffers, and gives the context in which the kernel is launched.
    """
    buffers = {name: _as_it_was(name, x, launch) for name, x in arguments.items() if isinstance(x, torch.Tensor)}
    for pointer in launch.get("pointers", ()):
        address = buffers[pointer["target"]].data_ptr() + pointer["target_offset"]
        _view(buffers[pointer["buffer"]], torch.int64, pointer["offset"])[0] = address

    details = launch["details"]
    values = {name: buffers.get(name, arguments.get(name)) for name in details["order"]}
    values |= {name: source.value(spec, buffers) for name, spec in details.get("parameters", {}).items()}
    try:
        inspect.signature(kernel.fn).bind(**values)
    except TypeError as error:
        raise CannotRelaunchError(f"the kernel's parameters have changed: {error}") from None
    device = next(iter(buffers.values())).device if buffers else None
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device=device))
    with around(buffers):
        kernel[tuple(launch["grid"])](**details["options"] | values)

    if (view := launch.get("result")) is None:
        return None
    whole = _view(buffers[view["buffer"]], _torch_type(view["dtype"]), 0)
    return whole.as_strided(view["shape"], view["strides"], view["offset"])
