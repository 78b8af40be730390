"""A problem file, which can be run with other sizes than its own.

A *site* is a whole number that the file spells out, at its top level or in `get_inputs` or `get_init_inputs`. The file
is run anew for each choice of their values, so whatever it derives from them follows.
"""

import ast
import contextlib
import sys
import types
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

NAMES = ("Model", "get_inputs", "get_init_inputs")
# A number up to this is more likely an axis, a stride or a filter's width than a size.
LEAST_SIZE = 4
_SIZES = "_kwitness_sizes"
_MODULE = "kwitness_problem"
_ARITHMETIC = (ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Pow, ast.LShift)

Sizes = Mapping[str, int]


def _whole_number(node: ast.AST) -> int | None:
    """The value of `4096`, or of `2 * 1024`."""
    if not isinstance(node, ast.expr):
        return None
    for part in ast.walk(node):
        if not (isinstance(part, _ARITHMETIC) or (isinstance(part, ast.Constant) and type(part.value) is int)):
            return None
    with contextlib.suppress(ArithmeticError):
        value = eval(compile(ast.Expression(node), "<size>", "eval"))
        return value if type(value) is int else None
    return None


class _Sites(ast.NodeTransformer):
    """Has each site read its value from a table. A site takes the name of its variable, if it has one."""

    def __init__(self) -> None:
        self.own: dict[str, int] = {}

    def _site(self, node: ast.expr, name: str | None) -> ast.expr:
        value = _whole_number(node)
        if value is None or not LEAST_SIZE < value < 1 << 31:
            return node
        # Equal numbers with no name are one size, as in `torch.randn(256, 256)`.
        name = name if name and name.isascii() else f"size_{value}"
        while self.own.setdefault(name, value) != value:
            name += "_"
        read = ast.Subscript(ast.Name(_SIZES, ast.Load()), ast.Constant(name), ast.Load())
        return ast.copy_location(read, node)

    def _assigned(self, target: ast.expr, value: ast.expr) -> Any:
        name = getattr(target, "id", None)
        if _whole_number(value) is not None:
            return self._site(value, name)
        if not isinstance(value, ast.Tuple | ast.List):
            return self.visit(value)
        targets = getattr(target, "elts", [])
        if len(targets) != len(value.elts):
            targets = [ast.Name(f"{name}_{i}") if name else target for i in range(len(value.elts))]
        value.elts = list(map(self._assigned, targets, value.elts))
        return value

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            node.value = self._assigned(node.targets[0] if isinstance(node, ast.Assign) else node.target, node.value)
            return node
        if isinstance(node, ast.expr) and _whole_number(node) is not None:
            return self._site(node, None)
        return node if isinstance(node, ast.UnaryOp | ast.Match) else self.generic_visit(node)


def _bound_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
        return set()
    nodes = list(ast.walk(statement))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return names | {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}


def _without_solution(body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that the problem needs, of a file that has its solution too."""
    needed, kept = {*NAMES, "*", "annotations"}, set[ast.stmt]()
    while more := [statement for statement in body if statement not in kept and _bound_by(statement) & needed]:
        kept.update(more)
        needed |= {node.id for statement in more for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return [statement for statement in body if statement in kept]


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)
    with torch.no_grad():
        yield


@dataclass
class Instance:
    """The problem at one choice of sizes. The same seed gives the same values in every process."""

    names: dict[str, Any]
    seed: int

    def build(self, kind: Any = None) -> Any:
        """A `Model`, or a module of another class from the same random numbers."""
        with seeded(self.seed):
            arguments = self.names["get_init_inputs"]()
        with seeded(self.seed):
            return (kind or self.names["Model"])(*arguments)

    def inputs(self) -> list[Any]:
        with seeded(self.seed + 1000):
            inputs = self.names["get_inputs"]()
        return [inputs] if isinstance(inputs, torch.Tensor) else list(inputs)


class Problem:
    def __init__(self, file: str, has_solution: bool) -> None:
        self.file = file
        # The loader would take a module with the solution's file for the solution.
        self._names = {} if has_solution else {"__file__": file}
        tree = ast.parse(Path(file).read_bytes(), file)
        if has_solution:
            tree.body = _without_solution(tree.body)
        sites = _Sites()
        for statement in tree.body:
            if isinstance(statement, ast.Assign | ast.AnnAssign) or getattr(statement, "name", "") in NAMES[1:]:
                sites.visit(statement)
        self.own = sites.own
        self._code = compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)
        sys.path.append(str(Path(file).parent))

    def at(self, sites: Sizes, seed: int = 0) -> Instance:
        """The sites that are not given keep their own values."""
        module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
        names = vars(module)
        names.update({**self._names, _SIZES: {**self.own, **sites}})
        with seeded(seed):
            exec(self._code, names)
        if missing := [name for name in NAMES if name not in names]:
            raise NameError(f"{Path(self.file).name} does not define {' or '.join(missing)}")
        return Instance(names, seed)
