"""An extension that was built with the light headers: its functions, its module and its operators."""

import ctypes
import json
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import torch

from kwitness.extensions import arguments
from kwitness.extensions.building import Built
from kwitness.extensions.library import Library, raise_at, thrown_at
from kwitness.standin.refusals import refusal


class LightLibrary(Library):
    def __init__(self, name: str, built: Built) -> None:
        super().__init__(name, built)
        self.modules: dict[str, ModuleType] = {}
        self.operators: dict[str, torch.library.Library] = {}  # By namespace.
        with self.entered():
            library = self.open()
        if hasattr(library, "kwitness_call_function"):
            call = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object)
            self._call = call(("kwitness_call_function", library))
            self.delete = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("kwitness_delete_function", library))
            self.call(None, ())

    def call(self, function: int | None, values: Sequence[Any]) -> Any:
        with self.entered():
            result, error = self._call(function, values)
        if error is not None:
            raise_at(error, *thrown_at())
        return result

    def operators_of(self, namespace: str) -> torch.library.Library:
        if namespace not in self.operators:
            self.operators[namespace] = torch.library.Library(namespace, "FRAGMENT")
        return self.operators[namespace]


class Function:
    """A kwitness::Function, as in include/kwitness/functions.h."""

    def __init__(self, library: LightLibrary, address: int, types: str) -> None:
        self._library, self._address = library, address
        _, self.result, *self.parameters = json.loads(types)
        self._fitters = [*map(arguments.fitter, self.parameters)]

    def __del__(self) -> None:
        self._library.delete(self._address)

    def fit(self, values: Sequence[Any], converts: bool = True) -> list[Any]:
        if len(values) != len(self._fitters):
            raise arguments.Mismatch
        return [fit(value, converts) for fit, value in zip(self._fitters, values, strict=True)]

    def __call__(self, *fitted: Any) -> Any:
        return self._library.call(self._address, fitted)


class Overload(NamedTuple):
    function: Function
    # For each that has a py::arg: its name, and a tuple that holds its default if it has one.
    parameters: Sequence[tuple[str, tuple[Any, ...]]]

    def arrange(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        values, rest = list(args), dict(kwargs)
        for name, default in self.parameters[len(args) :]:
            if name not in rest and not default:
                raise arguments.Mismatch
            values.append(rest.pop(name) if name in rest else default[0])
        if rest:
            raise arguments.Mismatch
        return values


def _spelled(spelled: arguments.Type) -> str:
    return (
        spelled if isinstance(spelled, str) else f"{spelled[0]}[{', '.join(_spelled(x or '') for x in spelled[1:2])}]"
    )


def _shown(value: Any) -> str:
    return "Tensor" if isinstance(value, torch.Tensor) else repr(value)[:40]


def module_function(name: str) -> Callable[..., Any]:
    """A function with no overloads yet. They are added to its `overloads`."""
    overloads: list[Overload] = []

    def call(*args: Any, **kwargs: Any) -> Any:
        for converts in (False, True) if len(overloads) > 1 else (True,):
            for overload in overloads:
                try:
                    fitted = overload.function.fit(overload.arrange(args, kwargs), converts)
                except arguments.Mismatch:
                    continue
                return overload.function(*fitted)
        takes = " or ".join(f"({', '.join(map(_spelled, function.parameters))})" for function, _ in overloads)
        given = ", ".join([*map(_shown, args), *(f"{key}={_shown(value)}" for key, value in kwargs.items())])
        raise refusal(TypeError(f"{name}(): incompatible function arguments: it takes {takes}, and is given ({given})"))

    call.__name__ = call.__qualname__ = name
    vars(call)["overloads"] = overloads
    return call


def schema_of(function: Function) -> str:
    """As torch infers it. Raises arguments.Mismatch."""
    parameters = ", ".join(f"{arguments.in_schema(spelled)} _{i}" for i, spelled in enumerate(function.parameters))
    return f"({parameters}) -> {arguments.in_schema(function.result)}"


def operator_kernel(name: str, function: Function, find: Callable[[], Any]) -> Callable[..., Any]:
    """torch leaves out the arguments that have their defaults. `find` gives the operator, once it is defined."""

    def run(*args: Any, **kwargs: Any) -> Any:
        rest = find()._schema.arguments[len(args) :]
        try:
            fitted = function.fit([*args, *(kwargs.get(parameter.name, parameter.default_value) for parameter in rest)])
        except arguments.Mismatch:
            raise ImportError(f"the schema of {name} does not match its C++ function") from None
        return function(*fitted)

    return run
