"""Symbolic ints and floats. A comparison takes one of its outcomes at once, so it gives a plain bool."""

import functools
import math
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any

from kwitness import frames
from kwitness.prove import paths

_WIDEST = 64


class _Symbolic:
    def __format__(self, spec: str = "") -> str:
        # Harmless in the message of an exception. Anywhere else the launcher might look at the text.
        if paths.running:
            paths.running.text_at = paths.running.text_at or frames.caller()
        return "?"

    __repr__ = __str__ = __format__

    def __deepcopy__(self, memo: Any) -> Any:
        return self


class SymbolicInt(_Symbolic):
    # What `isinstance` asks for, once the true type has not matched.
    __class__ = property(lambda self: int)

    shifted: "tuple[SymbolicInt, int] | None" = None  # It is the first, shifted right by the second.
    smeared: "tuple[SymbolicInt, int] | None" = None  # It is the first, with each one spread over so many bits.
    most: int | None = None

    def __init__(self, text: str, path: paths.Path | None) -> None:
        """It has no path if it means the same on all, as the number of SMs does."""
        self.text, self.path = text, path

    def __bool__(self) -> bool:
        return not decide(equal(self, 0))

    def __index__(self) -> int:
        return paths.current().value_of(text_of(self), "needed as a plain int")

    __int__ = __index__

    def __float__(self) -> float:
        return float(self.__index__())

    def __hash__(self) -> int:
        if sys._getframe(1).f_globals.get("__package__") == "einops":
            raise TypeError("unhashable")  # As for torch's own symbols. It then does without its cache.
        return hash(paths.current().value_of(text_of(self), "used as a key"))

    def __getattr__(self, name: str) -> Any:
        if not hasattr(int, name):
            raise AttributeError(f"'int' object has no attribute '{name}'")
        return getattr(self.__index__(), name)

    def __neg__(self) -> Any:
        return _apply("-", 0, self)

    def __invert__(self) -> Any:
        return _apply("-", -1, self)

    def __abs__(self) -> Any:
        return greater_of(self, -self)

    def __pos__(self) -> Any:
        return self

    __ceil__ = __floor__ = __trunc__ = __pos__

    def __round__(self, digits: int | None = None) -> Any:
        return self if digits is None or digits >= 0 else round(self.__index__(), digits)

    def bit_length(self) -> int:
        if decide(less(self, 0)):
            return int((-self).bit_length())
        starts = [0, *(1 << bits for bits in range(_WIDEST))]
        cases = [all_of([at_most(low, self), less(self, end)]) for low, end in zip(starts, starts[1:], strict=False)]
        length = paths.current().which([*map(str, cases), str(at_most(starts[-1], self))])
        return length if length < _WIDEST else paths.give_up("a size has more than 63 bits")


class SymbolicFloat(_Symbolic):
    """Any float. Only the two ways in which launchers round sizes through floats are followed."""

    __class__ = property(lambda self: float)

    def __init__(self, ratio: tuple[Any, Any] | None = None, log2_of: Any = None) -> None:
        self._ratio, self._log2_of = ratio, log2_of

    def __bool__(self) -> bool:
        return any_bool()

    def __float__(self) -> float:
        paths.give_up("the value of a float is needed, and is not followed")

    def __hash__(self) -> int:
        return hash(self.__float__())

    def __neg__(self) -> "SymbolicFloat":
        return SymbolicFloat()

    __abs__ = __pos__ = __neg__

    def _rounded(self, up: bool) -> Any:
        # Below 2^48, a float's own rounding cannot carry either of these past a whole number.
        if self._ratio and decide(all_of([at_most(0, self._ratio[0]), less(0, self._ratio[1])])):
            top, bottom = self._ratio
            if decide(less(top, 1 << 48)):
                return (top + bottom - 1) // bottom if up else top // bottom
        if self._log2_of is not None and decide(all_of([less(0, self._log2_of), less(self._log2_of, 1 << 48)])):
            return (self._log2_of - 1).bit_length() if up else self._log2_of.bit_length() - 1
        return any_int()

    def __ceil__(self) -> Any:
        return self._rounded(up=True)

    def __floor__(self) -> Any:
        return self._rounded(up=False)

    __trunc__ = __floor__  # What is followed is never negative.

    def __round__(self, digits: int | None = None) -> Any:
        return any_int() if digits is None else SymbolicFloat()


