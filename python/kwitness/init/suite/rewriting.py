"""Compiles the tests' own code so that its calls and operators go through the tracer. Library code is left alone."""

import ast
import functools
import os
import re
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from kwitness.standin.patching import wrap

TRACER = "__kwitness_tracer__"  # Its name among the builtins.

_TEST_FILE = re.compile(r"test_.*\.py|.*_tests?\.py|conftest\.py")
_TEST_FOLDERS = {"test", "tests"}
_OPERATORS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.USub: "-", ast.Invert: "~"},
}
_TENSOR_ATTRIBUTES = {"T", "mT", "data", "grad", "values", "indices"}


@dataclass(frozen=True)
class Source:
    """How the test spells an operand."""

    variable: str = ""
    names: frozenset[str] = frozenset()  # Of variables and attributes.
    literals: frozenset[float] = frozenset()  # Without their signs.
    items: tuple[str, ...] = ()  # The text of each element if it is a tuple or a list, and else its own.


@dataclass(frozen=True, eq=False)
class Site:
    """A call or an operator in a test."""

    operands: tuple[Source, ...]
    keywords: dict[str, Source]
    target: str = ""  # The variable that takes its result.

    def operand(self, position: int) -> Source:
        return self.operands[min(position, len(self.operands) - 1)] if self.operands else Source()


sites: list[Site] = []
named_files: set[str] = set()  # What the user named counts as a test, whatever it is called.


@functools.cache
def is_test_file(file: str) -> bool:
    path = Path(file).absolute()
    if str(path) in named_files:
        return True
    if "-packages" in file or path.suffix != ".py":
        return False
    # Folders above the project say nothing about it.
    below = path.relative_to(os.path.commonpath([path, Path.cwd()]))
    return bool(_TEST_FILE.fullmatch(path.name) or _TEST_FOLDERS & set(below.parts))


def _source(node: ast.expr) -> Source:
    nodes = list(ast.walk(node))
    names = {name for part in nodes if (name := getattr(part, "id", None) or getattr(part, "attr", None))}
    numbers = {part.value for part in nodes if isinstance(part, ast.Constant) and type(part.value) in (int, float)}
    items = tuple(map(ast.unparse, getattr(node, "elts", [node])))
    return Source(getattr(node, "id", ""), frozenset(names), frozenset(numbers), items)  # type: ignore[arg-type]


def _site(*operands: ast.expr, keywords: list[ast.keyword] | None = None, target: str = "") -> ast.expr:
    named = {keyword.arg or "": _source(keyword.value) for keyword in keywords or ()}
    sites.append(Site(tuple(map(_source, operands)), named, target))
    return ast.Constant(len(sites) - 1)


def _tracer(method: str, like: ast.AST, *arguments: ast.expr) -> ast.Call:
    function = ast.Attribute(ast.Name(TRACER, ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(function, list(arguments), []), like)


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._targets: dict[ast.AST, str] = {}

    def _index(self, node: ast.expr) -> ast.expr:
        """An index as an ordinary value: `TRACER[1:, 0]` gives it back."""
        return ast.Subscript(ast.Name(TRACER, ast.Load()), self.visit(node), ast.Load())

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        # A kernel is compiled from its text, and so is whatever else these decorate.
        if not any(re.search(r"\b(jit|kernel|script)\b", ast.unparse(line)) for line in node.decorator_list):
            node.body = [self.visit(statement) for statement in node.body]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.body = [self.visit(statement) for statement in node.body]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        site = _site(*node.args, keywords=node.keywords, target=self._targets.get(node, ""))
        self.generic_visit(node)
        # The call itself stays in the test's frame, which `super()` and `locals()` need.
        node.func = _tracer("callee", node, site, node.func)
        return node

    def _operation(self, node: ast.expr, form: str, *operands: ast.expr) -> ast.AST:
        site = _site(*operands, target=self._targets.get(node, ""))
        return _tracer("operation", node, site, ast.Constant(form), *map(self.visit, operands))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return self._operation(node, f"({{}} {_OPERATORS[type(node.op)]} {{}})", node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if type(node.op) not in _OPERATORS or isinstance(node.operand, ast.Constant):
            return self.generic_visit(node)
        return self._operation(node, f"({_OPERATORS[type(node.op)]}{{}})", node.operand)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) > 1 or type(node.ops[0]) not in _OPERATORS:
            return self.generic_visit(node)
        return self._operation(node, f"({{}} {_OPERATORS[type(node.ops[0])]} {{}})", node.left, *node.comparators)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr not in _TENSOR_ATTRIBUTES or not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        return self._operation(node, "{}." + node.attr, node.value)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        site = _site(node.value, node.slice, target=self._targets.get(node, ""))
        return _tracer("operation", node, site, ast.Constant("{}[{}]"), self.visit(node.value), self._index(node.slice))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        target = node.targets[0]
        self._targets[node.value] = getattr(target, "id", "")
        if isinstance(target, ast.Name) and isinstance(node.value, ast.Constant) and type(node.value.value) is int:
            node.value = _tracer("size", node, node.value)
            return node
        if len(node.targets) > 1 or not isinstance(target, ast.Subscript):
            return self.generic_visit(node)
        site = _site(target.value, target.slice, node.value)
        operands = self.visit(node.value), self.visit(target.value), self._index(target.slice)
        return ast.copy_location(ast.Expr(_tracer("assign", node, site, *operands)), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not isinstance(node.target, ast.Name):
            return self.generic_visit(node)
        old = ast.Name(node.target.id, ast.Load())
        site, sign = _site(old, node.value), ast.Constant(_OPERATORS[type(node.op)])
        value = _tracer("update", node, site, sign, old, self.visit(node.value))
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        """The test goes on after a failed assertion, since a large call's kernels do not run."""
        return ast.copy_location(ast.Expr(_tracer("asserted", node, self.visit(node.test))), node)


def compile_traced(file: str) -> CodeType:
    tree = _Rewriter().visit(ast.parse(Path(file).read_bytes(), file))
    return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)


def install() -> None:
    @wrap(SourceFileLoader, "get_code")
    def _(original: Any, loader: SourceFileLoader, name: str) -> CodeType:
        return compile_traced(loader.path) if is_test_file(loader.path) else original(loader, name)
