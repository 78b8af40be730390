"""Finds where the lines of `load_inline`'s strings stand in the user's files, and says so with #line.

The strings may have been joined, formatted, dedented or read from a file, so lines are matched by their text.
"""

import collections
import linecache
import re
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kwitness import frames
from kwitness.extensions import cache
from kwitness.extensions.recipe import quoted

_SOURCE_SUFFIXES = (".cu", ".cuh", ".cpp", ".cc", ".h", ".hpp", ".py")
_LOOK_AHEAD = 200
_MOST_PLACES = 100
_MOST_NEIGHBOURS = 200
_LARGEST_NEIGHBOUR = 1 << 20
_STRING_MARKS = re.compile(r"""^.*?(?:\"\"\"|''')(?=.*[;{#])|(?:\"\"\"|''').*$""")


class _Match(NamedTuple):
    weight: int  # How many characters are in lines that match.
    file: str
    numbers: list[int | None]  # For each line of the text.


def _essence(line: str) -> str:
    """What a line has in common with its spelling in a string literal, or an f-string."""
    return re.sub(r"[\s\\]", "", _STRING_MARKS.sub("", line)).replace("{{", "{").replace("}}", "}")


def _match(lines: Sequence[str], file: str) -> _Match:
    """Follows the file for as long as it agrees, and else jumps to where the most of what comes next does."""
    theirs = [*map(_essence, linecache.getlines(file))]
    places = collections.defaultdict(list)
    for place, line in enumerate(theirs):
        places[line].append(place)

    def agreement(start: int, place: int) -> int:
        pairs = zip(lines[start : start + _LOOK_AHEAD], theirs[place : place + _LOOK_AHEAD], strict=False)
        return sum(len(ours) for ours, other in pairs if ours == other)

    numbers: list[int | None] = []
    weight, at = 0, None
    for start, line in enumerate(lines):
        if at is None or theirs[at : at + 1] != [line]:
            # A brace or a blank line could be anywhere. A line with a field in it is nowhere, and stays in step.
            near = range(at, at + 3) if at is not None else ()
            found = [place for place in places[line] if len(line) > 3 or place in near][:_MOST_PLACES]
            at = max(found, key=lambda place: (agreement(start, place), place in near), default=at)
        weight += len(line) if at is not None and theirs[at : at + 1] == [line] else 0
        at = None if at is None else min(at + 1, len(theirs))
        numbers.append(at)
    return _Match(weight, file, numbers)


def _callers() -> list[str]:
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
    return list(dict.fromkeys(filter(frames.is_users, files)))


def _neighbours(caller: str, longest: str) -> Iterator[str]:
    """The files near the caller that hold the text's longest line."""
    folder = Path(caller).parent
    for pattern in ("*", "*/*"):
        files = sorted(file for file in folder.glob(pattern) if file.suffix in _SOURCE_SUFFIXES)
        for file in files[:_MOST_NEIGHBOURS]:
            if file.is_file() and file.stat().st_size <= _LARGEST_NEIGHBOUR and longest.encode() in file.read_bytes():
                yield str(file)


def _best_match(text: str) -> _Match | None:
    lines = [*map(_essence, text.split("\n"))]
    enough = sum(map(len, lines)) / 2
    callers = _callers()
    best = max((_match(lines, file) for file in callers), key=lambda match: match.weight, default=None)
    if best is not None and best.weight < enough:
        files = _neighbours(callers[0], max(map(str.strip, text.split("\n")), key=len))
        best = max((best, *(_match(lines, file) for file in files)), key=lambda match: match.weight)
    # Even a loose match is a better place than a file in the cache.
    return best if best is not None and best.weight > enough / 2 else None


def placed(text: str, name: str) -> str:
    """The text with its lines' places. If no file has them, a copy called `name` is kept in the cache."""
    text = text.replace("\r\n", "\n")
    if not text.strip():
        return text
    if (match := _best_match(text)) is None:
        return f"#line 1 {quoted(str(cache.keep_text(name, text)))}\n{text}"

    file = quoted(str(Path(match.file).absolute()))
    last = next(number for number in match.numbers if number is not None)
    result: list[str] = []
    expected = None
    in_comment = False
    for line, number in zip(text.split("\n"), match.numbers, strict=True):
        last = number or last
        if last != expected and not in_comment and not (result and result[-1].rstrip().endswith("\\")):
            result.append(f"#line {last} {file}")
            expected = last
        result.append(line)
        expected = None if expected is None else expected + 1
        for mark in re.findall(r'//.*?(?=\*/|$)|/\*|\*/|"(?:\\.|[^"\\])*"', line):
            in_comment = mark == "/*" or (in_comment and mark != "*/")
    return "\n".join(result)
