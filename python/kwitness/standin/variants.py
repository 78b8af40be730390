"""Spares Triton most of its compiles, and tells the engine which ones a GPU would have needed.

Triton specialises a kernel for each argument that is 1 or a multiple of 16. A multiple only adds an attribute, which
the TTIR interpreter ignores. A 1 becomes a constant, so a kernel with nine strides has 512 forms. They compute alike,
but a constant lacks a tensor's methods, and so one of them may not compile. A launch therefore gets its own form if it
is the first with its types and constants to have a certain argument at 1. Otherwise it borrows one in which only some
of its ones are constants. Now and then one gets its own anyway.

A case that involves the real compiler borrows nothing, and keeps its multiples. Nor does Gluon, whose copies may
compile only with them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from triton.runtime.errors import OutOfResources

from kwitness import native
from kwitness.standin import tuning
from kwitness.standin.device import device

# A compile takes as long as a few hundred cases.
_BORROWINGS_FOR_ONE_COMPILE = 512

# For each parameter, Triton's type and attribute. Those of a tuple are tuples.
Specialization = tuple[tuple[Any, Any], ...]
Ones = frozenset[tuple[int, ...]]


class _Launch(NamedTuple):
    plain: Specialization  # With no multiples.
    ones: Ones
    family: str  # All that the kernel is compiled for, but the ones and the multiples.
    hashes: tuple[int, int]  # As in Builds, in engine/protocol/messages.h.


_being_compiled: list[tuple[dict[Ones, Specialization], _Launch]] = []
_latest_family = ""
_too_large: dict[str, OutOfResources] = {}


def note_compiled() -> None:
    """Makes what has just compiled available for other launches to borrow."""
    for family, launch in _being_compiled:
        family[launch.ones] = launch.plain


def note_too_large(shortage: OutOfResources) -> None:
    """The latest launch does not fit the GPU. From now on a tuner drops its config without asking the compiler."""
    _too_large[_latest_family] = shortage


def _leaves(kind: Any, attribute: Any, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Any, Any]]:
    if not isinstance(kind, tuple):
        yield path, kind, attribute
        return
    for place, inner in enumerate(zip(kind, attribute, strict=True)):
        yield from _leaves(*inner, (*path, place))


def _without_multiples(kind: Any, attribute: Any) -> Any:
    if isinstance(kind, tuple):
        return getattr(attribute, "_make", tuple)(map(_without_multiples, kind, attribute))
    return "" if kind != "constexpr" and isinstance(attribute, str) else attribute


def _identity(constant: Any) -> Any:
    """A key for a constant. A function's includes its id, since two may print alike."""
    return constant, id(constant) if callable(constant) else None


class Variants:
    """What one kernel has been compiled for."""

    def __init__(self, kernel: Any) -> None:
        self._name = kernel.fn.__code__.co_filename, kernel.fn.__qualname__
        self._parameters = kernel.params
        self._is_gluon = kernel.is_gluon()
        self._launches: dict[Any, _Launch] = {}
        self._families: dict[str, dict[Ones, Specialization]] = {}
        self._chosen: dict[tuple[str, Ones], tuple[Specialization, bool]] = {}
        self._borrowings = 0

    def choose(self, own: Specialization, options: dict[str, Any]) -> tuple[Specialization, dict[str, Any]]:
        """What to compile the launch for. Triton keys its compiled kernels by both parts."""
        global _latest_family
        _being_compiled.clear()
        key = (*own, *options.items())
        try:
            launch = self._launches[key]
        except KeyError:
            launch = self._launches[key] = self._describe(own, options)
        except TypeError:  # An option that cannot be hashed.
            launch = self._describe(own, options)
        native.add_variant(*launch.hashes)
        _latest_family = launch.family

        case = device.case
        if case.check_resources or case.ptx or device.loading:
            return own, {**options, "kwitness": (case.ptx, device.loading)}
        if launch.family in _too_large and tuning.has_choice():
            raise _too_large[launch.family].with_traceback(None)
        return own if self._is_gluon else self._borrow(launch), options

    def _borrow(self, launch: _Launch) -> Specialization:
        key = launch.family, launch.ones
        if known := self._chosen.get(key):
            chosen, is_borrowed = known
            self._borrowings += is_borrowed
            if not is_borrowed or self._borrowings % _BORROWINGS_FOR_ONE_COMPILE:
                return chosen
            del self._chosen[key]
        family = self._families.setdefault(launch.family, {})
        lenders = [ones for ones in family if ones <= launch.ones]
        if launch.ones in family or (not known and lenders and launch.ones <= frozenset().union(*family)):
            lender = max(lenders, key=len)
            self._chosen[key] = family[lender], lender != launch.ones
            return family[lender]
        _being_compiled.append((family, launch))
        return launch.plain

    def _describe(self, own: Specialization, options: dict[str, Any]) -> _Launch:
        ones: set[tuple[int, ...]] = set()
        facts = list(options.items())
        for place, (whole, parameter) in enumerate(zip(own, self._parameters, strict=True)):
            for path, kind, attribute in _leaves(*whole, (place,)):
                if kind == "constexpr" and not parameter.is_constexpr and type(attribute) is int and attribute == 1:
                    ones.add(path)
                    kind = "i32"
                facts.append((parameter.name, (path, kind, _identity(attribute) if kind == "constexpr" else None)))
        family = str((self._name, facts))
        tuned = tuning.tuned_names()
        variant = str((self._name, [fact for fact in facts if fact[0] not in tuned]))
        plain = tuple((kind, _without_multiples(kind, attribute)) for kind, attribute in own)
        return _Launch(plain, frozenset(ones), family, (hash(variant), hash((family, str(own)))))
