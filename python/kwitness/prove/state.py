"""What a launcher keeps from one call to the next.

All that the user's modules hold is watched, and put back after each run. A variable that a run has changed is a *slot*.
The paths are then explored again, from each value that it has been seen to take, until no run leaves a new one. A
number that keeps changing becomes a symbol. A change that cannot be put back, or is not to plain data, is a gap.
"""

import contextlib
import copy
import gc
import operator
import os
import random
import sys
import types
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import Any

import torch

from kwitness.native import Location
from kwitness.prove import imports, paths
from kwitness.prove.numbers import SymbolicFloat, SymbolicInt, any_int

# Each multiplies the paths.
_MOST_SLOTS = 4
_MOST_VALUES = 3

_MISSING, _PROGRESS = object(), object()
_ATOMS = {type(None), bool, int, float, str, bytes, torch.dtype, torch.device}
_NUMBERS = {int: int, SymbolicInt: int, float: float, SymbolicFloat: float}
# Objects from these modules hold data. Those of other libraries keep their own books, as a logger does.
_CONTAINERS = set(
    "builtins collections itertools functools types _thread threading queue argparse random array numpy ctypes".split()
)


def _module_of(kind: type) -> str:
    return str(type.__getattribute__(kind, "__module__"))


def _is_followed(module: Any) -> bool:
    return isinstance(module, types.ModuleType) and vars(module).get("__file__") in imports.followed


def _progress(value: Any) -> Any:
    """For an object that can change while it refers to the same others: something that then changes too."""
    kind = type(value)
    if issubclass(kind, random.Random):
        return hash(random.Random.getstate(value))
    if kind is types.GeneratorType:
        return value.gi_frame.f_lasti if value.gi_frame else -1
    if kind.__name__ in ("RandomState", "Generator"):  # NumPy's.
        return repr(value.__reduce__()[2] or value.bit_generator.state)
    if hasattr(kind, "__next__"):
        return f"{value!r} {operator.length_hint(value, -1)}"
    with contextlib.suppress(TypeError, ValueError):
        return hash(memoryview(value).tobytes())
    return None


def _contents(holder: Any) -> dict[Any, Any]:
    kind = type(holder)
    if issubclass(kind, type):
        return dict(vars(holder))
    if issubclass(kind, dict):
        return dict.copy(holder)
    if kind is set:
        return dict.fromkeys(holder, True)
    if kind is list:
        return dict(enumerate(holder))
    return {**dict(enumerate(gc.get_referents(holder))), _PROGRESS: _progress(holder)}


class _Place:
    """An object that may change, and what it held at first."""

    def __init__(self, holder: Any, name: str, is_foreign: bool) -> None:
        self.holder, self.name, self.first = holder, name, _contents(holder)
        self.is_foreign = is_foreign  # A library's namespace, in which only a count can be the launcher's.

    def changes(self) -> Iterator[tuple[Any, Any]]:
        now = _contents(self.holder)
        for key in now | self.first:
            old, new = self.first.get(key, _MISSING), now.get(key, _MISSING)
            if old is new or (type(old) is type(new) and type(old) in _ATOMS and old == new):
                continue
            is_pythons = type(key) is str and (key == "__warningregistry__" or isinstance(new, types.ModuleType))
            if type(new) in _NUMBERS if self.is_foreign else not is_pythons:
                yield key, new

    def can_put(self, key: Any, value: Any) -> bool:
        kind = type(self.holder)
        if kind in (list, types.CellType):
            return key in self.first and value is not _MISSING
        return kind is set or issubclass(kind, type | dict)

    def put(self, key: Any, value: Any) -> None:
        holder = self.holder
        if type(holder) is types.CellType:
            holder.cell_contents = value
        elif type(holder) is set:
            (holder.discard if value is _MISSING else holder.add)(key)
        elif isinstance(holder, type):
            delattr(holder, key) if value is _MISSING else setattr(holder, key, value)
        elif value is _MISSING:
            del holder[key]
        else:
            holder[key] = value


