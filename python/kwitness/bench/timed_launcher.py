"""A launcher and its reference, as calls that take no arguments."""

import functools
import math
import mmap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from kwitness import formulas, loader, native
from kwitness.bench.timer import Action
from kwitness.builds import Builds
from kwitness.call import Call

Names = dict[str, Any]


def _argument(value: Any, file: int, place: str) -> Any:
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    dtype, shape = getattr(torch, value["dtype"]), value["shape"]
    tensor = torch.empty(shape, dtype=dtype, device=place)
    if size := math.prod(shape) * dtype.itemsize:
        staged = mmap.mmap(file, 0, access=mmap.ACCESS_COPY)
        tensor.view(-1).view(torch.uint8).copy_(
            torch.frombuffer(staged, dtype=torch.uint8, count=size, offset=value["offset"])
        )
    return tensor


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors_in(item)


class Arguments:
    """One case, on the device."""

    def __init__(self, names: Names, writable: list[str], result_types: Names) -> None:
        self.names, self.result_types = names, result_types
        self._backups = [(names[name], names[name].clone()) for name in writable if isinstance(names[name], Tensor)]

    def restore(self) -> None:
        for tensor, original in self._backups:
            tensor.copy_(original)

    def new_bytes(self, returned: Any) -> int:
        """The size of the returned tensors that are not views of arguments."""
        given = {x.untyped_storage().data_ptr() for x in _tensors_in(self.names)}
        return sum(x.nbytes for x in _tensors_in(returned) if x.untyped_storage().data_ptr() not in given)


class TimedLauncher:
    def __init__(self, request: dict[str, Any], place: str) -> None:
        self._request, self._place = request, place
        self.launcher = self._reference = None
        self._builds = Builds([], [], {})
        native.begin_case(0, 0, 0, 0, False)  # It holds the cause, if something does not load.
        if request["launcher"] is None:
            return
        loader.add_paths(request["folder"])
        if request.get("setup"):
            loader.load(request["setup"], probed=False)[0]()
        self.launcher, module = loader.load(request["launcher"], probed=False)
        beside = module
        if request["reference"]:
            self._reference, beside = loader.load(request["reference"], probed=False)
        parameters, sizes = request["parameters"], request["sizes"]
        self._builds = Builds(request["builds"], parameters + sizes, vars(module) | vars(beside))
        self._call = Call(request["call"], parameters, sizes + self._builds.new_names, vars(module))
        self._reference_call = self._call.for_reference(self._reference) if self._reference else self._call

    def arguments(self, number: int) -> Arguments:
        case = self._request["cases"][number]
        given = {name: _argument(x, self._request["file"], self._place) for name, x in case["arguments"].items()}
        types = {name: getattr(torch, dtype) for name, dtype in case["types"].items()}
        names = self._builds.plainly({**case["dims"], **types, **given})
        result_types = {name: getattr(torch, dtype) for name, dtype in case["result_types"].items()}
        return Arguments(names, self._request["writable"] + self._builds.new_names, result_types)

    @staticmethod
    def _bound(call: Call, function: Any, arguments: Arguments) -> Action:
        """What the `call` line computes for its arguments is not timed."""
        return call(functools.partial(functools.partial, function), arguments.names)

    def kernel(self, arguments: Arguments) -> Action:
        return self._bound(self._call, self.launcher, arguments)

    def baseline(self, arguments: Arguments, transform: Callable[[Any], Any]) -> Action:
        if self._reference is not None:
            return self._bound(self._reference_call, transform(self._reference), arguments)
        if not self._request["checks_values"]:
            raise ValueError("the contract has no reference")
        lines = [line for line in self._request["formulas"] if line[0] in arguments.result_types]
        function = formulas.as_function(lines, self._request["updates"], arguments.names, arguments.result_types)
        return functools.partial(transform(function), *arguments.names.values())
