"""What is kept of a test once it has run. It is plain data, which crosses from the test's process."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import torch


class Inexpressible(Exception):
    """Why some code of a test cannot be written down in a draft."""


class Loop(Inexpressible):
    def __str__(self) -> str:
        return "the test computes it in a loop of its own, and not in a function"


class Mismatch(Exception):
    """Some calls differ in more than one contract can say."""


@dataclass(frozen=True)
class Launcher:
    module: str
    name: str  # As in "RMSNorm.apply".
    file: str
    is_installed: bool  # Its module can be imported without pytest's help.


@dataclass(frozen=True)
class Symbol:
    """A function, class or constant, and what a new file needs in order to name it."""

    text: str
    imports: tuple[str, ...] = ()
    copies: tuple[str, ...] = ()  # The source of what the tests define, in the order that Python needs.
    roots: tuple[str, ...] = ()  # Folders that only pytest had put on the path.


@dataclass(frozen=True)
class Constant:
    value: Any
    variable: str = ""  # The test's name for it.
    keyword: str = ""  # The callee's.
    is_literal: bool = False  # Spelt out in the test, or a default.
    is_default: bool = False
    is_size: bool = False  # Computed from what the test also makes shapes of.


@dataclass(eq=False)
class Term:
    """An expression of the test's. Its `head` depends on its kind:

    name      an input, a scalar argument or a built name
    constant  a Constant
    symbol    a Symbol
    cast      nothing: `dtype` is the new type of its one child
    form      a format string with a field for each child, such as "({} + {})"
    call      a keyword for each argument, or "". The children are the callee and the arguments
    after     nothing: it is the second child once the first, a call, has changed it
    """

    kind: Literal["name", "constant", "symbol", "cast", "form", "call", "after"]
    head: Any = None
    children: tuple["Term", ...] = ()
    dtype: torch.dtype | None = None
    is_default: bool = False  # An argument that the test did not pass.
    launcher: Launcher | None = None  # Of a call under which kernels run.

    def walk(self, seen: set["Term"] | None = None) -> Iterator["Term"]:
        seen = set() if seen is None else seen
        if self not in seen:
            seen.add(self)
            yield self
            for child in self.children:
                yield from child.walk(seen)

    def names(self) -> set[str]:
        return {term.head for term in self.walk() if term.kind == "name"}


@dataclass
class Values:
    """What a tensor held, or its first rows if it was large."""

    low: float
    high: float
    # Such as "sorted", "offsets" or "probabilities": contents.py finds them, and values.py uses them.
    traits: frozenset[str] = frozenset()
    negative: int | None = None  # An integer tensor's only negative value. `low` leaves it out.
    bound: int | None = None  # What `torch.randint` was told to stay below.
    longest: int | None = None  # The largest step between offsets.


@dataclass
class Input:
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_contiguous: bool
    values: Values | None  # None if it came from `torch.empty`, or from a kernel that did not run.
    axes: tuple[str, ...] = ()  # How the test spelt its shape, as in ("B", "T + 1").
    is_weight: bool = False  # A module's.
    is_computed: bool = False  # By library code, whose rule for its shape we cannot see.
    is_written: bool = False
    has_gradient: bool = False


@dataclass
class Reference:
    results: dict[int, Term]  # By position among the launcher's results.
    updates: dict[str, Term]  # The new values of inputs.
    # What the test did to a result before it compared it. It is a term over the name RESULT.
    adjustments: dict[int, Term]
    is_differentiable: bool = True


RESULT = "<result>"
NOT_COMPARED = "the tests compare its results with nothing"
# Forms that need a helper in the draft's Python file.
ASSIGNED = "assigned({}, {}, {})"
LARGE_MODULE = "({})"  # A constructor's call that is too costly to repeat for each case.


@dataclass(frozen=True)
class Result:
    pick: str  # A format string that takes it out of what the launcher returns.
    dtype: torch.dtype | None = None  # None if it is no tensor.
    shape: tuple[int, ...] = ()
    is_none: bool = False
    is_left_out: bool = False  # Of the test's backward pass, which reached another result.


@dataclass(eq=False)
class Observation:
    """One call of a launcher."""

    launcher: Launcher
    test: str
    call: Term | None = None
    problem: str = ""  # Why there is no `call`.
    inputs: dict[str, Input] = field(default_factory=dict)
    scalars: dict[str, Constant] = field(default_factory=dict)
    builds: dict[str, Term] = field(default_factory=dict)  # Arguments that the test computes from the inputs.
    results: list[Result] = field(default_factory=list)
    reference: Reference | None = None
    peer: Reference | None = None  # What it is compared with, if that calls another launcher.
    no_reference: str = ""  # Why there is none.
    has_loop: bool = False  # That is why.
    claims: tuple[str, ...] = ()  # What the launcher asserts, over its parameters' names.
    size_names: dict[str, int] = field(default_factory=dict)  # What the test makes shapes of, as it spells it.
    # Its kernels' integer arguments, by their names.
    constexprs: dict[str, int] = field(default_factory=dict)
    integers: dict[str, int] = field(default_factory=dict)
    kernel_length: int = 0  # Of their source, as a measure of how long they take to compile.
    has_run: bool = True  # None of its kernels was left out.
    is_scaled: bool = False  # The test ran with smaller sizes than its own.
    fault: str = ""  # What the stand-in found in this very call.

    @property
    def function(self) -> str:
        return self.test.partition("[")[0]