class _Watch:
    """The places that can be reached from some objects."""

    def __init__(self, seen: MutableMapping[int, Any]) -> None:
        self.seen = seen
        # Most never change, and one call tells whether any of those has.
        self._calm: list[_Place] = []
        self._busy: list[_Place] = []
        self._holders: list[Any] = []
        self._referents: list[Any] = []

    def add(self, roots: dict[str, Any]) -> None:
        self._sort_out()
        todo = list(roots.items())
        while todo:
            name, value = todo.pop()
            if type(value) not in _ATOMS and id(value) not in self.seen:
                self.seen[id(value)] = value
                todo += self._enter(name, value)
        self._remember()

    def changes(self) -> list[tuple[_Place, Any, Any]]:
        self._sort_out()
        return [(place, key, value) for place in self._busy for key, value in place.changes()]

    def _remember(self) -> None:
        holders = [place.holder for place in self._calm]
        self._holders = [gc.get_referents(vars(x))[0] if issubclass(type(x), type) else x for x in holders]
        self._referents = gc.get_referents(*self._holders)

    def _sort_out(self) -> None:
        now = gc.get_referents(*self._holders)
        if len(now) != len(self._referents) or not all(map(operator.is_, now, self._referents)):
            places, self._calm = self._calm, []
            for place in places:
                (self._busy if any(place.changes()) else self._calm).append(place)
            self._remember()

    def _place(self, name: str, holder: Any, is_foreign: bool = False) -> list[tuple[str, Any]]:
        self.seen[id(holder)] = holder
        place = _Place(holder, name, is_foreign)
        (self._calm if place.first.get(_PROGRESS) is None else self._busy).append(place)
        named = [(key if type(key) is str and not name else name, x) for key, x in place.first.items()]
        return [] if is_foreign else [(key, x) for key, x in named if not key.startswith("__")]

    def _enter(self, name: str, value: Any) -> list[tuple[str, Any]]:
        """Watches an object as its kind needs, and gives those that it leads to."""
        kind = type(value)
        if issubclass(kind, types.ModuleType):
            return self._place("", vars(value), not _is_followed(value))
        if issubclass(kind, type):
            is_followed = _is_followed(sys.modules.get(_module_of(value)))
            return self._place("", value) + self._methods_of(value) if is_followed else []
        if kind is types.FunctionType:
            if value.__code__.co_filename not in imports.followed:
                return [(name, getattr(value, "__wrapped__", None))]
            cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
            return [*cells, *((name, x) for x in (value.__defaults__, value.__kwdefaults__, vars(value)))]
        if kind in (tuple, frozenset, types.MethodType, staticmethod, classmethod, property):
            return [(name, x) for x in gc.get_referents(value)]
        if kind in (types.CodeType, types.FrameType, types.BuiltinFunctionType) or issubclass(kind, torch.Tensor):
            return []
        own = None
        with contextlib.suppress(Exception):
            own = value.__dict__ if kind.__dictoffset__ or _module_of(kind) == "_thread" else None
        package = _module_of(kind).partition(".")[0]
        if kind.__name__ == "_lru_cache_wrapper":
            return [(name, own)]
        if package in _CONTAINERS or _is_followed(sys.modules.get(_module_of(kind))):
            return [*self._place(name, value), (name, own)]
        return self._place(name, own, is_foreign=True) if type(own) is dict and package != "kwitness" else []

    @staticmethod
    def _methods_of(kind: type) -> list[tuple[str, Any]]:
        return [(name, x) for name, x in vars(kind).items() if isinstance(x, types.FunctionType)]


@dataclass
class _Slot:
    place: _Place
    key: Any
    values: dict[Any, Any] = field(default_factory=dict)  # Other than the first, by what they spell.
    any_of: type | None = None  # It may also be any int, or any float.

    def learn(self, value: Any, spelling: Any) -> bool:
        """Gives whether it can now stand for the value. `spelling` is None for what is not plain data."""
        number = _NUMBERS.get(type(value))
        if (number and number is self.any_of) or spelling in self.values:
            return True
        first = self.place.first.get(self.key)
        others = [x for x in (first, *self.values.values()) if _NUMBERS.get(type(x)) is number]
        if number and not self.any_of and (spelling is None or len(others) > 1):
            self.any_of = number
            self.values = {key: x for key, x in self.values.items() if _NUMBERS.get(type(x)) is not number}
        elif spelling is not None and len(self.values) < _MOST_VALUES:
            self.values[spelling] = value
        else:
            return False
        return True

    def choices(self) -> list[Any]:
        first = self.place.first.get(self.key, _MISSING)
        is_covered = self.any_of and _NUMBERS.get(type(first)) is self.any_of
        return [*([] if is_covered else [first]), *self.values.values(), *([self] if self.any_of else [])]