Int = Any  # An int or a SymbolicInt.


def is_symbolic(value: Any) -> bool:
    return type(value) in (SymbolicInt, SymbolicFloat)


def text_of(value: Int) -> str:
    if type(value) is not SymbolicInt:
        return str(operator.index(value))
    if value.path not in (None, paths.running):
        paths.give_up(paths.KEEPS_STATE)
    return value.text


def any_int(prefix: str = "value", low: int = -(1 << 63), high: int = (1 << 64) - 1) -> Int:
    path = paths.current()
    return SymbolicInt(f"symbol {path.new_name(prefix)} {low} {high}", path)


def any_bool() -> bool:
    return paths.current().fork("data", 2) == 1


def _apply(name: str, a: Int, b: Int) -> Int:
    if type(a) is not SymbolicInt and type(b) is SymbolicInt and name in "+*":
        a, b = b, a
    if type(b) is not SymbolicInt and b == (0 if name in ("+", "-") else 1 if name in ("*", "//") else None):
        return a
    has_path = any(type(x) is SymbolicInt and x.path for x in (a, b))
    return SymbolicInt(f"{name} {text_of(a)} {text_of(b)}", paths.running if has_path else None)


# A formula is text, or a bool if it is plain without the engine.
Formula = str | bool


def _compare(name: str, plain: Callable[[int, int], bool]) -> Callable[[Int, Int], Formula]:
    def formula(a: Int, b: Int) -> Formula:
        if type(a) is not SymbolicInt and type(b) is not SymbolicInt:
            return plain(a, b)
        return plain(0, 0) if text_of(a) == text_of(b) else f"{name} {text_of(a)} {text_of(b)}"

    return formula


equal, less, at_most = _compare("==", operator.eq), _compare("<", operator.lt), _compare("<=", operator.le)


def _join(name: str, decisive: bool, formulas: Iterable[Formula]) -> Formula:
    parts = [formula for formula in formulas if formula is not (not decisive)]
    if any(part is decisive for part in parts):
        return decisive
    return functools.reduce(lambda a, b: f"{name} {a} {b}", parts) if parts else not decisive


all_of, any_of = functools.partial(_join, "and", False), functools.partial(_join, "or", True)


def decide(formula: Formula) -> bool:
    return formula if isinstance(formula, bool) else paths.current().decide(formula)


def surely(formula: Formula) -> bool:
    """Whether the path so far implies it. This takes no decision."""
    return formula if isinstance(formula, bool) else paths.current().implies(formula)


def assume(formula: Formula) -> None:
    if isinstance(formula, str):
        paths.current().facts.append(formula)


def lesser_of(a: Int, b: Int) -> Int:
    return a if surely(at_most(a, b)) else b if surely(at_most(b, a)) else _apply("min", a, b)


def greater_of(a: Int, b: Int) -> Int:
    return a if surely(at_most(b, a)) else b if surely(at_most(a, b)) else _apply("max", a, b)


def _divide(name: str, a: Int, b: Int) -> Any:
    if decide(equal(b, 0)):
        raise ZeroDivisionError("division by zero")
    return SymbolicFloat(ratio=(a, b)) if name == "/" else _apply(name, a, b)


def _power(a: Int, b: Int) -> Any:
    exponent = operator.index(b)
    return math.prod([a] * exponent) if exponent >= 0 else SymbolicFloat()


