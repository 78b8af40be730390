"""Cuts one launcher's call out of a trace, with the code that made the other side of the test's comparisons.

A test gives its reference copies of the launcher's arguments, by any route. So a tensor is recognised by its contents.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterable

import torch

from kwitness import frames
from kwitness.init.draft import ELEMENT_TYPES, unused_name
from kwitness.init.suite import assertions, callables, symbols
from kwitness.init.suite.contents import Contents
from kwitness.init.suite.graph import Launch, Node
from kwitness.init.suite.records import (
    LARGE_MODULE,
    NOT_COMPARED,
    RESULT,
    Constant,
    Inexpressible,
    Input,
    Loop,
    Observation,
    Reference,
    Result,
    Term,
)
from kwitness.init.suite.rewriting import is_test_file

_MOST_INPUTS = 40
_MOST_TERMS = 400
_FLOAT_TYPES = {dtype for dtype in ELEMENT_TYPES if dtype.is_floating_point}
_SIZE_WORDS = {"shape", "size", "numel", "len"}
# To a contract, or to the file beside it, these mean something else.
_RESERVED = {"inf", "nan", "pi", "e", "torch", "F", "min", "max", "abs", "cdiv", "launch", "reference", "result"}


def _contents(node: Node) -> Contents:
    assert node.contents is not None
    return node.contents


def _made_by(node: Node) -> Node:
    node = node.origin(casts=True)
    return _made_by(node.inlined) if node.inlined else node


def _own_launch(node: Node) -> Launch | None:
    return next((launch for launch in node.launches if launch.call is node), None)


def _is_library_call(node: Node) -> bool:
    if node.kind != "call":
        return False
    callee = node.children[0]
    file = callables.file_of(callee.head) if callee.kind == "object" else ""
    is_library = bool(file) and frames.is_users(file) and not is_test_file(file) and "einops" not in file
    return is_library or callee.kind == "module" or _own_launch(node) is not None


class _Slicer:
    def __init__(self, launch: Launch, gradients_read: set[int], allows_kernels: bool = False) -> None:
        self._allows_kernels = allows_kernels
        self._launch, self._gradients_read = launch, gradients_read
        self.scalars: dict[str, Constant] = {}
        self.tensors: dict[str, Node] = {}  # The launcher's arguments, and what they are built from.
        self._weights: dict[str, str] = {}  # Each one's path.
        self.builds: dict[str, Term] = {}
        self.call = self._call(launch.call, self._argument, is_launcher=True)
        self._arguments = dict(self.tensors)
        # Floats from which the test computed the arguments. A reference must start from the very same ones: made again
        # in float64, they would differ by a rounding that no budget covers.
        self._sources = {
            node.origin()
            for argument in self._arguments.values()
            for node in argument.ancestors()
            if node.kind == "use" and _contents(node).dtype in _FLOAT_TYPES and not _contents(node).is_uniform()
        }
        self._terms: dict[Node, Term] = {}
        self._sites: Counter[object] = Counter()

    def _name(self, wanted: str) -> str:
        wanted = re.sub(r"\W", "_", wanted, flags=re.ASCII).strip("_").removesuffix("_ref")
        wanted = wanted if wanted.isidentifier() else f"arg{wanted}"
        return unused_name([wanted], {*self.scalars, *self.tensors, *_RESERVED, *ELEMENT_TYPES.values()})

    def _constant(self, node: Node, keyword: str = "") -> Constant:
        source, value = node.source, node.head
        is_literal = node.is_default or (type(value) in (int, float) and abs(value) in source.literals)
        is_size = not is_literal and not source.names.isdisjoint({*self._launch.size_names, *_SIZE_WORDS})
        return Constant(value, source.variable, keyword, is_literal, node.is_default, is_size)

    # The launcher's call, in which every tensor and scalar gets a name.

    def _call(self, node: Node, argument: Callable[[Node, str], Term], is_launcher: bool) -> Term:
        (keywords, names), callee = node.head, node.children[0]
        if callee.kind == "object":
            head = Term("symbol", symbols.symbol_of(callee.head, is_launcher))
        elif argument == self._argument:
            head = self._argument(callee, "self")
        else:
            head = self._term(callee)
        terms = [argument(child, name) for child, name in zip(node.children[1:], names, strict=True)]
        return Term("call", keywords, (head, *terms))

    def _argument(self, node: Node, wanted: str) -> Term:
        if node.kind == "use":
            if _contents(node).dtype not in ELEMENT_TYPES:
                raise Inexpressible(f"contracts have no type {_contents(node).dtype}")
            if len(self.tensors) == _MOST_INPUTS:
                raise Inexpressible(f"it has more than {_MOST_INPUTS} tensors; draft from the tests of its parts")
            self.tensors[name := self._name(wanted)] = node
            term = Term("name", name, dtype=_contents(node).dtype)
            # Lengths are often passed on the host, so that the launcher need not wait for them.
            is_on_host = node.is_on_host and not _contents(node).dtype.is_floating_point
            return Term("form", "{}.cpu()", (term,)) if is_on_host else term
        if node.kind == "constant":
            self.scalars[name := self._name(wanted)] = self._constant(node, wanted)
            return Term("name", name, is_default=node.is_default)
        if node.kind == "call":
            return self._call(node, self._argument, is_launcher=True)
        if node.kind == "module":
            made = self._argument(node.children[0], wanted)
            weights = {path: self._argument(x, path) for path, x in zip(node.head, node.children[1:], strict=True)}
            self._weights |= {term.head: path for path, term in weights.items()}
            return _module(node, made, weights)
        if node.kind == "form":
            names = [wanted] if len(node.children) == 1 else [f"{wanted}{i}" for i in range(len(node.children))]
            return Term("form", node.head, tuple(map(self._argument, node.children, names)))
        return Term("symbol", symbols.symbol_of(node.head))

    # Other code, which must come down to those names.

    def _match(self, node: Node, path: str = "", among: Iterable[str] | None = None) -> str | None:
        """The name of the tensor of which `node` is a copy."""
        key = _contents(node).key
        names = [
            name for name in (self.tensors if among is None else among) if _contents(self.tensors[name]).key == key
        ]
        if len(names) < 2 and not (names and _contents(node).is_uniform()):
            return names[0] if names else None
        same = [name for name in names if self.tensors[name].origin() is node.origin()]
        same = same or [name for name in names if path and self._weights.get(name, name).endswith(path)]
        same = same or [name for name in names if path and name.endswith(path.rpartition(".")[2])]
        if not _contents(node).is_uniform():
            return (same or names)[0]
        # Ones that the reference made for itself are not the launcher's weights.
        return same[0] if len(same) == 1 else names[0] if len(names) == 1 and (path or node.kind == "use") else None

    def _is_by_chance(self, node: Node, argument: Node) -> bool:
        """Whether the test computed `node`, and it only came out as the argument, as `x * ones` and `relu(rand)` do."""
        origin, theirs = _made_by(node), _made_by(argument)
        if theirs.kind != "root" or origin.kind != "form":
            return False
        is_compared = any(_made_by(other) is origin for _, other in self._launch.comparisons)
        return is_compared or sum(x.kind == "root" for x in origin.ancestors()) > 1

    def _leaf(self, node: Node, path: str = "") -> Term | None:
        dtype = _contents(node).dtype
        if name := self._match(node, path):
            return None if self._is_by_chance(node, self.tensors[name]) else Term("name", name, dtype=dtype)
        for name, argument in self.tensors.items():  # The launcher may have been given it in a narrower type.
            wide = argument.origin(casts=True)
            is_same = wide.contents and wide.contents.key == _contents(node).key
            if is_same and not _contents(wide).is_uniform() and not self._is_by_chance(node, argument):
                return Term("cast", None, (Term("name", name, dtype=_contents(argument).dtype),), dtype)
        return None

    def _term(self, node: Node, keyword: str = "") -> Term:
        if node.kind == "constant":
            return Term("constant", self._constant(node, keyword), is_default=node.is_default)
        if node not in self._terms:
            if len(self._terms) > _MOST_TERMS:
                raise Inexpressible("the test computes it in too many steps")
            self._terms[node] = (node.contents and self._leaf(node)) or self._expand(node)
        return self._terms[node]

    def _expand(self, node: Node) -> Term:
        dtype = node.contents.dtype if node.contents else None
        if node.kind == "use":
            return self._term(node.children[0])
        if node.kind == "root" or (node in self._sources and not node.launches):
            return self._share(node)
        if node.kind == "object":
            return Term("symbol", symbols.symbol_of(node.head))
        if node.kind == "module":
            return self._other_module(node)
        if node.kind == "call":
            if (launch := _own_launch(node)) and not self._allows_kernels:
                peer = symbols.launcher_of(launch.callee).name
                raise Inexpressible(f"the tests compare it with {peer}, which runs kernels and has no reference either")
            self._note_site(node)
            term = self._call(node, self._term, is_launcher=launch is not None)
            term.launcher = symbols.launcher_of(launch.callee) if launch else None
            return term
        if node.kind == "form" and len(node.children) > 1:
            self._note_site(node)
        saved = dict(self.tensors), dict(self._terms)
        try:
            return Term(node.kind, node.head, tuple(map(self._term, node.children)), dtype)
        except Inexpressible:
            if node.inlined is None:
                raise
            self.tensors, self._terms = saved
            return self._term(node.inlined)

    def _note_site(self, node: Node) -> None:
        """Refuses a loop, which may run as often as some size says. One over the inputs, each alone, is harmless."""
        operands = [child for child in node.children if child.kind != "constant" and child.kind != "object"]
        if node.site and (len(operands) > 1 or not all(map(self._is_direct, operands))):
            self._sites[node.site] += 1
            if self._sites[node.site] > 1:
                raise Loop

    def _is_direct(self, node: Node) -> bool:
        node = node.children[0] if node.kind == "form" and not node.contents and node.children else node
        return bool(node.contents and self._leaf(node))

    def _other_module(self, node: Node) -> Term:
        weights = {}
        for path, use in zip(node.head, node.children[1:], strict=True):
            if leaf := self._leaf(use, path):
                weights[path] = leaf
            elif not _contents(use).is_uniform():
                weights[path] = self._cast_weight(use)
        return _module(node, self._term(node.children[0]), weights)

    def _cast_weight(self, use: Node) -> Term:
        """A module that changes type leaves no step in the trace."""
        for name, argument in self.tensors.items():
            ours, theirs = _contents(argument), _contents(use)
            if ours.shape == theirs.shape and torch.equal(ours.rows.double(), theirs.rows.to(ours.dtype).double()):
                return Term("cast", None, (Term("name", name, dtype=ours.dtype),), theirs.dtype)
        return self._term(use)

    def _share(self, root: Node) -> Term:
        """Makes an input of a tensor from which the test computed some of the launcher's arguments."""
        key = _contents(root).key
        for argument in self._arguments.values():
            for node in argument.ancestors():
                if node.kind == "use" and _contents(node).key == key and _contents(node).dtype in ELEMENT_TYPES:
                    made = node.origin().site
                    self.tensors[name := self._name(node.source.variable or (made and made.target) or "source")] = node
                    return Term("name", name, dtype=_contents(node).dtype)
        raise Inexpressible("the other side of the test's comparison needs a tensor that the launcher is not given")

    def build_arguments(self) -> None:
        """An argument that the test computed from another input cannot be generated on its own."""
        self._allows_kernels, self._sources = True, set()
        while [
            name for name, node in list(self.tensors.items()) if name not in self.builds and self._build(name, node)
        ]:
            pass

    def _build(self, name: str, node: Node) -> bool:
        own = _contents(node)
        if own.is_uniform():
            return False
        earlier = list(self.tensors)[: list(self.tensors).index(name)]
        if twin := self._match(node, among=earlier):
            self.builds[name] = Term("form", "{}.clone()", (Term("name", twin, dtype=own.dtype),))
            return True
        others = {_contents(x).key for x in self.tensors.values() if not _contents(x).is_uniform()} - {own.key}
        if not any(x.contents and x.contents.key in others for x in node.ancestors()):
            return False
        everything, self._terms, self._sites = self.tensors, {}, Counter()
        self.tensors = {other: x for other, x in everything.items() if _contents(x).key != own.key}
        try:
            self.builds[name] = self._term(node)
        finally:
            self.tensors = everything | self.tensors
        return True

    # The reference.

    def _own_side(self, node: Node, found: set[int]) -> Term:
        """What the test did to a result before it compared it."""
        for position, (_, result) in enumerate(self._launch.results):
            if result is node:
                found.add(position)
                return Term("name", RESULT, dtype=_contents(node).dtype)
        if self._launch not in node.launches:
            return self._term(node)
        if node.kind == "use":
            return self._own_side(node.children[0], found)
        if node.kind not in ("form", "call", "cast") or node is self._launch.call:
            raise Inexpressible("the test compares something else than a result")
        if _own_launch(node):
            raise Inexpressible("the test compares only what other kernels make of its result")
        children = tuple(self._own_side(child, found) for child in node.children)
        head = node.head[0] if node.kind == "call" else node.head
        return Term(node.kind, head, children, node.contents.dtype if node.contents else None)

    def _updated(self, ours: Node) -> str | None:
        origin = ours.origin(casts=True)
        if origin.kind == "after" and origin.children[0] is self._launch.call:
            identity = origin.children[1].identity
        else:
            identity = 0 if ours.launches else ours.identity
        return next((name for name, node in self._arguments.items() if node.identity == identity), None)

    def _add_comparison(self, reference: Reference, ours: Node, theirs: Node, has_failed: bool) -> None:
        # A test that passes although they differ is not saying that they should be equal.
        ran = all(launch.kernels.all_ran for launch in ours.launches) and bool(ours.launches)
        if ran and not has_failed and not _contents(ours).agrees_with(_contents(theirs)):
            raise Inexpressible("the test compares it with nothing that it should equal")
        self._sites.clear()
        if name := self._updated(ours):
            if name not in reference.updates:
                reference.updates[name] = self._term(theirs)
            return
        found: set[int] = set()
        own = self._own_side(ours.origin(casts=True), found)
        if len(found) != 1 or (position := found.pop()) in reference.results:
            return
        term, dtype = self._term(theirs), _contents(ours.origin(casts=True)).dtype
        if not term.names() or (not ran and term.kind == "name"):
            raise Inexpressible("the test compares it with fixed values")
        while term.kind == "cast" and term.dtype is not dtype:
            term = term.children[0]
        reference.results[position] = term if term.dtype is dtype else Term("cast", None, (term,), dtype)
        reference.is_differentiable &= dtype is None or not dtype.is_floating_point or self._is_attached(ours, theirs)
        if own.kind != "name":
            reference.adjustments[position] = own

    @staticmethod
    def _is_attached(ours: Node, theirs: Node) -> bool:
        """Whether gradients flow through the reference where they do through the launcher."""
        return not ours.requires_grad or any(node.requires_grad for node in theirs.ancestors())

    def reference(self, has_failed: bool) -> Reference:
        reference, problems = Reference({}, {}, {}), []
        results = [result for _, result in self._launch.results]
        # Those of a result as it is come first.
        for ours, theirs in sorted(
            self._launch.comparisons, key=lambda pair: pair[0].origin(casts=True) not in results
        ):
            saved = dict(self.tensors), dict(self._terms)
            try:
                self._add_comparison(reference, ours, theirs, has_failed)
            except Inexpressible as cause:
                self.tensors, self._terms = saved
                problems.append(cause)
        terms = [*reference.results.values(), *reference.updates.values()]
        if not terms:
            raise problems[0] if problems else Inexpressible(NOT_COMPARED)
        self.build_arguments()
        used = set().union(*(term.names() for term in terms))
        for _ in self.builds:
            used = used.union(*(term.names() for name, term in self.builds.items() if name in used))
        for name, node in self.tensors.items():
            is_free = name not in self.builds and node.identity not in self._launch.written
            # What a kernel was to write is all zeros if it did not run.
            if is_free and name not in used and (node.launches or not _contents(node).is_uniform()):
                raise Inexpressible(f"the other side of the test's comparison does not depend on {name}")
        return reference

    def input(self, name: str, reference: Reference | None) -> Input:
        node, launch = self.tensors[name], self._launch
        origin, contents = node.origin(casts=True), _contents(node)
        is_blank = origin.is_blank or not all(other.kernels.all_ran for other in node.launches)
        is_read = any(x.identity in self._gradients_read for x in node.ancestors())
        has_gradient = bool(launch.differentiated) and node.requires_grad and (is_read or not self._gradients_read)
        return Input(
            contents.dtype,
            contents.shape,
            node.strides,
            node.is_contiguous,
            None if is_blank else contents.values(origin.bound),
            node.spelt_axes(),
            is_weight=name in self._weights,
            is_computed=any(map(_is_library_call, node.ancestors())),
            is_written=node.identity in launch.written or bool(reference and name in reference.updates),
            has_gradient=has_gradient
            or (name not in self._arguments and bool(launch.differentiated) and node.requires_grad),
        )


