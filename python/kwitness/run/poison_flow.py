"""Follows what kernels have left unwritten, or computed from such memory, through torch to where the host reads it.

A program may carry garbage about and never use it, so only that read is a finding. Poison is a NaN, and shows in every
float that depends on it. What shows no NaN is followed only through ops that drop no element.
"""

import contextlib
import functools
import itertools
import os
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from kwitness import frames, native
from kwitness.native import Doubt
from kwitness.run import unfinished
from kwitness.standin import places, storages, work

_DECIDING = {"item", "__bool__", "__float__", "__int__", "__index__", "is_nonzero", "allclose", "equal"}
_SHOWING = {"tolist", "numpy", "__array__", "__repr__", "__format__"}
_CONVERTING = {"to", "cpu", "float", "double", "half", "long", "clone", "contiguous", "reshape", "flatten"}
_CONVERTING |= {"cuda", "int", "short", "bfloat16", "type", "type_as"}
_OVERWRITING = {"zero_", "fill_", "copy_"}
_DROPPING_NOTHING = {
    *("add", "sub", "rsub", "neg", "abs", "div", "truediv", "pow", "square", "sqrt", "sum", "mean", "norm"),
    *("max", "amax", "min", "amin", "all", "any", "eq", "ne", "lt", "le", "gt", "ge", "isclose", "isnan", "isfinite"),
    *("argmax", "argmin"),
}
_ASSIGNING = {f"__i{name}__" for name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()}


class _Taint(NamedTuple):
    suspect: int  # Its number in the runner's C++ half.
    kind: str
    is_certain: bool  # Poison has shown in the values. Otherwise they may not depend on it after all.
    shows: bool  # It shows in this tensor's.


_numbers = itertools.count()
_launched: dict[int, work.View] = {}  # By storage, as are the rest.
_derived: dict[int, tuple[_Taint, object]] = {}
_copies: set[int] = set()  # The host has copied poison into these.
_is_paused = False


def forget_all() -> None:
    _launched.clear()
    _derived.clear()
    _copies.clear()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    global _is_paused
    _is_paused = True
    try:
        yield
    finally:
        _is_paused = False


def note_launch(tensors: list[Tensor]) -> None:
    for tensor in tensors:
        _launched[key := places.key_of(tensor)] = work.View.of(tensor)
        _derived.pop(key, None)


def _has_nan(tensor: Tensor) -> bool:
    return tensor.is_floating_point() and bool(tensor.detach().float().isnan().any())


def _suspect_in(tensor: Tensor) -> _Taint | None:
    number = next(_numbers)
    if not (found := tensor.numel() and native.find_suspect(number, *storages.describe(tensor, Tensor.data_ptr))):
        return None
    kind = found.decode()
    shows = kind != "undefined_value" and _has_nan(tensor)
    return _Taint(number, kind, shows or kind != "uninitialized", shows)


def _taint_of(tensor: Tensor) -> _Taint | None:
    key = places.key_of(tensor)
    if key in _derived:
        taint = _derived[key][0]
        if _has_nan(tensor) if taint.shows else tensor.nbytes == tensor.untyped_storage().nbytes():
            return taint
    return _suspect_in(tensor) if key in _launched else None


def _mark(tensor: Tensor, taint: _Taint) -> None:
    key = places.key_of(tensor)
    _derived[key] = taint, weakref.ref(tensor.untyped_storage(), lambda storage: _derived.pop(key, None))


def _blame(taint: _Taint, uses_all: bool, where: native.Location) -> None:
    if uses_all or taint.is_certain:
        doubt = Doubt.MAY_BE_IGNORED if not uses_all else Doubt.NONE if taint.is_certain else Doubt.MAY_NOT_DEPEND
        native.require(native.blame(taint.suspect, os.fsencode(where.file), where.line, doubt))


def warn_of_leftovers() -> None:
    """For the end of a program, which may have left its results unread."""
    with torch._C.DisableTorchFunction():
        for view in list(_launched.values()):
            if (taint := _suspect_in(view.tensor())) and taint.kind == "uninitialized":
                _blame(taint, False, native.Location("", 0))


@functools.cache
def _name_of(func: Any) -> str:
    return str(getattr(func, "__name__", "")).partition(".")[0]


def _targets(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    """The tensors that the call may write."""
    is_in_place = (name.endswith("_") and not name.endswith("__")) or name in _ASSIGNING or name == "__setitem__"
    return places.tensors_in((*args[: is_in_place or name in ("numpy", "__array__")], kwargs.get("out")))


def _carry_poison(source: Any, copy: Any) -> None:
    """So that a kernel which is given the copy is held to it as to the original."""
    if not (work.is_plain(source) and work.is_plain(copy)) or source.numel() != copy.numel() or copy.itemsize > 8:
        return
    key = places.key_of(source)
    if key == places.key_of(copy) or not (key in _copies or storages.may_hold_poison(source)):
        return
    views = [
        (x.itemsize, storages.address_of(x), x.dim(), storages.layout(x.shape, x.stride())) for x in (source, copy)
    ]
    if native.copy_poison(*views[0], *views[1], *frames.launch_site()):
        _copies.add(places.key_of(copy))


def follow(call: Callable[[], Any], func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Makes one call of torch's. Call it with torch's function modes off."""
    name = _name_of(func)
    targets = list(filter(work.is_plain, _targets(name, args, kwargs)))
    operands = places.tensors_in(args[:1] if name in _CONVERTING else (*args, *kwargs.values()))
    if _is_paused or name.endswith("_like") or name.startswith("new_"):
        operands = []
    if unfinished.marked:
        if name in _OVERWRITING and targets:
            unfinished.note_overwritten(targets[0])
        unfinished.refuse(operands)
    # A test may hold a buffer to a copy from before the launch, to see that its padding is untouched.
    if len(operands) > 1 and not _copies.isdisjoint(map(places.key_of, operands)):
        operands = []
    operands = [x for x in operands if (key := places.key_of(x)) in _launched or key in _derived]

    def first_taint() -> _Taint | None:
        taints = filter(None, map(_taint_of, filter(work.is_plain, operands)))
        return max(taints, key=lambda taint: (taint.shows, taint.kind != "undefined_value"), default=None)

    is_read = name in _DECIDING or name in _SHOWING
    taint = first_taint() if targets or is_read else None
    if taint and is_read:
        # A buffer may be longer than what a kernel is to fill, and yet be printed or copied whole.
        uses_all = name in _DECIDING or taint.kind != "unwritten_output" or args[0].numel() == 1
        _blame(taint, uses_all, frames.caller())
    for target in targets:
        if not target.is_floating_point():  # The host may store a -1, which looks like poison.
            storages.forget_poison(target)
    result = call()
    if name in _CONVERTING and args:
        _carry_poison(args[0], result)
    if not operands or is_read:
        return result

    known = set(map(places.key_of, operands))
    made = [x for x in places.tensors_in((result,)) if work.is_plain(x) and places.key_of(x) not in known]
    if made and not targets:
        taint = first_taint()
    if taint is None:
        return result
    for tensor in [*made, *targets]:
        if taint.shows and tensor.is_floating_point():
            _mark(tensor, taint)
        elif not targets and (name in _CONVERTING or name.strip("_") in _DROPPING_NOTHING):
            _mark(tensor, taint._replace(shows=False))
    return result
