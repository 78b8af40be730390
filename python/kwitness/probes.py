"""Coverage and compared operands from the launcher's own Python code.

Functions are rewritten as they are imported, so that each branch and each operand of a comparison or a remainder
passes through a probe. A probe returns what it was given.
"""

import ast
import builtins
import os
import struct
import zlib
from dataclasses import dataclass
from typing import Any

from kwitness import native

# As in Comparison::Op.
_EQUALITY, _ORDER, _REMAINDER = range(3)
_OPS: dict[type, int] = {
    **dict.fromkeys((ast.Eq, ast.NotEq, ast.In, ast.NotIn), _EQUALITY),
    **dict.fromkeys((ast.Lt, ast.LtE, ast.Gt, ast.GtE), _ORDER),
    **dict.fromkeys((ast.Mod, ast.FloorDiv), _REMAINDER),
}
_MOST_COMPARISONS = 64  # For each case: a loop would otherwise send thousands.
_MOST_MEMBERS = 32  # Of the container in `n in sizes`.

# A module's branches (site, line, column, arms) and the keys of its tables (site, key).
Sites = tuple[list[tuple[int, int, int, tuple[int, int]]], list[tuple[int, int]]]


@dataclass
class _Branch:
    where: native.Location
    arms: tuple[int, int]  # The first lines of `else` and of the body; 0 for one that is not worth reporting.


_branches: dict[int, _Branch] = {}
_ever_taken: set[int] = set()
_taken: set[int] = set()
_left: dict[int, Any] = {}
_compared: dict[tuple[int, int, Any, Any], None] = {}
_table_keys: list[tuple[int, int, int, int]] = []
_trips_left = 1 << 62


def _branch(site: int, test: object) -> bool:
    direction = bool(test)
    _taken.add(site + direction)
    return direction


def _loop(site: int, test: object) -> bool:
    global _trips_left
    _trips_left -= 1
    if _trips_left < 0:
        native.end_case("hang", "the launcher does not return", _branches[site].where, "this loop does not end")
    return _branch(site, test)


def _first(site: int, value: Any) -> Any:
    _left[site] = value
    return value


def _next(site: int, op: int, value: Any) -> Any:
    if len(_compared) < _MOST_COMPARISONS:
        _note(site, op, _left.get(site), value)
    _left[site] = value
    return value


def _note(site: int, op: int, left: Any, right: Any) -> None:
    if type(left) in (int, float):
        if type(right) in (int, float):
            _compared[site, op, left, right] = None
        elif isinstance(right, tuple | list | set | frozenset | dict | range) and len(right) <= _MOST_MEMBERS:
            for number, member in enumerate(right):
                _note(site + number, op, left, member)
    elif isinstance(left, tuple | list) and isinstance(right, tuple | list) and len(right) <= _MOST_MEMBERS:
        # Two shapes, or a shape and a list of shapes.
        for number, member in enumerate(right):
            if isinstance(member, tuple | list):
                _note(site + 8 * number, op, left, member)
            elif number < len(left):
                _note(site + number, op, left[number], member)


def untraced(*arguments: Any) -> Any:
    """What torch.compile traces in the place of a probe."""
    return arguments[-1]


ALL = (_branch, _loop, _first, _next)
vars(builtins).update({f"_kwitness{probe.__name__}": probe for probe in ALL})


def begin_case(size: int) -> None:
    global _trips_left
    # Enough for a launcher that steps through every element many times, or counts to a large constant.
    _trips_left = 1_000_000 + 64 * size
    _taken.clear()
    _compared.clear()


