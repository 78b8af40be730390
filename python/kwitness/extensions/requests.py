"""What the light headers ask of Python. `kwitness::Ask`, in include/kwitness/python.h, calls these by name."""

import builtins
import ctypes
import functools
import json
import math
import operator
import struct
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from kwitness import frames, native
from kwitness.extensions import arguments, aten_calls, aten_declarations, library, light_library
from kwitness.extensions.light_library import Function, LightLibrary
from kwitness.standin import gpus, moves, places, storages, streams, work
from kwitness.standin.refusals import refusal

EXCLUDE = "if this input is not meant to work, a constraint in the contract would exclude it"
_DTYPE_NAMES = {"Byte": "uint8", "Char": "int8", "ComplexHalf": "chalf", "ComplexFloat": "cfloat"}
_DTYPE_NAMES |= {"ComplexDouble": "cdouble"}
_ENUMERATORS: dict[str, list[Any]] = {
    "ScalarType": [getattr(torch, _DTYPE_NAMES.get(x, x.lower()), None) for x in aten_declarations.scalar_types()],
    "MemoryFormat": [torch.contiguous_format, torch.preserve_format, torch.channels_last, torch.channels_last_3d],
    "Layout": [torch.strided],
}
_NUMBERS = {value: number for values in _ENUMERATORS.values() for number, value in enumerate(values)}
_DEVICE_TYPES = {"cpu": 0, "cuda": 1, "meta": 9}

# Values.

as_list, as_text, as_slice, attribute, set_attribute, assign = list, str, slice, getattr, setattr, operator.setitem
enumerator_number = _NUMBERS.__getitem__


def ellipsis() -> Any:
    return ...


def enumerator(kind: str, number: int) -> Any:
    if number >= len(_ENUMERATORS[kind]):
        raise refusal(RuntimeError(f"the {kind} is undefined"))
    return _ENUMERATORS[kind][number]


def device_named(name: str) -> torch.device:
    return gpus.of_inputs if name == str(gpus.of_inputs) else torch.device(name)


def type_of_scalar(value: Any) -> torch.dtype:
    if isinstance(value, complex):
        native.end_case("unsupported", "a complex Scalar in C++ is not modelled", frames.caller())
    return torch.bool if isinstance(value, bool) else torch.int64 if isinstance(value, int) else torch.float64


def as_type(value: Any, spelled: str) -> Any:
    try:
        return arguments.fitter(json.loads(spelled))(value, False)
    except arguments.Mismatch:
        raise refusal(RuntimeError(f"an IValue that holds a {type(value).__name__} is read as {spelled}")) from None


# Errors.


def message_of(error: BaseException) -> str | None:
    """None for what C++ should not catch."""
    return str(error).encode(errors="replace").decode() if isinstance(error, Exception) else None


def new_error(kind: str, message: str) -> BaseException:
    return refusal(getattr(builtins, kind)(message), EXCLUDE)


# Tensors.

address_of = library.address_of
run_op = aten_calls.run


def describe(tensor: Tensor) -> bytes:
    """For TensorState::Current."""
    with torch._C.DisableTorchFunction():
        if tensor.layout is not torch.strided:
            native.end_case("unsupported", f"an extension is given a tensor of {tensor.layout}", frames.caller())
        where, shape = places.device_of(tensor), tensor.shape
        place = _DEVICE_TYPES[where.type], -1 if where.index is None else where.index
        facts = _NUMBERS[tensor.dtype], *place, tensor.storage_offset(), tensor.is_contiguous(), len(shape)
        return struct.pack(f"{len(facts) + 2 * len(shape)}q", *facts, *shape, *tensor.stride())


def run_method(tensor: Tensor | None, name: str, keyword: str = "", *argument: Any) -> Any:
    if any(value is None for value in (tensor, *argument)):
        raise refusal(RuntimeError(f"{name} is given an undefined Tensor"))
    method = getattr(tensor, name)
    return method(**{keyword: argument[0]}) if keyword else method(*argument)


def operate(name: str, left: Any, right: Any) -> Any:
    if left is None or right is None:
        raise refusal(RuntimeError(f"{name} is given an undefined Tensor"))
    return getattr(operator, name)(left, right)


def from_data(data: Any, options: Sequence[Any]) -> Tensor:
    return torch.tensor(data, **{"device": "cpu"} | aten_calls.keywords_of(options))


