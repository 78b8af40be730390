"""A contract in the making, and its text."""

import ast
import inspect
import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import torch

# The contract's names for torch's element types.
ELEMENT_TYPES = {
    **{torch.float64: "f64", torch.float32: "f32", torch.float16: "f16", torch.bfloat16: "bf16"},
    **{torch.float8_e4m3fn: "f8e4m3", torch.float8_e5m2: "f8e5m2", torch.bool: "bool"},
    **{torch.int64: "i64", torch.int32: "i32", torch.int16: "i16", torch.int8: "i8", torch.uint8: "u8"},
    **{torch.uint16: "u16", torch.uint32: "u32", torch.uint64: "u64"},
}
_REMARK_COLUMN = 60


@dataclass
class Line:
    text: str
    guess: str = ""


@dataclass
class Argument:
    """One of the launcher's parameters: declared by a line, or else written into the call as `source`."""

    parameter: inspect.Parameter
    line: Line | None = None
    source: str = ""
    guess: str = ""  # About `source`.


@dataclass
class Draft:
    arguments: list[Argument] = field(default_factory=list)  # Without those left at their defaults.
    rules: list[Line] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def unused_name(wanted: Iterable[str], taken: Collection[str]) -> str:
    names = list(wanted)
    return next(name for name in [*names, *(f"{names[0]}{n}" for n in range(2, len(taken) + 3))] if name not in taken)


def fixed(parameter: inspect.Parameter, value: object, guess: str) -> Argument:
    """An argument that always has this value."""
    plain_text = type(value) is str and re.fullmatch(r"[\w .,+-]*", value, re.ASCII)
    number = type(value) is float or (type(value) is int and abs(value) < 2**63)
    if plain_text or number or value is None or type(value) is bool:
        text = f'"{value}"' if plain_text else repr(value)
        return Argument(parameter, Line(f"in {parameter.name} = {text}", guess))
    if isinstance(value, torch.dtype):
        return Argument(parameter, source=str(value), guess=f"{parameter.name} is always {value}")
    if type(value) in (tuple, list, str) and len(text := ascii(value)) <= 80 and "#" not in text:
        try:
            ast.literal_eval(text)
            return Argument(parameter, source=text, guess=f"{parameter.name} never varies")
        except (ValueError, SyntaxError):
            pass
    cause = f"a contract cannot describe {parameter.name}, so name a function of your own that supplies it"
    return Argument(parameter, source="None", guess=cause)


def ranged(parameter: inspect.Parameter, values: Collection[float], guess: str) -> Argument:
    kind = "float" if any(isinstance(value, float) for value in values) else "int"
    finite = [value for value in values if math.isfinite(value)] or [0]
    return Argument(parameter, Line(f"in {parameter.name}: {kind} range({min(finite)}, {max(finite)})", guess))


def _call_line(draft: Draft, entry: str, parameters: list[inspect.Parameter], keywords: bool) -> list[Line]:
    """The `call` line, or no line if the declared inputs are the launcher's first parameters."""
    words, by_keyword = [], False
    for position, argument in enumerate(draft.arguments):
        parameter = argument.parameter
        by_keyword |= parameter.kind is parameter.KEYWORD_ONLY or parameters[position] is not parameter
        value = argument.source or parameter.name
        words.append(f"{parameter.name}={value}" if by_keyword and keywords else value)
    if not by_keyword and all(argument.line for argument in draft.arguments):
        return []
    guess = "; ".join(argument.guess for argument in draft.arguments if argument.guess)
    return [Line(f"call {entry}({', '.join(words)})", guess)]


def render(draft: Draft, entry: str, parameters: list[inspect.Parameter], keywords: bool, reference: Line) -> str:
    lines = [argument.line for argument in draft.arguments if argument.line]
    lines += [*draft.rules, reference, *_call_line(draft, entry, parameters, keywords)]
    width = min(max((len(line.text) for line in lines if line.guess), default=0), _REMARK_COLUMN)
    texts = [f"{line.text:{width}}  # guess: {line.guess}" if line.guess else line.text for line in lines]
    return "".join(f"  {text}\n" for text in [*texts, *(f"# {note}" for note in draft.notes)])
