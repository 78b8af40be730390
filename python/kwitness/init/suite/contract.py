"""A draft from tests, in parts that a trial can mend, and the texts of its files."""

import os
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from kwitness.init.draft import Line
from kwitness.init.suite.records import Launcher, Symbol
from kwitness.init.suite.sizes import Sizes

_REMARK_COLUMN = 56
_WIDTH = 120


@dataclass
class TensorLine:
    name: str
    type: str  # With its shape.
    values: str
    values_as_seen: str = ""
    is_inout: bool = False
    is_overwritten: bool = False
    is_optional: bool = False
    is_contiguous: bool = False
    is_absent: bool = False  # Always None, though the tests sometimes pass it.
    remark: str = ""

    def line(self) -> Line:
        if self.is_absent:
            return Line(f"in {self.name} = None")
        flags = {"contiguous": self.is_contiguous, "optional": self.is_optional, "overwritten": self.is_overwritten}
        words = [self.type, self.values, *(word for word, has in flags.items() if has)]
        return Line(f"{'inout' if self.is_inout else 'in'} {self.name}: {' '.join(filter(None, words))}", self.remark)


@dataclass
class ScalarLine:
    name: str
    choices: list[str]  # The first call's comes first.
    is_dim: bool = False  # Other lines may use it as one, which they cannot do with a fixed argument.

    def line(self) -> Line:
        if self.is_dim and len(self.choices) == 1:
            return Line(f"in {self.name}: int range({self.choices[0]}, {self.choices[0]})")
        if set(self.choices) == {"True", "False"}:
            return Line(f"in {self.name}: bool")
        return Line(f"in {self.name} {'in' if self.choices[1:] else '='} {' '.join(self.choices)}")


@dataclass
class Function:
    """One of those in the Python file beside the contract."""

    source: str
    symbols: list[Symbol]


