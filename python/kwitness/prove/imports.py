"""Rewrites the user's modules as they are imported, where Python itself would tell a symbol from a number.

`len`, `int` and `float` insist on a plain result, `type` names the symbol's own class, `is` compares the symbols and
not what they stand for, and an `except` would hide that some library has refused one.
"""

import ast
import builtins
import contextlib
import hashlib
import marshal
import re
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

import torch

from kwitness import frames
from kwitness.cache_folder import cache_folder
from kwitness.prove import paths
from kwitness.prove.numbers import SymbolicFloat, any_bool, is_symbolic, to_int
from kwitness.prove.ops import Size
from kwitness.prove.tensors import SymbolicTensor
from kwitness.standin.patching import wrap

_BUILTINS = ("len", "int", "float", "type")
_MAY_NEED_REWRITING = re.compile(rb"\b(len|int|float|type) *\(|\b(except|is|map)\b")
_USES_TENSORS = re.compile(rb"\b(import|from) (torch|triton)\b")
_OWN_SOURCE = Path(__file__).read_bytes()

# The files that may hold a launcher: the user's own, and installed ones that import torch or Triton.
followed: set[str] = set()


def _call(function: Any, value: Any) -> Any:
    if type(value) is SymbolicTensor:
        if function is len:
            return value.shape[0]
        if function is type:
            return torch.Tensor
        if function is int or function is float:
            value = value.item()
    if function is type and (is_symbolic(value) or type(value) is Size):
        return value.__class__
    if is_symbolic(value) and function is int:
        return to_int(value)
    if is_symbolic(value) and function is float:
        return SymbolicFloat(ratio=(value, 1)) if isinstance(value, int) else value
    return function(value)


def _is(a: Any, b: Any) -> bool:
    def itself(tensor: Any) -> Any:
        source = tensor.made_contiguous_from
        return itself(source) if type(source) is SymbolicTensor and source.is_contiguous() else tensor

    if a is not b and type(a) is type(b) is SymbolicTensor:
        return itself(a) is itself(b)
    if a is not b and isinstance(a, int) and isinstance(b, int) and (is_symbolic(a) or is_symbolic(b)):
        return type(a) is not bool and type(b) is not bool and a == b and any_bool()
    return a is b


def _caught() -> None:
    error = sys.exc_info()[1]
    if paths.running is None or error is None or frames.raised_by_user(error):
        return
    is_ours = isinstance(error, AttributeError) and type(error.obj).__module__.startswith("kwitness.prove")
    if is_ours or not isinstance(error, ImportError | LookupError | AttributeError | StopIteration | OSError):
        paths.running.note_gap(f"the launcher catches {type(error).__name__}, which its symbols may have caused")


class _Rewriter(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        is_kernel = any(ast.unparse(decorator).startswith("triton.jit") for decorator in node.decorator_list)
        return node if is_kernel else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        is_plain = len(node.args) == 1 and not node.keywords and not isinstance(node.args[0], ast.Starred)
        if is_plain and isinstance(node.func, ast.Name) and node.func.id in _BUILTINS:
            node.args.insert(0, node.func)
            node.func = ast.copy_location(ast.Name("__kwitness_call__", ast.Load()), node.func)
        elif node.args and [getattr(name, "id", "") for name in (node.func, node.args[0])] == ["map", "type"]:
            node.args[0] = ast.copy_location(ast.Name("__kwitness_type__", ast.Load()), node.args[0])
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        (sign, *others), right = node.ops, node.comparators[0]
        if others or not isinstance(sign, ast.Is | ast.IsNot) or getattr(right, "value", node) is None:
            return node
        same = ast.Call(ast.Name("__kwitness_is__", ast.Load()), [node.left, right], [])
        test = same if isinstance(sign, ast.Is) else ast.UnaryOp(ast.Not(), same)
        return ast.fix_missing_locations(ast.copy_location(test, node))

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        self.generic_visit(node)
        notice = ast.Expr(ast.Call(ast.Name("__kwitness_caught__", ast.Load()), [], []))
        node.body.insert(0, ast.fix_missing_locations(ast.copy_location(notice, node)))
        return node


def _rewritten(loader: SourceFileLoader, source: bytes) -> CodeType:
    """From a cache, since a large package takes seconds."""
    file = cache_folder("python") / hashlib.sha256(repr((sys.version, loader.path, __name__)).encode()).hexdigest()
    version = hashlib.sha256(_OWN_SOURCE + source).digest()
    with contextlib.suppress(OSError, EOFError, ValueError):
        if (saved := file.read_bytes()).startswith(version):
            return marshal.loads(saved.removeprefix(version))
    code = compile(_Rewriter().visit(ast.parse(source, loader.path)), loader.path, "exec", dont_inherit=True)
    loader.set_data(str(file), version + marshal.dumps(code))
    return code


def install() -> None:
    vars(builtins).update(__kwitness_call__=_call, __kwitness_is__=_is, __kwitness_caught__=_caught)
    vars(builtins).update(__kwitness_type__=lambda value: _call(type, value))

    @wrap(contextlib.suppress, "__exit__")
    def _(original: Any, *args: Any) -> Any:
        if frames.is_users(sys._getframe(2).f_code.co_filename):
            _caught()
        return original(*args)

    @wrap(SourceFileLoader, "get_code")
    def _(original: Any, loader: SourceFileLoader, name: str) -> Any:
        if not frames.is_users(loader.path):
            return original(loader, name)
        source = loader.get_data(loader.path)
        if "-packages" in loader.path and (not _USES_TENSORS.search(source) or name.startswith("einops")):
            return original(loader, name)
        followed.add(loader.path)
        needs_rewriting = "-packages" not in loader.path or _MAY_NEED_REWRITING.search(source)
        return _rewritten(loader, source) if needs_rewriting else original(loader, name)


def after_each(notice: Callable[[], None]) -> None:
    """Calls `notice` when an import has ended, with all those that it has led to."""
    open_imports = []

    @wrap(SourceFileLoader, "exec_module")
    def _(original: Any, *args: Any) -> None:
        open_imports.append(len(followed))
        try:
            original(*args)
        finally:
            if open_imports.pop() < len(followed) and not open_imports:
                notice()
