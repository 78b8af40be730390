"""Turns the shapes of several calls into dims, and says which integers stand for them.

A relation that holds by chance only narrows a draft, but one that is missed gives a false rejection. So where the calls
cannot tell, sizes are tied together or kept as they were seen.
"""

import ast
import itertools
import math
import random
import re
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from kwitness.init.draft import Line, unused_name
from kwitness.init.suite.records import Constant, Input, Mismatch, Observation

# One value for each call, or None where it does not apply.
Column = tuple[Any, ...]

_SMALL = 4  # Up to here a number is more likely a part of the operator, or an axis, than a size.
_DIVISORS = re.compile(r".*(groups?|group_size|heads)")
_ARITHMETIC = (
    *(ast.Expression, ast.Compare, ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Name, ast.Constant, ast.Load, ast.Call),
    *(ast.operator, ast.boolop, ast.unaryop, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Attribute),
)
_FUNCTIONS = {"min": min, "max": max, "abs": abs, "cdiv": lambda a, b: -(-a // b)}


class Ambiguous(Mismatch):
    """A size may be either of two dims."""


def agree(column: Column, other: Column) -> bool:
    return all(a == b for a, b in zip(column, other, strict=True) if a is not None)


def varies(column: Sequence[Any]) -> bool:
    return len(set(column) - {None}) > 1


def is_offsets(call: Observation, name: str) -> bool:
    """They rise from 0 to the length of another tensor."""
    values = call.inputs[name].values
    others = (seen.shape for other, seen in call.inputs.items() if other != name)
    return bool(values and "offsets" in values.traits and any(values.high in shape for shape in others))


def _dim_name(variable: str) -> str:
    name = re.sub(r"\W", "", variable, flags=re.ASCII).strip("_").upper()
    return name if name.isidentifier() else ""


class Sizes:
    def __init__(self, calls: list[Observation], separates: bool) -> None:
        """If it `separates`, two axes of a tensor that the test gives two names are two dims, though always equal."""
        self._separates = separates
        self._spellings: dict[str, Column] = {}  # The test's name for each dim.
        self._calls, self.call_count = calls, len(calls)
        self.tensors = list(dict.fromkeys(name for call in calls for name in call.inputs))
        self.taken = {"F", *self.tensors, *(name for call in calls for name in (*call.scalars, *call.builds))}
        self.dims: dict[str, Column] = {}
        self.rules: list[Line] = []
        self.kept: dict[str, str] = {}  # The dims that must stay as they were seen, and why.
        self.is_doubtful = False  # Some size may follow from others by a rule that was not found.

        axes = {(name, i): self._axis(name, i) for name in self.tensors for i in range(len(self._first(name).shape))}
        scalars = {name: tuple(getattr(c.scalars.get(name), "value", None) for c in calls) for name in calls[0].scalars}
        self.integers: dict[str, Column] = {
            name: column for name, column in scalars.items() if set(map(type, column)) == {int}
        }
        # Integer arguments that are no size of a tensor, such as a number of groups.
        self.factors = {
            name: column
            for name, column in self.integers.items()
            if min(column) >= 1 and max(column) > 1 and not any(agree(sizes, column) for sizes in axes.values())
            if "chunk" in name or not all(call.scalars[name].is_default for call in calls)
        }
        self.used_factors: set[str] = set()

        def order(axis: tuple[str, int]) -> object:
            sizes = axes[axis]
            is_late = self._first(axis[0]).is_computed or self._is_offsets(axis[0])
            is_named = any(text and text.isidentifier() for text in self._spelling(*axis))
            is_derived = self._test_name(sizes) is None
            return (
                None in sizes,
                is_late,
                not is_named,
                is_derived,
                is_derived and varies(sizes),
                sum(filter(None, sizes)),
            )

        texts = {axis: self._size(*axis, axes[axis]) for axis in sorted(axes, key=order)}  # type: ignore[arg-type]
        # A dim that was the only one of its size may since have got a twin, which is the one that the test means.
        texts |= {axis: self._size(*axis, axes[axis]) for axis, text in texts.items() if self._has_twin(text)}
        self.shapes = {name: [texts[axis] for axis in axes if axis[0] == name] for name in self.tensors}
        self._add_divisions()

    def column(self, name: str) -> tuple[Input | None, ...]:
        return tuple(call.inputs.get(name) for call in self._calls)

    def _first(self, name: str) -> Input:
        return next(filter(None, self.column(name)))

    def _axis(self, name: str, axis: int) -> Column:
        return tuple(seen and seen.shape[axis] for seen in self.column(name))

    def _is_offsets(self, name: str) -> bool:
        return all(is_offsets(call, name) for call in self._calls if name in call.inputs)

    def _test_name(self, sizes: Column) -> str | None:
        """The test's variable for this size, or else the number if the test spells it out."""
        for name in sorted(self._calls[0].size_names, key=str.isdigit):
            if name.isdigit() and varies(sizes):
                break
            pairs = zip(self._calls, sizes, strict=True)
            if all(size is None or call.size_names.get(name, size) == size for call, size in pairs):
                return name
        return None

    def _spelling(self, name: str, axis: int) -> Column:
        return tuple(seen.axes[axis] if seen and seen.axes else None for seen in self.column(name))

    def _dims_like(self, sizes: Column) -> list[str]:
        return [name for name, other in self.dims.items() if agree(sizes, other)]

    def _has_twin(self, text: str) -> bool:
        return text in self.dims and len(self._dims_like(self.dims[text])) > 1

    def _is_spelt(self, dim: str, spelling: Column) -> bool:
        return any(a and a == b for a, b in zip(spelling, self._spellings[dim], strict=True))

    def only_dim_like(self, sizes: Column) -> str | None:
        return found[0] if len(found := self._dims_like(sizes)) == 1 else None

    def dim_like(self, sizes: Column, *spellings: Column) -> str | None:
        """The test's `spellings` of the size decide between dims that had the same values."""
        found = self._dims_like(sizes)
        if len(found) > 1:
            found = [dim for dim in found if any(self._is_spelt(dim, spelling) for spelling in spellings)]
            if len(found) != 1:
                raise Ambiguous
        return next(iter(found), None)

    def _as_spelt(self, spelling: Column, sizes: Column) -> str | None:
        """A size such as `T + 1` as it stands, if another size has one of its variables too."""
        text, *others = {text for text, size in zip(spelling, sizes, strict=True) if size is not None}
        if others or not text or text.isidentifier() or not re.fullmatch(r"[\w +*/()-]+", text, re.ASCII):
            return None
        names = list(dict.fromkeys(re.findall(r"[A-Za-z_]\w*", text)))
        columns = {name: tuple(call.size_names.get(name) for call in self._calls) for name in names}
        elsewhere = {other for tensor in self.tensors for other in self._first(tensor).axes} - {text}
        is_shared = any(name in re.findall(r"\w+", other) for name in names for other in elsewhere)
        if not is_shared or re.search(r"(?<!/)/(?!/)|\w\(|\*\*", text) or not all(map(all, columns.values())):
            return None
        code = compile(text, "<size>", "eval")
        if not agree(sizes, tuple(eval(code, {}, dict(call.size_names)) for call in self._calls)):
            return None
        meant = {}
        for name, column in columns.items():
            factor = next((factor for factor, other in self.factors.items() if other == column), None)
            if factor or set(column) == {1}:
                self.used_factors |= {factor} if factor else set()
                meant[name] = factor if factor and varies(column) else str(column[0])
            else:
                spelt = (name,) * len(column)
                meant[name] = self.dim_like(column, spelt) or self._new_dim(_dim_name(name) or "N", column, spelt)
        text = re.sub(r"[A-Za-z_]\w*", lambda match: meant[match[0]], text)
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv):
                if self.holds(exact := ast.unparse(ast.BinOp(node.left, ast.Mod(), node.right)) + " == 0"):
                    self.require(exact, "it did in every call")
                elif 0 not in sizes:
                    self.require(f"{text} >= 1", "no test has an empty tensor")
        return text

    def _formulas(self, only_products: bool) -> Iterator[tuple[str, Any, list[str]]]:
        """Each with its function of the columns that it names."""
        dims = [name for name, sizes in self.dims.items() if None not in sizes]
        for a, b in itertools.chain(itertools.combinations(dims, 2), itertools.product(dims, self.factors)):
            yield "{0} * {1}", lambda x, y: x * y, [a, b]
        if only_products:
            return
        for a in dims:
            yield "{0} + 1", lambda x: x + 1, [a]
            yield "{0} - 1", lambda x: x - 1, [a]
            yield "{0} // 2", lambda x: x / 2, [a]
            yield "({0} - 1) // 2", lambda x: (x - 1) / 2, [a]
            for factor in (2, 3):
                yield f"{factor} * {{0}}", lambda x, factor=factor: factor * x, [a]
        for a, b in itertools.product(dims, self.factors):
            yield "({0} + {1} - 1) // {1}", lambda x, y: -(-x // y), [a, b]
        for a, b in itertools.combinations(dims, 2):
            yield "{0} + {1}", lambda x, y: x + y, [a, b]
        for names in itertools.combinations(dims, 3):
            yield "{0} * {1} * {2}", lambda x, y, z: x * y * z, list(names)
        # A number of chunks, whose length is an axis too.
        for a, b in itertools.permutations(dims, 2):
            if min(self.dims[b]) > _SMALL:
                yield "({0} + {1} - 1) // {1}", lambda x, y: -(-x // y), [a, b]

    def formula(self, sizes: Column, only_products: bool = False, spelling: Column = ()) -> str | None:
        if dim := self.dim_like(sizes, *filter(None, [spelling])):
            return dim
        columns = self.dims | self.factors
        for form, function, names in self._formulas(only_products):
            if agree(sizes, tuple(map(function, *(columns[name] for name in names)))):
                if any(len(self._dims_like(self.dims[name])) > 1 for name in names if name in self.dims):
                    raise Ambiguous
                if form.endswith("// 2"):
                    self.require(f"{names[0]} % 2 == {int('-' in form)}", "another size was half of it")
                self.used_factors |= {name for name in names if name in self.factors}
                is_fixed = {name for name in names if name in self.factors and not varies(columns[name])}
                return form.format(*(columns[name][0] if name in is_fixed else name for name in names))
        return None

    def require(self, text: str, why: str) -> None:
        if all(line.text != text for line in self.rules):
            self.rules.append(Line(text, why))

    def _size(self, name: str, axis: int, sizes: Column) -> str:
        seen, first, named = set(sizes) - {None}, self._first(name), self._test_name(sizes)
        spelling = self._spelling(name, axis)
        if self._is_offsets(name):
            sizes = tuple(size and size - 1 for size in sizes)
            return f"{self.dim_like(sizes) or self._new_dim('SEQUENCES', sizes, spelling)} + 1"
        # A module's weights have the sizes that it was told.
        told = [tuple(call.scalars[x].variable for call in self._calls) for x in self.integers if first.is_weight]
        is_told = any(self._is_spelt(dim, other) for dim in self._dims_like(sizes) for other in told)
        if seen == {1} or (first.is_weight and len(seen) == 1 and max(seen) <= _SMALL and not is_told):
            return str(max(seen))
        own = next(filter(None, spelling), "")
        named = own if own.isidentifier() else named
        if text := self._as_spelt(spelling, sizes):
            return text
        siblings = [self._spelling(name, other) for other in range(len(first.shape)) if other != axis]
        rivals = self._dims_like(sizes)
        is_taken = all(
            not self._is_spelt(x, spelling) and any(self._is_spelt(x, other) for other in siblings) for x in rivals
        )
        if self._separates and rivals and is_taken and own.isidentifier():
            return self._new_dim(_dim_name(own) or "N", sizes, spelling)
        if dim := self.dim_like(sizes, spelling, *told):
            return dim
        has_names = not all(map(str.isdigit, self._calls[0].size_names))
        is_spelt = not named or named.isdigit()
        is_rows = axis == 0 and len(first.shape) > 1 and not first.is_weight and not has_names
        if len(seen) == 1 and max(seen) <= _SMALL and is_spelt and not is_rows and not first.is_computed:
            return str(max(seen))
        if (len(seen) > 1 or not named) and (formula := self.formula(sizes, bool(named))):
            return formula
        if first.is_computed and not named:
            for other in self.dims.values():
                if 2 * sum(a == b for a, b in zip(sizes, other, strict=True)) >= len(sizes):
                    raise Mismatch  # It is that dim, but for some calls with another rule, such as rounding up.
        letters = {1: "NKDP", 2: "MLSR"}.get(len(first.shape) - axis, "BHGC")
        dim = self._new_dim(_dim_name(named or "") or unused_name(letters, self.taken), sizes, spelling)
        if 0 in seen:
            self.require(f"{dim} >= 0", "the tests have empty tensors")
        self.is_doubtful |= first.is_computed and not named
        return dim

    def _new_dim(self, wanted: str, sizes: Column, spelling: Column) -> str:
        name = unused_name([wanted], self.taken)
        self._spellings[name] = spelling
        self.taken.add(name)
        self.dims[name] = sizes
        return name

    def _divides(self, small: Column, large: Column) -> bool:
        return all(a and b is not None and b % a == 0 for a, b in zip(small, large, strict=True))

    def _add_divisions(self) -> None:
        for one, other in itertools.permutations(self.shapes.values(), 2):
            unequal = [(a, b) for a, b in zip(one[:-1], other[:-1], strict=False) if a != b]
            for a, b in unequal if len(one) == len(other) > 2 and len(unequal) == 1 and one[0] == other[0] else ():
                if {a, b} <= self.dims.keys() and a not in other and b not in one:
                    if max(filter(None, self.dims[a]), default=0) <= 32 and self._divides(self.dims[a], self.dims[b]):
                        self.require(f"{b} % {a} == 0", "as with heads that share a group")
        for name, column in self.factors.items():
            multiples = [dim for dim, sizes in self.dims.items() if self._divides(column, sizes)]
            shared = max(multiples, key=lambda dim: sum(dim in shape for shape in self.shapes.values()), default=None)
            if shared and _DIVISORS.fullmatch(name):
                self.used_factors.add(name)
                self.require(f"{shared} % {name if varies(column) else column[0]} == 0", "it did in every call")

    def meaning(self, constants: Sequence[Constant | None]) -> str | None:
        """A number as a formula over the dims, if it is one."""
        given = [constant for constant in constants if constant]
        if all(constant.is_default for constant in given):
            return None
        column: Column = tuple(constant and constant.value for constant in constants)
        is_size, kinds = any(constant.is_size for constant in given), {type(constant.value) for constant in given}
        if kinds == {float} and (is_size or varies(column) or "scale" in given[0].keyword + given[0].variable):
            for (dim, sizes), power in itertools.product(reversed(self.dims.items()), (-0.5, -1, 0.5)):
                pairs = zip(column, sizes, strict=True)
                if all(a is None or (b and b > _SMALL and math.isclose(a, b**power)) for a, b in pairs):
                    return f"{dim} ** {power}" if power != -1 else f"1 / {dim}"
        if kinds != {int}:
            return None
        if (largest := max(constant.value for constant in given)) < 2 and not (is_size and varies(column)):
            return None
        spelling = tuple(constant and constant.variable for constant in constants)
        if is_size or (varies(column) and largest > _SMALL):
            return self.formula(column, spelling=spelling)
        if (largest > _SMALL or not given[0].is_literal) and (equal := self.dim_like(column, spelling)):
            if largest > _SMALL and any(
                self._first(name).is_weight and equal in shape for name, shape in self.shapes.items()
            ):
                return equal
            self.kept[equal] = f"the test also passes {largest}, which may or may not mean this size"
        return None

    def holds(self, text: str, calls: Sequence[int] | None = None) -> bool:
        """Whether every call meets this constraint, which may speak of dims, integer arguments and strides."""
        try:
            code = compile(text, "<constraint>", "eval")
            for i in calls or range(len(self._calls)):
                names: dict[str, Any] = {name: column[i] for name, column in (self.dims | self.integers).items()}
                for name, seen in self._calls[i].inputs.items():
                    names[name] = SimpleNamespace(stride=lambda axis=slice(None), seen=seen: seen.strides[axis])
                if any(names.get(name) is None for name in code.co_names if name in {*self.dims, *self.tensors}):
                    continue
                value = eval(code, {"__builtins__": _FUNCTIONS}, names)
                if not (all(value) if isinstance(value, tuple) else value):
                    return False
        except Exception:
            return False
        return True

    def _always_holds(self, text: str) -> bool:
        draw = random.Random(0)
        try:
            names = [*self.dims, *self.integers]
            tries = ({name: draw.choice((1, 2, 3, 8, 37, 1 << 32)) for name in names} for _ in range(64))
            return all(eval(text, {"__builtins__": _FUNCTIONS}, values) for values in tries)
        except (NameError, ArithmeticError):
            return False

    def add_claim(self, claim: str) -> None:
        """Adds what the launcher asserts, if a contract can say it."""
        try:
            tree = _OverDims(self).visit(ast.parse(claim, mode="eval"))
        except (LookupError, ValueError, TypeError, SyntaxError):
            return
        nodes, text = list(ast.walk(tree)), ast.unparse(tree)
        names = {node.id for node in nodes if isinstance(node, ast.Name)} - _FUNCTIONS.keys()
        is_whole = all(type(node.value) is int for node in nodes if isinstance(node, ast.Constant))
        sides = [tree.body.left, *tree.body.comparators] if isinstance(tree.body, ast.Compare) else None
        if not isinstance(tree.body, ast.Compare | ast.BoolOp) or (sides and len(set(map(ast.unparse, sides))) == 1):
            return
        if names & {*self.dims, *self.tensors} and is_whole and all(isinstance(node, _ARITHMETIC) for node in nodes):
            if self.holds(text) and not self._always_holds(text):
                self.used_factors |= names & self.integers.keys()
                self.rules = [line for line in self.rules if line.text != text] + [Line(text, "the launcher insists")]


class _OverDims(ast.NodeTransformer):
    """Restates a claim. It raises LookupError at a name that has no meaning in the contract."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if getattr(node.value, "attr", "") != "shape":
            raise LookupError
        shape = self._sizes.shapes[ast.unparse(node.value).removesuffix(".shape")]
        return ast.parse(shape[ast.literal_eval(node.slice)], mode="eval").body

    def visit_Call(self, node: ast.Call) -> ast.AST:
        tensor, _, method = ast.unparse(node.func).rpartition(".")
        if method == "stride" and tensor in self._sizes.shapes:
            return node
        if method == "numel":
            return ast.parse(" * ".join(f"({size})" for size in self._sizes.shapes[tensor]), mode="eval").body
        if tensor or method not in _FUNCTIONS:
            raise LookupError
        return ast.Call(node.func, list(map(self.visit, node.args)), [])

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ops[0], ast.In) and (choices := getattr(node.comparators[0], "elts", None)):
            return ast.BoolOp(ast.Or(), [ast.Compare(node.left, [ast.Eq()], [choice]) for choice in choices])
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        raise LookupError

    def visit_Name(self, node: ast.Name) -> ast.AST:
        column = self._sizes.integers[node.id]
        if dim := self._sizes.only_dim_like(column) if max(column) > _SMALL else None:
            return ast.Name(dim, ast.Load())
        return node if varies(column) else ast.Constant(column[0])