def report() -> None:
    """Hands what the probes saw since `begin_case` to the runner."""
    global _trips_left
    _trips_left = 1 << 62
    if not (_taken or _left or _table_keys):
        return
    _left.clear()
    for feature in _taken - _ever_taken:
        branch = _branches[feature & ~1]
        for direction, line in enumerate(branch.arms):
            if line:
                native.add_line(os.fsencode(branch.where.file), line, direction == feature & 1)
    _ever_taken.update(_taken)

    integers: list[int] = []
    for row in (*_compared, *_table_keys):
        if max(abs(row[2]), abs(row[3])) >= 1 << 63:
            continue
        if type(row[2]) is type(row[3]) is int:
            integers += row
        else:
            native.add_float_comparison(*row)
    _table_keys.clear()
    features = struct.pack(f"{len(_taken)}I", *_taken)
    native.add_feedback(features, len(_taken), struct.pack(f"{len(integers)}q", *integers), len(integers) // 4)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, module: str) -> None:
        self._module = module
        self.branches: list[tuple[int, int, int, tuple[int, int]]] = []
        self.keys: list[tuple[int, int]] = []

    def _site(self, node: ast.expr) -> int:
        """A hash of the node's place. It is even, so that a branch's direction can be added."""
        place = f"{self._module}:{node.lineno}:{node.col_offset}:{node.end_lineno}:{node.end_col_offset}"
        return zlib.crc32(place.encode()) >> 2 << 1

    @staticmethod
    def _probe(name: str, node: ast.expr, *constants: int) -> ast.expr:
        arguments: list[ast.expr] = [ast.copy_location(ast.Constant(constant), node) for constant in constants]
        function = ast.copy_location(ast.Name(f"_kwitness_{name}", ast.Load()), node)
        return ast.copy_location(ast.Call(function, [*arguments, node], []), node)

    def _probe_test(self, node: ast.If | ast.IfExp | ast.While) -> ast.AST:
        site = self._site(node.test)
        arms = (_first_line(node.orelse), _first_line(node.body)) if isinstance(node, ast.If) else (0, 0)
        self.branches.append((site, node.lineno, node.col_offset + 1, arms))
        self.generic_visit(node)
        node.test = self._probe("loop" if isinstance(node, ast.While) else "branch", node.test, site)
        return node

    visit_If = visit_IfExp = visit_While = _probe_test

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if all(type(op) in _OPS for op in node.ops):
            site = self._site(node)
            node.left = self._probe("first", node.left, site)
            pairs = zip(node.ops, node.comparators, strict=True)
            node.comparators = [self._probe("next", right, site, _OPS[type(op)]) for op, right in pairs]
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if type(node.op) in _OPS:
            site = self._site(node)
            node.left = self._probe("first", node.left, site)
            node.right = self._probe("next", node.right, site, _REMAINDER)
        return node

    def _note_keys(self, node: ast.Dict | ast.MatchValue) -> ast.AST:
        """Notes integer keys and `case` values, which are compared with no operator to probe."""
        keys = node.keys if isinstance(node, ast.Dict) else [node.value]
        for part in (part for key in keys if key for part in ast.walk(key)):
            if isinstance(part, ast.Constant) and type(part.value) is int:
                self.keys.append((self._site(part), part.value))
        return self.generic_visit(node)

    visit_Dict = visit_MatchValue = _note_keys


def _first_line(arm: list[ast.stmt]) -> int:
    """The line to report if the arm never runs. 0 for one that raises, since not reaching that is no gap."""
    return arm[0].lineno if arm and not isinstance(arm[-1], ast.Raise) else 0


def instrument(tree: ast.Module, module: str) -> Sites:
    """Rewrites the tree. Its code may run once its sites have been registered."""
    rewriter = _Rewriter(module)
    for node in tree.body:
        # Triton reads a kernel's source, never its bytecode.
        if not any("jit" in ast.unparse(decorator) for decorator in getattr(node, "decorator_list", [])):
            rewriter.visit(node)
    return rewriter.branches, rewriter.keys


def register(file: str, sites: Sites) -> None:
    branches, keys = sites
    for site, line, column, arms in branches:
        _branches[site] = _Branch(native.Location(file, line, column), arms)
    _table_keys.extend((site, _EQUALITY, 0, key) for site, key in keys[: _MOST_COMPARISONS - len(_table_keys)])