def _module(node: Node, made: Term, weights: dict[str, Term]) -> Term:
    if node.is_large and not node.has_buffers and len(weights) == len(node.head):
        made = Term("form", LARGE_MODULE, (made,))
    if node.has_buffers:
        made = Term("form", "{}.cuda()", (made,))
    if not node.is_training:
        made = Term("form", "{}.eval()", (made,))
    if not weights:
        return made
    fields = "".join(f"{path!r}: {{}}, " for path in weights)
    return Term("form", f"with_weights({{}}, {{{{{fields}}}}})", (made, *weights.values()))


def _best_slice(seen: Observation, launch: Launch, gradients_read: set[int], has_failed: bool) -> _Slicer:
    try:
        seen.reference = (slicer := _Slicer(launch, gradients_read)).reference(has_failed)
        return slicer
    except Inexpressible as cause:
        seen.no_reference, seen.has_loop = str(cause), isinstance(cause, Loop)
    with contextlib.suppress(Inexpressible):
        seen.peer = (slicer := _Slicer(launch, gradients_read, allows_kernels=True)).reference(has_failed)
        return slicer
    with contextlib.suppress(Inexpressible):
        (slicer := _Slicer(launch, gradients_read)).build_arguments()
        return slicer
    return _Slicer(launch, gradients_read)


