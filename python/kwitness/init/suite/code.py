"""Writes one piece of Python that does what the tests did in each of several calls."""

import ast
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import torch

from kwitness.init.draft import unused_name
from kwitness.init.suite.records import ASSIGNED, LARGE_MODULE, RESULT, Constant, Mismatch, Observation, Symbol, Term
from kwitness.init.suite.sizes import Sizes
from kwitness.init.suite.symbols import literal

Terms = Mapping[int, Term]  # By call.

_HELPERS = {
    "with_weights(": '''\
def with_weights(module, weights):
    """Puts these very tensors in the module, so that gradients reach them."""
    for path, tensor in weights.items():
        owner, _, name = path.rpartition(".")
        delattr(module.get_submodule(owner), name)
        setattr(module.get_submodule(owner), name, tensor)
    return module''',
    ASSIGNED: """\
def assigned(tensor, index, value):
    tensor = tensor.clone()
    tensor[index] = value
    return tensor""",
}


@dataclass
class Scope:
    """What the pieces of one draft share."""

    calls: list[Observation]
    sizes: Sizes
    inline: dict[str, str] = field(default_factory=dict)  # Scalar arguments that no contract line can declare.
    formulas: dict[str, str] = field(default_factory=dict)  # Those that follow from dims.
    must_fix: set[str] = field(default_factory=set)  # Those whose choices the reference may not follow.
    must_keep_sizes: bool = False
    shared_modules: int = 0

    def scalar(self, name: str) -> list[Constant | None]:
        return [call.scalars.get(name) for call in self.calls]

    def type_text(self, dtypes: Mapping[int, torch.dtype | None]) -> str:
        if None in dtypes.values():
            raise Mismatch
        if len(set(dtypes.values())) == 1:
            return str(next(iter(dtypes.values())))
        for name in self.sizes.tensors:
            column = self.sizes.column(name)
            if all(getattr(column[i], "dtype", None) is dtype for i, dtype in dtypes.items()):
                return f"{name}.dtype"
        raise Mismatch


