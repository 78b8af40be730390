"""A trace: how a test came by each value."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from kwitness.init.suite.contents import Contents
from kwitness.init.suite.kernels import Launches
from kwitness.init.suite.rewriting import Site, Source


@dataclass(eq=False)
class Node:
    """Its kinds are those of a Term, but for `name` and `symbol`, and these:

    root    a tensor whose making was random, or was not seen
    use     its child as an operand, or a copy of it. It has the layout of that moment
    object  any other value, which is its `head`
    module  the first child, with the others as its tensors, whose paths are in `head`

    The `head` of a call has the keywords, and then the parameters' names.
    """

    kind: Literal["root", "use", "object", "module", "constant", "cast", "form", "call", "after"]
    head: Any = None
    children: tuple["Node", ...] = ()
    contents: Contents | None = None  # If it is a tensor.
    site: Site | None = None
    source: Source = Source()
    launches: frozenset["Launch"] = frozenset()  # Those that it depends on.
    # What a helper of the test's did, in case the helper itself cannot be named.
    inlined: "Node | None" = None
    takes_only_shapes: bool = False  # As `zeros_like` does.
    is_default: bool = False

    axes: tuple[str, ...] = ()  # How the test spelt its shape.

    # Of a use.
    is_on_host: bool = False
    identity: int = 0
    strides: tuple[int, ...] = ()
    is_contiguous: bool = True
    requires_grad: bool = False
    # Of a root.
    is_blank: bool = False
    bound: int | None = None
    # Of a module.
    is_training: bool = True
    has_buffers: bool = False
    is_large: bool = False

    def __post_init__(self) -> None:
        if not self.takes_only_shapes:
            self.launches = self.launches.union(*(child.launches for child in self.children))

    def origin(self, casts: bool = False) -> "Node":
        node = self
        while node.kind == "use" or (casts and node.kind == "cast"):
            node = node.children[0]
        return node

    def spelt_axes(self) -> tuple[str, ...]:
        """Those of the nearest tensor of this shape that it was made from."""
        shape = self.contents and self.contents.shape
        return next((x.axes for x in self.ancestors() if x.axes and x.contents and x.contents.shape == shape), ())

    def ancestors(self, seen: set["Node"] | None = None) -> Iterator["Node"]:
        """Itself too."""
        seen, todo = set() if seen is None else seen, [self]
        while todo:
            if (node := todo.pop()) not in seen:
                seen.add(node)
                yield node
                todo += () if node.takes_only_shapes else reversed(node.children)


@dataclass(eq=False)
class Launch:
    """A call that the test made, and under which kernels were launched."""

    callee: Any
    kernels: Launches
    size_names: dict[str, int]
    call: Node = field(init=False)
    results: list[tuple[str, Any]] = field(default_factory=list)  # A pick, and a Node if it is a tensor.
    written: set[int] = field(default_factory=set)  # The identities of arguments.
    edges: dict[Any, int] = field(default_factory=dict)  # Each result's place in autograd's graph, and its position.
    differentiated: set[int] = field(default_factory=set)  # The results that a backward pass reached.
    comparisons: list[tuple[Node, Node]] = field(default_factory=list)  # Its own side, and the other.