class State:
    def __init__(self, where: Location) -> None:
        self._where = where
        self._watch = _Watch({})
        self._results: list[_Watch] = []
        self._slots: dict[tuple[int, Any], _Slot] = {}
        self._round: list[tuple[_Slot, list[Any]]] = []  # What `vary` chooses from.
        self._is_lost = False
        self.caches: list[Any] = []  # The user's functions under `functools.cache`.

    def watch_modules(self) -> None:
        roots: dict[str, Any] = {name: module for name, module in list(sys.modules.items()) if _is_followed(module)}
        roots |= {"os.environ": vars(os.environ)["_data"], "random": vars(random)["_inst"]}
        roots["numpy.random"] = getattr(sys.modules.get("numpy.random.mtrand"), "_rand", None)
        self._watch.add(roots)

    def watch_cached(self, name: str, result: Any) -> None:
        """A cached function is called afresh on each path, so its result must not change."""
        self._results.append(_Watch(ChainMap({}, self._watch.seen)))
        self._results[-1].add({name: result})

    def vary(self) -> None:
        """Gives each slot one of the values that an earlier call may have left in it."""
        for slot, choices in self._round:
            value = choices[paths.current().fork("kept", len(choices))]
            if value is slot:
                value = any_int("kept") if slot.any_of is int else SymbolicFloat()
            if value is not slot.place.first.get(slot.key, _MISSING):
                slot.place.put(slot.key, copy.copy(value) if type(value) in (dict, list, set) else value)

    def restore(self) -> None:
        """Notes what has changed since `vary`, and puts it back."""
        for watch in self._results:
            for place, _, _ in watch.changes():
                self._lose(f"the result of {place.name}")
        for place, key, value in self._watch.changes():
            can_put = place.can_put(key, value)
            if not (can_put and self._learn(place, key, value)):
                self._lose(place.name or str(key))
            if can_put:
                place.put(key, place.first.get(key, _MISSING))

    def clear_caches(self) -> None:
        self._results.clear()
        for cache in self.caches:
            cache.cache_clear()

    def begin_another_round(self) -> bool:
        """False if the last one has left nothing new."""

        def spelled(slots: list[tuple[_Slot, list[Any]]]) -> list[Any]:
            return [[*map(id, choices)] for _, choices in slots]

        before, self._round = self._round, [(slot, slot.choices()) for slot in self._slots.values()]
        return not self._is_lost and spelled(before) != spelled(self._round)

    def _learn(self, place: _Place, key: Any, value: Any) -> bool:
        if self._spell(key) is None or ((id(place), key) not in self._slots and len(self._slots) == _MOST_SLOTS):
            return False
        return self._slots.setdefault((id(place), key), _Slot(place, key)).learn(value, self._spell(value))

    def _spell(self, value: Any) -> Any:
        """Something that is equal for equal data. None if the value is not data that outlives its path."""
        kind = type(value)
        if kind in _ATOMS:
            return kind, value
        if kind is SymbolicInt:
            return None if value.path else (kind, value.text)
        if value is _MISSING or id(value) in self._watch.seen:
            return id(value)
        if kind in (tuple, list, set, dict):
            parts = tuple(map(self._spell, value.items() if kind is dict else value))
            return None if None in parts else (kind, parts)
        return kind if _module_of(kind).startswith("kwitness.standin") and kind.__name__ == "Properties" else None

    def _lose(self, name: str) -> None:
        self._is_lost = True
        paths.current().note_gap(f"{paths.KEEPS_STATE}, in {name}", self._where)
