"""Fits Python's values to a C++ function's parameters, and refuses those that pybind11 refuses.

A type is as Converter::Type in include/kwitness/python.h spells it: a name, or a list such as ["optional", "Tensor"].
"""

import operator
import re
from collections.abc import Callable
from typing import Any

import torch

Type = str | list[Any]
# The flag allows conversions, such as from an int to a bool. pybind11 first tries all overloads without them.
Fitter = Callable[[Any, bool], Any]

_CLASSES: dict[str, Any] = {
    "object": object,
    "Tensor": torch.Tensor,
    "Scalar": int | float,
    "ScalarType": torch.dtype,
    "MemoryFormat": torch.memory_format,
    "Layout": torch.layout,
    "Device": torch.device,
}
_IN_SCHEMAS = {"int64": "int", "float64": "float"}


class Mismatch(Exception):
    pass


def _require(holds: object) -> None:
    if not holds:
        raise Mismatch


def _number(convert: Callable[[Any], Any], value: Any) -> Any:
    try:
        return convert(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        raise Mismatch from None


def _integer(low: int, high: int) -> Fitter:
    def fit(value: Any, converts: bool) -> int:
        if type(value) is not int:
            _require(not isinstance(value, float))
            value = _number(int if converts and hasattr(value, "__int__") else operator.index, value)
        _require(low <= value < high)
        return value

    return fit


def _real(value: Any, converts: bool) -> float:
    _require(isinstance(value, float) or (converts and hasattr(value, "__float__")))
    return _number(float, value)


def _truth(value: Any, converts: bool) -> bool:
    _require(isinstance(value, bool) or (converts and hasattr(value, "__bool__")))
    return _number(bool, value)


def _text(value: Any, converts: bool) -> str:
    _require(isinstance(value, str | bytes))
    return value if isinstance(value, str) else value.decode(errors="replace")


def _items(value: Any, count: int | None) -> list[Any]:
    _require(hasattr(value, "__iter__") and not isinstance(value, str | bytes | dict))
    items = _number(list, value)
    _require(count in (None, len(items)))
    return items


def _instance(kind: Any) -> Fitter:
    def fit(value: Any, converts: bool) -> Any:
        _require(isinstance(value, kind))
        return value

    return fit


def fitter(spelled: Type) -> Fitter:
    if isinstance(spelled, str):
        if integer := re.fullmatch(r"(u?)int(\d+)", spelled):
            bits = int(integer[2])
            return _integer(0, 1 << bits) if integer[1] else _integer(-(1 << bits - 1), 1 << bits - 1)
        if spelled in _CLASSES:
            return _instance(_CLASSES[spelled])
        return _truth if spelled == "bool" else _text if spelled == "str" else _real
    kind, *parts = spelled
    if kind == "tuple":
        each = [*map(fitter, parts)]
        return lambda value, converts: [f(x, converts) for f, x in zip(each, _items(value, len(each)), strict=True)]
    fit = fitter(parts[0])
    if kind == "optional":
        return lambda value, converts: None if value is None else fit(value, converts)
    count = parts[1] if len(parts) > 1 else None
    return lambda value, converts: [fit(item, converts) for item in _items(value, count)]


def in_schema(spelled: Type) -> str:
    """As an operator's schema spells it. Raises Mismatch for one that an operator cannot have, such as a C++ int."""
    if isinstance(spelled, str):
        _require(spelled in _IN_SCHEMAS or not spelled[-1].isdigit())
        return _IN_SCHEMAS.get(spelled, spelled)
    kind, *parts = spelled
    if kind == "tuple":
        return f"({', '.join(map(in_schema, parts))})"
    return in_schema(parts[0]) + ("?" if kind == "optional" else f"[{''.join(map(str, parts[1:]))}]")
