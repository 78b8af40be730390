"""Puts results that have names, in a dict or a dataclass, into one order for the launcher and the reference."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any


class ResultOrder:
    def __init__(self, outputs: Sequence[str], ignored: Sequence[bool]) -> None:
        """The arguments are as in the contract's `out` lines."""
        self._outputs = outputs
        self._compared = {name for name, skip in zip(outputs, ignored, strict=True) if not skip}
        self._launchers_keys: dict[frozenset[Any], list[Any]] = {}

    def arrange(self, returned: Any, is_launchers: bool) -> Any:
        """`returned` with lists in place of its dicts and dataclasses.

        If the keys are the names of the `out` lines, they take that order, and otherwise the launcher's.
        """
        fields = _fields_of(returned)
        if fields is not None and self._outputs and self._compared <= fields.keys() <= {*self._outputs}:
            returned = [fields.get(name) for name in self._outputs]
        if isinstance(returned, tuple | list) and len(returned) == len(self._outputs):
            # An ignored result is one object, whatever it holds.
            pairs = zip(self._outputs, returned, strict=True)
            returned = [x if name in self._compared or _fields_of(x) is None else None for name, x in pairs]
        return self._as_lists(returned, is_launchers)

    def _as_lists(self, value: Any, is_launchers: bool) -> Any:
        if (fields := _fields_of(value)) is not None:
            if is_launchers:
                self._launchers_keys[frozenset(fields)] = list(fields)
            value = [fields[key] for key in self._launchers_keys.get(frozenset(fields), fields)]
        return [self._as_lists(item, is_launchers) for item in value] if isinstance(value, tuple | list) else value


def _fields_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None
