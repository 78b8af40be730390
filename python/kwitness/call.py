"""Calls a launcher or a reference as the contract says: with the parameters in order, or by its `call` line."""

import ast
import builtins
import copy
import inspect
from collections.abc import Callable
from typing import Any, TypedDict

import torch
import triton

from kwitness import native

_CALLEE = "_kwitness_callee"


class CallLine(TypedDict):
    text: str
    where: tuple[str, int, int]


class Call:
    def __init__(self, line: CallLine | None, parameters: list[str], others: list[str], scope: dict[str, Any]) -> None:
        """`others` are the contract's dims, type variables and built names; `scope` is the launcher's module."""
        self._parameters, self._names = parameters, [*parameters, *others]
        self._scope = {"torch": torch, **scope}
        text = line["text"] if line else f"f({', '.join(f'_{i}' for i in range(len(parameters)))})"
        where = native.Location(*line["where"]) if line else None
        try:
            tree = ast.parse(text.strip(), mode="eval")
        except SyntaxError as error:
            native.end_case("user_error", f"the call is not valid Python: {error.msg}", where)
        if not isinstance(tree.body, ast.Call):
            native.end_case("user_error", "expected a call, such as run(x, dim=-1)", where)
        self._node = tree.body
        self._node.func = ast.copy_location(ast.Name(_CALLEE, ast.Load()), self._node)
        self._code = compile(tree, "<call>", "eval") if line else None

        known = {_CALLEE, *parameters, *others, *self._scope, *vars(builtins)}
        for node in ast.walk(tree) if line else ():
            if isinstance(node, ast.Name) and node.id not in known:
                advice = "a tensor that the launcher fills is declared `inout`"
                native.end_case("user_error", f"the call uses '{node.id}', which is not an input; {advice}", where)

    def for_reference(self, function: Callable[..., Any]) -> "Call":
        """This call if it fits the reference. Otherwise one with just the arguments that the reference names.

        A name is a keyword of the `call` line, or else an input, a dim, a type variable or a built name.
        """
        if self._misfit(function) is None:
            return self
        given: dict[str, ast.expr] = {name: ast.Name(name, ast.Load()) for name in self._names}
        given |= {keyword.arg: keyword.value for keyword in self._node.keywords if keyword.arg}
        node = ast.Call(ast.Name(_CALLEE, ast.Load()), [], [])
        for name, wanted in inspect.signature(function).parameters.items():
            if wanted.kind in (wanted.VAR_POSITIONAL, wanted.VAR_KEYWORD):
                continue
            if name in given and wanted.kind is wanted.POSITIONAL_ONLY:
                node.args.append(given[name])
            elif name in given:
                node.keywords.append(ast.keyword(name, given[name]))
            elif wanted.default is wanted.empty:
                return self
        if not node.args and not node.keywords:
            return self
        by_name = copy.copy(self)
        by_name._node = node
        by_name._code = compile(ast.fix_missing_locations(ast.Expression(node)), "<call>", "eval")
        return by_name

    def _misfit(self, function: Callable[..., Any]) -> TypeError | None:
        keywords = {keyword.arg: None for keyword in self._node.keywords if keyword.arg}
        unpacks = len(keywords) < len(self._node.keywords) or any(type(a) is ast.Starred for a in self._node.args)
        try:
            if inspect.isfunction(function) and not unpacks:
                inspect.signature(function, follow_wrapped=False).bind(*self._node.args, **keywords)
        except TypeError as error:
            return error
        return None

    def check_fits(self, function: Callable[..., Any], name: str, where: native.Location) -> None:
        if isinstance(function, triton.runtime.KernelInterface):
            advice = "name the Python function that launches it"
            native.end_case("user_error", f"'{name}' is a kernel; {advice}", where)
        if error := self._misfit(function):
            given, advice = ", ".join(self._parameters), ""
            if self._code is not None:
                given = ", ".join(map(ast.unparse, [*self._node.args, *self._node.keywords]))
                advice = "; the `call` line gives the arguments of both the launcher and the reference"
            native.end_case("user_error", f"'{name}' cannot be called with ({given}): {error}{advice}", where)

    def __call__(self, function: Callable[..., Any], names: dict[str, Any]) -> Any:
        if self._code is None:
            return function(*[names[name] for name in self._parameters])
        return eval(self._code, {**self._scope, **names, _CALLEE: function})