def observation_of(launch: Launch, test: str, gradients_read: set[int], has_failed: bool) -> Observation:
    """Call it with torch functions disabled."""
    seen = Observation(symbols.launcher_of(launch.callee), test, fault=launch.kernels.fault)
    try:
        slicer = _best_slice(seen, launch, gradients_read, has_failed)
    except Inexpressible as cause:
        seen.problem = str(cause)
        return seen
    seen.call, seen.scalars, seen.builds = slicer.call, slicer.scalars, slicer.builds
    seen.inputs = {name: slicer.input(name, seen.reference) for name in slicer.tensors if name not in seen.builds}
    for i, (pick, result) in enumerate(launch.results):
        if isinstance(result, Node):
            is_left_out = bool(launch.differentiated) and i not in launch.differentiated and i in launch.edges.values()
            seen.results.append(Result(pick, _contents(result).dtype, _contents(result).shape, is_left_out=is_left_out))
        else:
            seen.results.append(Result(pick, is_none=result is None))
    if function := callables.function_of(launch.callee):
        seen.claims = assertions.claims_of(function, tuple(launch.call.head[1]))
    seen.size_names, seen.kernel_length = launch.size_names, sum(launch.kernels.sources.values())
    seen.has_run = launch.kernels.all_ran
    seen.constexprs, seen.integers = launch.kernels.constexprs, launch.kernels.integers
    return seen