@dataclass
class Contract:
    launcher: Launcher
    sizes: Sizes
    origin: str  # Which calls it was drafted from.
    is_heavy: bool
    has_run: bool
    arguments: list[TensorLine | ScalarLine] = field(default_factory=list)
    builds: list[Line] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # Its `out` lines, should a mend need them.
    overwrites_outputs: bool = False
    types: list[Line] = field(default_factory=list)
    choices: dict[str, tuple[list[int], str]] = field(default_factory=dict)  # For dims, and why.
    rules: list[Line] = field(default_factory=list)
    gradients: list[str] = field(default_factory=list)
    upstream: list[str] = field(default_factory=list)
    shapes: list[tuple[int, str]] = field(default_factory=list)  # For `try` lines: each call's number and words.
    most_tries: int = 0
    call: str = ""
    adapter: Function | None = None
    reference: Function | None = None
    no_reference: str = ""  # Why.
    notes: list[str] = field(default_factory=list)  # What the draft allows or leaves out, and the user should know.

    @property
    def tensors(self) -> list[TensorLine]:
        return [line for line in self.arguments if isinstance(line, TensorLine)]

    def keep_sizes(self, why: str) -> bool:
        """Allows only one call's sizes. Returns whether that is a change."""
        calls = [call for call in range(self.sizes.call_count) if self._allows(call)]
        first = {
            dim: [next(n for n in (*(column[call] for call in calls), *column) if n is not None)]
            for dim, column in self.sizes.dims.items()
        }
        has_changed = any(self.choices.get(dim, ([], ""))[0] != sizes for dim, sizes in first.items())
        self.choices = {dim: (sizes, why) for dim, sizes in first.items()}
        return self.keep_options() or has_changed

    def keep_options(self) -> bool:
        """Allows only the first call's types, scalars and optional tensors. Returns whether that is a change."""
        has_changed = False
        for choices in self.types:
            first = " ".join(choices.text.split()[:3])
            has_changed, choices.text = has_changed or first != choices.text, first
        for line in self.arguments:
            if isinstance(line, ScalarLine):
                has_changed |= len(line.choices) > 1
                del line.choices[1:]
            elif line.is_optional:
                has_changed, line.is_optional = True, False
                line.is_absent = self.sizes.column(line.name)[0] is None
        absent = {line.name for line in self.tensors if line.is_absent}
        self.gradients = [name for name in self.gradients if name not in absent]
        return has_changed

    def tries(self) -> list[str]:
        """The smallest of the tests' shapes that the contract still allows, the largest, and one between."""
        allowed = list(dict.fromkeys(words for call, words in self.shapes if self._allows(call)))
        picks = [0, len(allowed) - 1, len(allowed) // 2][: self.most_tries]
        return [allowed[i] for i in sorted(set(picks))] if allowed else []

    def _allows(self, call: int) -> bool:
        sizes = self.sizes
        factors = [line for line in self.arguments if isinstance(line, ScalarLine) and line.name in sizes.used_factors]
        return all(str(sizes.integers[line.name][call]) in line.choices for line in factors) and all(
            sizes.dims[dim][call] in (None, *choices) for dim, (choices, _) in self.choices.items()
        )

    def lines(self, stem: str) -> list[Line]:
        outputs = [Line(f"{text} overwritten") for text in self.outputs if self.overwrites_outputs]
        lines = [*(argument.line() for argument in self.arguments), *outputs, *self.builds, *self.types]
        lines += [Line(f"{dim} in {' '.join(map(str, sizes))}", why) for dim, (sizes, why) in self.choices.items()]
        lines += [*self.rules, *(Line(f"try {words}") for words in self.tries())]
        if self.gradients:
            lines.append(Line(f"grad {' '.join(self.gradients)}"))
            lines += [Line(f"upstream {' '.join(self.upstream)}")] if self.upstream else []
        lines += [Line(f"ref {stem}.py:reference")] if self.reference else []
        return [*lines, Line(f"call {self.call}")]

    def text(self, folder: Path, stem: str, remarks: list[str]) -> str:
        launcher = self.launcher
        place = launcher.module if launcher.is_installed else os.path.relpath(launcher.file, folder)
        lines = self.lines(stem)
        width = min(max((len(line.text) for line in lines if line.guess), default=0), _REMARK_COLUMN)
        texts = [f"  {line.text:{width}}  # {line.guess}" if line.guess else f"  {line.text}" for line in lines]
        header = [title(launcher), *(line for remark in [self.origin, *remarks] for line in _comment(remark))]
        entry = f"{stem}.py:launch" if self.adapter else f"{place}:{launcher.name}"
        return "\n".join([*header, f"kwitness: {entry}", *texts, ""])

    def python(self, folder: Path) -> str | None:
        functions = list(filter(None, (self.adapter, self.reference)))
        if not functions:
            return None
        symbols = [symbol for function in functions for symbol in function.symbols]
        imports = {"import torch", *(line for symbol in symbols for line in symbol.imports)}
        roots = dict.fromkeys(os.path.relpath(root, folder) for symbol in symbols for root in symbol.roots)
        parts = [f'"""For the contract of {self.launcher.name}, drafted from its tests."""']
        if roots:
            paths = [f"sys.path.insert(0, str((Path(__file__).parent / {root!r}).resolve()))" for root in roots]
            parts += ["import sys\nfrom pathlib import Path", "\n".join(paths)]
        parts.append("\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))))
        copies = dict.fromkeys(text for symbol in symbols for text in symbol.copies)
        return "\n\n\n".join(["\n\n".join(parts), *copies, *(function.source for function in functions)]) + "\n"


def title(launcher: Launcher) -> str:
    """A draft's first line, by which a later run knows it."""
    return f"# A draft for {launcher.module}:{launcher.name}"


def _comment(remark: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in remark)
    return textwrap.wrap(printable, _WIDTH, initial_indent="# ", subsequent_indent="#   ", break_on_hyphens=False)
