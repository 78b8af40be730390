"""Reads what a launcher asserts, or raises an error without, in terms of its own parameters.

It follows them into the functions that the launcher calls. A claim counts only if every observed call bears it out, so
this need not be sure.
"""

import ast
import copy
import functools
import inspect
import re
import textwrap
from typing import Any

from kwitness import frames
from kwitness.init.suite import callables

_MOST_DEPTH = 4
_SAME_SHAPE = {"contiguous", "float", "to", "clone", "detach"}
_OPPOSITES = {
    **{ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Lt: ast.GtE, ast.GtE: ast.Lt, ast.Gt: ast.LtE, ast.LtE: ast.Gt},
    **{ast.In: ast.NotIn, ast.NotIn: ast.In},
}
Scope = dict[str, ast.expr]


class _Unknown(Exception):
    pass


def _axis(tensor: ast.expr, axis: ast.expr) -> ast.expr:
    return ast.Subscript(ast.Attribute(tensor, "shape", ast.Load()), axis, ast.Load())


def _negated(test: ast.expr) -> ast.expr:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return test.operand
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in _OPPOSITES:
        return ast.Compare(test.left, [_OPPOSITES[type(test.ops[0])]()], test.comparators)
    if isinstance(test, ast.BoolOp):
        return ast.BoolOp(ast.And() if isinstance(test.op, ast.Or) else ast.Or(), list(map(_negated, test.values)))
    if isinstance(test, ast.BinOp):
        return ast.Compare(test, [ast.Eq()], [ast.Constant(0)])
    return ast.UnaryOp(ast.Not(), test)


class _Substitution(ast.NodeTransformer):
    def __init__(self, scope: Scope, outer: dict[str, Any]) -> None:
        self._scope, self._outer = scope, outer

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._scope:
            return copy.deepcopy(self._scope[node.id])
        if type(value := self._outer.get(node.id)) in (int, tuple) and len(text := repr(value)) < 200:
            return ast.parse(text, mode="eval").body
        raise _Unknown

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if name in ("min", "max", "cdiv", "next_power_of_2") and not node.keywords:
            return ast.Call(ast.Name(name, ast.Load()), list(map(self.visit, node.args)), [])
        if not isinstance(node.func, ast.Attribute):
            raise _Unknown
        owner = self.visit(node.func.value)
        if name == "size":
            return _axis(owner, self.visit(node.args[0])) if node.args else ast.Attribute(owner, "shape", ast.Load())
        if name in ("view", "reshape") and [ast.unparse(size) for size in node.args[:1]] == ["-1"]:
            # Only its sizes are of use, and the first is not known.
            sizes = [ast.Constant(None), *map(self.visit, node.args[1:])]
            return ast.Call(ast.Name("view", ast.Load()), sizes, [])
        if name in _SAME_SHAPE:
            return ast.Call(ast.Name("copy", ast.Load()), [owner], [])
        return ast.Call(ast.Attribute(owner, name, ast.Load()), list(map(self.visit, node.args)), [])


class _Simplification(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        while node.attr == "shape" and isinstance(node.value, ast.Call):
            if (made := getattr(node.value.func, "id", "")) == "view":
                return ast.Tuple(node.value.args, ast.Load())
            if made != "copy":
                break
            node.value = node.value.args[0]
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        try:
            return node.value.elts[ast.literal_eval(node.slice)]  # type: ignore[attr-defined]
        except (AttributeError, ValueError, TypeError, IndexError):
            return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        limit = getattr(node.comparators[0], "value", None)
        if isinstance(node.left, ast.Call) and getattr(node.left.func, "id", "") == "next_power_of_2":
            if isinstance(node.ops[0], ast.LtE) and type(limit) is int and limit > 0:
                return ast.Compare(node.left.args[0], [ast.LtE()], [ast.Constant(1 << limit.bit_length() - 1)])
        return node


class _Reader:
    def __init__(self, function: Any, scope: Scope, claims: list[str], depth: int) -> None:
        self._function, self._scope, self._claims, self._depth = function, scope, claims, depth
        try:
            definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        except (OSError, SyntaxError):
            return
        self._read(getattr(definition, "body", []))

    def _value(self, node: ast.expr) -> ast.expr | None:
        try:
            known = _Substitution(self._scope, self._function.__globals__).visit(copy.deepcopy(node))
        except (_Unknown, SyntaxError):
            return None
        return _Simplification().visit(known)

    def _claim(self, test: ast.expr) -> None:
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            for part in test.values:
                self._claim(part)
        elif known := self._value(test):
            self._claims.append(ast.unparse(known))

    def _read(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if isinstance(statement, ast.Assert):
                self._claim(statement.test)
            elif isinstance(statement, ast.With):
                self._read(statement.body)
            elif isinstance(statement, ast.If):
                if isinstance(statement.body[-1], ast.Raise):
                    self._claim(_negated(statement.test))
                    self._read(statement.orelse)
                elif ast.unparse(statement.test).endswith(" is not None"):
                    self._read(statement.body)
                else:
                    self._read_branch(statement.body)
                    self._read_branch(statement.orelse)
            elif isinstance(statement, ast.Assign | ast.Return | ast.Expr) and statement.value:
                for call in ast.walk(statement.value) if self._depth < _MOST_DEPTH else ():
                    if isinstance(call, ast.Call):
                        self._follow(call)
                for target in getattr(statement, "targets", ()):
                    self._bind(target, self._value(statement.value))

    def _read_branch(self, statements: list[ast.stmt]) -> None:
        """Of what holds on only some paths, upper bounds are kept: they cost a draft little."""
        scope, claims = self._scope, self._claims
        self._scope, self._claims = dict(scope), []
        self._read(statements)
        claims += [claim for claim in self._claims if re.fullmatch(r"\S+ <= \d{3,}", claim)]
        self._scope, self._claims = scope, claims

    def _bind(self, target: ast.expr, value: ast.expr | None) -> None:
        if isinstance(target, ast.Name):
            self._scope.pop(target.id, None)
            self._scope |= {target.id: value} if value else {}
        elif isinstance(target, ast.Tuple):
            star = next((i for i, item in enumerate(target.elts) if isinstance(item, ast.Starred)), len(target.elts))
            for i, item in enumerate(target.elts):
                index = ast.Constant(i if i < star else i - len(target.elts))
                self._bind(item, value and _Simplification().visit(ast.Subscript(value, index, ast.Load())))

    def _follow(self, call: ast.Call) -> None:
        first, *rest = ast.unparse(call.func).split(".")
        callee = self._function.__globals__.get(first)
        for name in rest:
            callee = getattr(callee, name, None) if inspect.ismodule(callee) or isinstance(callee, type) else None
        if not inspect.isroutine(callee) or not frames.is_users(callables.file_of(callee) or "<"):
            return
        names = [parameter.name for parameter in callables.parameters_of(callee) or ()]
        given = dict(zip(names, call.args, strict=False)) | {k.arg: k.value for k in call.keywords if k.arg}
        if scope := {name: known for name, node in given.items() if (known := self._value(node))}:
            _Reader(callables.function_of(callee), scope, self._claims, self._depth + 1)


@functools.cache
def claims_of(function: Any, parameters: tuple[str, ...]) -> tuple[str, ...]:
    claims: list[str] = []
    _Reader(function, {name: ast.Name(name, ast.Load()) for name in parameters}, claims, 0)
    return tuple(dict.fromkeys(claims))