class _Slices(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        def spelt(index: ast.expr) -> ast.expr:
            if isinstance(index, ast.Call) and getattr(index.func, "id", "") == "slice":
                return ast.Slice(*(None if getattr(end, "value", 0) is None else end for end in index.args))
            return ast.Tuple(list(map(spelt, index.elts)), ast.Load()) if isinstance(index, ast.Tuple) else index

        self.generic_visit(node)
        node.slice = spelt(node.slice)
        return node


def tidy(source: str) -> str:
    text = ast.unparse(_Slices().visit(ast.parse(source)))
    return text if '"' in text or "\\" in text else text.replace("'", '"')


def names_in(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


class Writer:
    """Writes expressions. Unless it is `inline`, one that is used twice gets a statement of its own."""

    def __init__(self, scope: Scope, roots: Iterable[Term] = (), inline: bool = False) -> None:
        self._scope, self._inline = scope, inline
        self.statements: list[str] = []
        self.symbols: list[Symbol] = []
        self.result = ""  # What stands for RESULT.
        self._texts: dict[tuple[Term, ...], str] = {}
        self._variables: set[str] = set()
        seen: set[Term] = set()
        roots = list(roots)
        self._uses = Counter(
            [*roots, *(child for root in roots for term in root.walk(seen) for child in term.children)]
        )

    def variable(self, wanted: str, text: str) -> str:
        name = unused_name([wanted], self._scope.sizes.taken | self._variables)
        self._variables.add(name)
        self.statements.append(f"{name} = {text}")
        return name

    def text(self, terms: Terms) -> str:
        key = tuple(terms.values())
        if key not in self._texts:
            first, text = key[0], self._write(terms)
            is_module = first.kind == "form" and first.head.startswith("with_weights(")
            is_shared = self._uses[first] > 1 and first.kind in ("call", "form", "cast") and not text.isidentifier()
            if not self._inline and (is_module or is_shared):
                text = self.variable("module" if is_module else "value", text)
            self._texts[key] = text
        return self._texts[key]

    def _write(self, terms: Terms) -> str:
        first, kinds = next(iter(terms.values())), {term.kind for term in terms.values()}
        if kinds == {"constant"}:
            return self._constant({i: term.head for i, term in terms.items()})
        if "constant" in kinds:
            return self._optional(terms)
        if "cast" in kinds:
            inner = {i: term.children[0] if term.kind == "cast" else term for i, term in terms.items()}
            if all(inner[i].dtype is term.dtype for i, term in terms.items()):
                return self.text(inner)
            return f"{self.text(inner)}.to({self._scope.type_text({i: term.dtype for i, term in terms.items()})})"
        if len({(term.kind, term.head, len(term.children)) for term in terms.values()}) > 1:
            raise Mismatch
        if first.kind == "name":
            return self.result if first.head == RESULT else self._scope.inline.get(first.head, first.head)
        if first.kind == "symbol":
            self.symbols.append(first.head)
            return first.head.text
        children: list[Terms] = [{i: term.children[n] for i, term in terms.items()} for n in range(len(first.children))]
        if first.kind == "call":
            return self._call(first.head, children[0], children[1:])
        if first.kind == "after":
            if self._inline:
                raise Mismatch
            changed, call = self.text(children[1]), self.text(children[0])
            if not call.isidentifier() and call not in self.statements:
                self.statements.append(call)
            return changed
        self.symbols += [Symbol("", copies=(text,)) for start, text in _HELPERS.items() if first.head.startswith(start)]
        if first.head == LARGE_MODULE:
            return self._large_module(self.text(children[0]))
        texts = list(map(self.text, children))
        if first.head.startswith("slice("):  # An end that the test computed, such as half of a length.
            ends = zip(first.children, texts, strict=True)
            self._scope.must_keep_sizes |= any(text.isdigit() and not end.head.is_literal for end, text in ends)
        return first.head.format(*texts)

    def _call(self, keywords: tuple[str, ...], callee: Terms, arguments: list[Terms]) -> str:
        is_passed = [not all(term.is_default for term in terms.values()) for terms in arguments]
        last = max((i for i, keyword in enumerate(keywords) if not keyword and is_passed[i]), default=-1)
        function, words = self.text(callee), []
        for i, (keyword, terms) in enumerate(zip(keywords, arguments, strict=True)):
            if is_passed[i] or (i < last and not keyword):
                words.append(f"{keyword}={self.text(terms)}" if keyword else self.text(terms))
        return f"{function}({', '.join(words)})"

    def _large_module(self, made: str) -> str:
        """One whose sizes are fixed is made once, with no memory: each case brings the weights."""
        scope = self._scope
        tree = ast.parse(made, mode="eval")
        fixed = {name: scope.scalar(name) for name in names_in(made) & scope.sizes.taken}
        if any(name in scope.formulas or not c[0] or len({x and x.value for x in c}) > 1 for name, c in fixed.items()):
            return made
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and (column := fixed.get(node.id)) and column[0]:
                node.id = literal(column[0].value)
        scope.shared_modules += 1
        name = f"MODULE_{scope.shared_modules}"
        source = f'with torch.device("meta"):\n    {name} = {tidy(ast.unparse(tree))}'
        self.symbols.append(Symbol(name, ("import torch",), (source,)))
        return name

    def _optional(self, terms: Terms) -> str:
        """The test passes None where the launcher's tensor is None, and else something made of that tensor."""
        given = {i: term for i, term in terms.items() if term.kind != "constant" or term.head.value is not None}
        for name in sorted(next(iter(given.values())).names()):
            if name in self._scope.sizes.tensors and len(given) < len(terms):
                column = self._scope.sizes.column(name)
                if all((column[i] is not None) == (i in given) for i in terms):
                    was_inline, self._inline = self._inline, True
                    text = self.text(given)
                    self._inline = was_inline
                    return text if text == name else f"(None if {name} is None else {text})"
        raise Mismatch

    def _constant(self, constants: Mapping[int, Constant]) -> str:
        scope, first = self._scope, next(iter(constants.values()))
        values = {i: constant.value for i, constant in constants.items()}
        is_fixed = len({(type(value) is bool, value) for value in values.values()}) == 1
        if isinstance(first.value, torch.dtype):
            return scope.type_text({i: v if isinstance(v, torch.dtype) else None for i, v in values.items()})
        if isinstance(first.value, torch.device):
            return literal(first.value)

        def is_equal(name: str) -> bool:
            column = scope.scalar(name)
            return all((c := column[i]) and c.value == value for i, value in values.items())

        def is_namesake(name: str) -> bool:
            theirs = scope.calls[0].scalars[name]
            return bool({first.keyword, first.variable} & ({theirs.keyword, theirs.variable} - {""}))

        equal = [name for name in scope.calls[0].scalars if name not in scope.sizes.tensors and is_equal(name)]
        named = [name for name in equal if is_namesake(name)]
        equal = named + [
            name for name in equal if name not in named and not all(c and c.is_default for c in scope.scalar(name))
        ]
        is_distinct = type(first.value) in (int, float) and (abs(first.value) > 4 or first.value % 1)
        sized = [name for name in equal if name in scope.formulas and is_distinct]
        if not is_fixed and not named and len(equal) > 1:
            scope.must_fix |= set(equal)
        if names := (sized if is_fixed else named or equal):
            return scope.inline.get(names[0], names[0])
        column = [constants.get(i) for i in range(len(scope.calls))]
        if formula := scope.sizes.meaning(column) if not (is_fixed and named) else None:
            return formula if formula.isidentifier() else f"({formula})"
        if not is_fixed:
            raise Mismatch
        if named and not first.is_literal and first.value is not None:
            return scope.inline.get(named[0], named[0])
        if type(first.value) in (int, float) and first.value not in (0, 1):
            scope.must_keep_sizes |= first.is_size
        text = literal(first.value)
        return f"({text})" if text.startswith("-") else text