def from_blob(address: int, shape: list[int], strides: list[int] | None, options: Sequence[Any]) -> Tensor:
    dtype = aten_calls.keywords_of(options).get("dtype", torch.float32)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))] if strides is None else strides
    elements = storages.span(shape, strides) if all(shape) else 0
    place = (ctypes.c_int64 * 3)(address, elements * dtype.itemsize, 0)
    is_on_gpu = native.locate_storage(address, place)
    base, size, offset = place
    if offset % dtype.itemsize or offset + elements * dtype.itemsize > size:
        native.end_case("unsupported", "from_blob is given memory that does not hold its tensor", frames.caller())
    with torch._C.DisableTorchFunction():
        storage = torch._C._construct_storage_from_data_pointer(base, torch.device("cpu"), size)
        tensor = torch.empty(0, dtype=dtype).set_(storage, offset // dtype.itemsize, shape, strides)
    places.mark(tensor, places.GPU if is_on_gpu else places.HOST)
    return tensor


def setting(getter: str) -> bool:
    return getattr(torch, getter)()


def enter(name: str, flag: bool) -> Any:
    managers = {"grad": torch.set_grad_enabled, "inference": torch.inference_mode}
    manager = managers[name](flag) if name in managers else torch._C._AutoDispatchBelowAutograd()
    manager.__enter__()
    return manager


def leave(manager: Any) -> None:
    manager.__exit__(None, None, None)


# Devices and streams.

switch_gpu = gpus.switch
new_stream = work.new_handle


def current_stream() -> int:
    return work.stream


def set_stream(handle: int) -> None:
    streams.set_stream(streams.ExternalStream(handle))


def record_stream(tensor: Tensor, handle: int) -> None:
    with torch._C.DisableTorchFunction():
        moves.record_stream(tensor, streams.ExternalStream(handle))


# Functions, modules and operators.


def _library() -> LightLibrary:
    assert isinstance(innermost := library.running[-1], LightLibrary)
    return innermost


def adopt_function(address: int, types: str) -> Function:
    return Function(_library(), address, types)


def define_module(name: str) -> ModuleType:
    module = _library().modules[name] = ModuleType(name)
    module.__file__ = _library().path
    return module


def define_submodule(parent: ModuleType, name: str) -> ModuleType:
    return vars(parent).setdefault(name, ModuleType(f"{parent.__name__}.{name}"))


def define_function(module: ModuleType, name: str, function: Function, extras: Sequence[Any]) -> None:
    defined = vars(module).setdefault(name, light_library.module_function(name))
    defined.overloads.append(light_library.Overload(function, [extra for extra in extras if extra is not None]))


@functools.cache
def find_operator(name: str, overload: str) -> Any:
    namespace, _, name = name.partition("::")
    return getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")


def run_operator(found: Any, values: Sequence[Any]) -> Any:
    given = list(zip(found._schema.arguments, values, strict=True))
    keywords = {parameter.name: value for parameter, value in given if parameter.kwarg_only}
    return found(*[value for parameter, value in given if not parameter.kwarg_only], **keywords)


def _schema_of(name: str, function: Function) -> str:
    try:
        return light_library.schema_of(function)
    except arguments.Mismatch:
        raise ImportError(f"the numbers that the operator {name} takes must be int64_t, double or bool") from None


def define_operator(namespace: str, schema: str, function: Function | None = None) -> None:
    schema = schema.removeprefix(f"{namespace}::")
    is_bare = function is not None and "(" not in schema
    _library().operators_of(namespace).define(schema + _schema_of(schema, function) if function and is_bare else schema)


def implement_operator(namespace: str, name: str, key: str, function: Function) -> None:
    name = name.strip().removeprefix(f"{namespace}::")
    _schema_of(name, function)
    stem, _, overload = name.partition(".")
    find = functools.partial(find_operator, f"{namespace}::{stem}", overload)
    _library().operators_of(namespace).impl(name, light_library.operator_kernel(name, function, find), key)


# Autograd functions.


class _CppFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, forward: Function, backward: Function, *tensors: Tensor | None) -> tuple[Any, ...]:
        context.backward_pass = backward
        return tuple(forward(context))

    @staticmethod
    def backward(context: Any, *upstream: Tensor | None) -> tuple[Any, ...]:
        return None, None, *context.backward_pass(context, upstream)


def apply_function(forward: Function, backward: Function, tensors: Sequence[Tensor | None]) -> Any:
    return _CppFunction.apply(forward, backward, *tensors)


def tell_context(context: Any, method: str, values: Sequence[Any]) -> None:
    getattr(context, method)(*values)
