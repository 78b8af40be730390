"""Makes every one-token mutant of a kernel file. Contracts, comments and references are left alone."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# The corpus puts spaces round a binary operator, which tells it from a template's brackets or a pointer's star.
OPERATORS = {
    **{"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="},
    **{"+": "-", "-": "+", "*": "+", "/": "*", "//": "%", "%": "*", "+=": "=", "*=": "="},
    **{"&": "|", "&&": "||", "||": "&&"},
}
WORDS = {
    **{"tl.maximum": "tl.minimum", "tl.minimum": "tl.maximum", "tl.max": "tl.sum", "tl.sum": "tl.max"},
    **{"tl.float32": "tl.float16", "fmaxf": "fminf", "min": "max", "max": "min"},
    **{"threadIdx.x": "blockIdx.x", "blockDim.x": "gridDim.x", "threadIdx.y": "threadIdx.x"},
    **{'-float("inf")': "0.0", "-INFINITY": "0.0f"},
}
BARRIER = re.compile(r"__(syncthreads|syncwarp|threadfence)\(\)")
NUMBER = re.compile(r"(?<![\w.])\d+(\.\d+)?(?=f?\b(?![.\-]))")
# The corpus calls its strides sm, sxn and so on.
STRIDE = re.compile(r"(?<=\* )s[a-z]{1,2}\b")

Edit = tuple[int, int, str]


@dataclass(frozen=True)
class Mutant:
    file: str
    line_number: int
    line: str  # After the change.
    change: str
    source: str

    def file_name(self) -> str:
        path = Path(self.file)
        return f"{path.stem}_{hashlib.sha256(self.source.encode()).hexdigest()[:8]}{path.suffix}"


def _dropped_masks(line: str) -> Iterator[Edit]:
    """A mask is the last argument, or has only `other` after it."""
    for found in re.finditer(r", mask=", line):
        depth = 0
        for end in range(found.end(), len(line)):
            depth += (line[end] in "([") - (line[end] in ")]")
            if depth < 0:
                yield found.start(), end, ""
                break


def _edits(line: str, strides: list[str]) -> Iterator[Edit]:
    for table, pattern in ((OPERATORS, r"(?<= ){}(?= )"), (WORDS, r"(?<![\w.]){}(?!\w)")):
        for old, new in table.items():
            yield from ((*found.span(), new) for found in re.finditer(pattern.format(re.escape(old)), line))
    yield from ((*found.span(), "") for found in BARRIER.finditer(line))
    yield from ((*found.span(), str((float if found[1] else int)(found[0]) + 1)) for found in NUMBER.finditer(line))
    yield from _dropped_masks(line)
    for found in STRIDE.finditer(line):
        if len(strides) > 1:
            yield *found.span(), strides[strides.index(found[0]) - 1]


def mutants_of(file: str, source: str) -> list[Mutant]:
    lines = source.splitlines(keepends=True)
    strides = sorted(set(STRIDE.findall(source)))
    comment = "#" if file.endswith(".py") else "//"
    mutants = []
    in_reference = False
    for index, line in enumerate(lines):
        if line[0].strip():
            in_reference = line.startswith("def reference")
        if in_reference or line.startswith("#"):
            continue
        for start, end, new in _edits(line.partition(comment)[0], strides):
            changed = line[:start] + new + line[end:]
            text = "".join([*lines[:index], changed, *lines[index + 1 :]])
            mutants.append(Mutant(file, index + 1, changed.strip(), f"{line[start:end]} to {new or 'nothing'}", text))
    return mutants
