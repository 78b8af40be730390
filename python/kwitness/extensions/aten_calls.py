"""Runs the ATen ops that C++ calls, as Python would call them, so that the stand-in sees them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from kwitness import frames, native
from kwitness.standin.refusals import refusal

Keywords = dict[str, Any]

# As Converter<TensorOptions> in include/kwitness/python.h orders them.
_OPTIONS = ("dtype", "device", "requires_grad", "pin_memory", "memory_format")
# The stand-in knows these only as methods.
_METHODS = {"to", "type_as", "pin_memory", "is_pinned"}
_PARSER_ERRORS = ("Expected a value of type", "is missing value for", "Unable to cast", "Unknown keyword")


def keywords_of(options: Sequence[Any]) -> Keywords:
    return {name: value for name, value in zip(_OPTIONS, options, strict=True) if value is not None}


def _to(self: Tensor, other: Tensor | None = None, options: Sequence[Any] = (), **given: Any) -> Tensor:
    given = {name: value for name, value in given.items() if value is not None}
    given |= keywords_of(options) if options else {}
    given = {name: value for name, value in given.items() if name not in ("requires_grad", "pin_memory")}
    return self.to(**given) if other is None else self.to(other, **given)


@functools.cache
def _caller_of(op: str, spelled_names: str) -> Callable[[Sequence[Any]], Any]:
    name, _, overload = op.partition(".")
    names = spelled_names.split()
    if name == "to":
        return lambda values: _to(**dict(zip(names, values, strict=True)))

    function = getattr(getattr(torch.ops.aten, name), overload or "default")
    parameters = [parameter for parameter in function._schema.arguments if parameter.name in names]
    positions = [names.index(parameter.name) for parameter in parameters if not parameter.kwarg_only]
    named = {parameter.name: names.index(parameter.name) for parameter in parameters if parameter.kwarg_only}
    tensors = [names.index(parameter.name) for parameter in parameters if str(parameter.type) == "Tensor"]
    options = names.index("options") if "options" in names else None
    # It is the Python API's factories that get places and poison.
    if options is not None or name in _METHODS:
        function = getattr(Tensor, name, None) or getattr(torch, name, function)
    defaults = {} if tensors or options is None else {"device": "cpu"}  # C++ knows no torch.set_default_device.

    def call(values: Sequence[Any]) -> Any:
        for position in tensors:
            if values[position] is None:
                words = f"Expected a proper Tensor but got None (or an undefined Tensor in C++) for '{names[position]}'"
                raise refusal(RuntimeError(words))
        keywords = {key: values[position] for key, position in named.items()}
        if options is not None:
            keywords = {key: value for key, value in keywords.items() if value is not None}
            keywords = defaults | keywords | keywords_of(values[options])
        return function(*[values[position] for position in positions], **keywords)

    return call


def run(op: str, names: str, values: Sequence[Any]) -> Any:
    try:
        return _caller_of(op, names)(values)
    except (TypeError, AttributeError, RuntimeError) as error:
        # The compiler has checked the arguments' types, so a call that Python cannot parse is our fault.
        is_unparsed = isinstance(error, AttributeError) or (isinstance(error, TypeError) and "argument" in str(error))
        if is_unparsed or any(sign in str(error) for sign in _PARSER_ERRORS):
            native.end_case("unsupported", f"this call of at::{op} from C++ is not modelled", frames.caller())
        raise