def _shift_right(a: Int, b: Int) -> Int:
    count = operator.index(b)
    result = a // (1 << count)
    if type(result) is SymbolicInt and count > 0:
        result.shifted = a, count
    return result


def _or(a: Int, b: Int) -> Int:
    """Follows `n |= n >> 1; n |= n >> 2; ...`, the usual way to the next power of two."""
    result = _apply("|", a, b)
    if type(b) is SymbolicInt and b.shifted and b.shifted[0] is a:
        origin, width = a.smeared or (a, 1)
        if b.shifted[1] == width:
            if width >= 16 and surely(less(origin, 1 << 2 * width)) or width == 32:
                return -1 if decide(less(origin, 0)) else (1 << origin.bit_length()) - 1
            result.smeared = origin, 2 * width
    return result


_ON_INTS: dict[str, Callable[[Int, Int], Any]] = {
    **{
        name: functools.partial(_apply, sign)
        for name, sign in zip(("add", "sub", "mul", "and", "xor"), "+-*&^", strict=True)
    },
    **{name: functools.partial(_divide, sign) for name, sign in (("floordiv", "//"), ("mod", "%"), ("truediv", "/"))},
    "or": _or,
    "pow": _power,
    "rshift": _shift_right,
    "lshift": lambda a, b: a * (1 << operator.index(b)),
    "divmod": lambda a, b: (a // b, a % b),
}
_COMPARISONS: dict[str, Callable[[Int, Int], bool]] = {
    "eq": lambda a, b: decide(equal(a, b)),
    "ne": lambda a, b: not decide(equal(a, b)),
    "lt": lambda a, b: decide(less(a, b)),
    "le": lambda a, b: decide(at_most(a, b)),
    "gt": lambda a, b: not decide(at_most(a, b)),
    "ge": lambda a, b: not decide(less(a, b)),
}


def _on_floats(name: str, a: Any, b: Any) -> Any:
    if name in _COMPARISONS:
        is_whole = all(isinstance(x, int) or (type(x) is float and x.is_integer()) for x in (a, b))
        return _COMPARISONS[name](to_int(a), to_int(b)) if is_whole else any_bool()
    if name == "truediv" and isinstance(a, int) and type(b) is float and b.is_integer():
        return _divide("/", a, int(b))
    return SymbolicFloat() if hasattr(float, f"__{name}__") and name != "divmod" else NotImplemented


def _operator(name: str, is_reflected: bool) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, int | float):
            if type(other).__module__ != "numpy" or not hasattr(other, "item"):
                return NotImplemented
            other = other.item()
        a, b = (other, self) if is_reflected else (self, other)
        return (
            (_ON_INTS | _COMPARISONS)[name](a, b)
            if isinstance(a, int) and isinstance(b, int)
            else _on_floats(name, a, b)
        )

    return method


for _kind in (SymbolicInt, SymbolicFloat):
    for _name in (*_ON_INTS, *_COMPARISONS):
        setattr(_kind, f"__{_name}__", _operator(_name, False))
    for _name in _ON_INTS:
        setattr(_kind, f"__r{_name}__", _operator(_name, True))


def to_int(value: Any) -> Int:
    return math.trunc(value) if is_symbolic(value) else int(value)


def install() -> None:
    """`math` is written in C, and would ask a symbol for its value."""

    def follow(name: str, result: Callable[..., Any]) -> None:
        plain = getattr(math, name)

        @functools.wraps(plain)
        def function(*args: Any) -> Any:
            return result(*args) if any(map(is_symbolic, args)) else plain(*args)

        setattr(math, name, function)

    for name in ("sqrt", "log", "log10", "log1p", "exp", "pow", "fabs", "tanh"):
        follow(name, lambda *args: SymbolicFloat())
    for name in ("isnan", "isinf", "isfinite"):
        follow(name, lambda value: any_bool())
    follow("log2", lambda value: SymbolicFloat(log2_of=value if isinstance(value, int) else None))
