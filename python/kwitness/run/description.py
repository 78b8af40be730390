"""Describes a Triton launch for engine/runner/python/watch_json.cc, so that relaunch.py can make it again."""

import dataclasses
import functools
import linecache
import math
import numbers
import os
import sys
import types
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import triton.language as tl
from triton.runtime.jit import TensorWrapper

from kwitness import frames
from kwitness.cache_folder import cache_folder
from kwitness.case import type_name
from kwitness.standin import places, storages

# Each with the value that needs no mention.
_OPTIONS = {
    "num_warps": None,
    "num_stages": None,
    "num_ctas": 1,
    "maxnreg": None,
    "enable_fp_fusion": True,
    "launch_cooperative_grid": False,
    "launch_pdl": False,
    "debug": False,
}
_LEAST_ADDRESS = 1 << 32


class Launch(NamedTuple):
    kernel: Any
    grid: Sequence[int]
    values: dict[str, Any]  # By parameter.
    options: dict[str, Any]


def options_among(given: dict[str, Any]) -> dict[str, Any]:
    return {name: given[name] for name, usual in _OPTIONS.items() if given.get(name, usual) not in (usual, None)}


def entry_of(function: Any) -> str:
    return str(function.__qualname__).replace(".<locals>", "")


class _Description:
    def __init__(self, file: str) -> None:
        self._file = file
        self.buffers: dict[int, list[Any]] = {}  # By base: name, base, type, shape and views.
        self.tensors: list[torch.Tensor] = []
        self._whole: set[int] = set()

    def _note_view(self, views: list[Any], tensor: torch.Tensor) -> None:
        """Only a buffer that is given in parts has any."""
        storage = tensor.untyped_storage()
        end = tensor.storage_offset() + storages.span(tensor.shape, tensor.stride())
        fits = end * tensor.itemsize <= storage.nbytes()
        if storage.data_ptr() in self._whole or not fits or tensor.nbytes >= storage.nbytes():
            self._whole.add(storage.data_ptr())
            views.clear()
        else:
            views.append([tensor.data_ptr(), tensor.itemsize, tensor.shape, tensor.stride()])

    def _pointer(self, name: str, tensor: torch.Tensor) -> Any:
        dtype = type_name(tensor.dtype)
        if not (address := tensor.data_ptr()):
            return {"empty": dtype}
        base = tensor.untyped_storage().data_ptr()
        if base not in self.buffers:
            self.buffers[base] = [name, base, dtype, list(tensor.shape) if tensor.is_contiguous() else [], []]
            self.tensors.append(tensor)
        self._note_view(self.buffers[base][4], tensor)
        spec = {"buffer": self.buffers[base][0], "dtype": dtype, "offset": address - base}
        return spec | {"host": True} if places.of(tensor) is places.HOST else spec

    def _integer(self, name: str, value: int) -> Any:
        if value >= _LEAST_ADDRESS and (storage := storages.holding(value)) is not None:
            rest = storages.bytes_of(storage)[value - storage.data_ptr() :]
            return {"address": self._pointer(name, rest)}
        return value if -(1 << 63) <= value < 1 << 63 else {"integer": str(value)}

    def spec(self, name: str, value: Any) -> Any:
        if value is None or isinstance(value, bool | str):
            return value
        if isinstance(value, torch.Tensor):
            return self._pointer(name, value)
        if isinstance(value, numbers.Integral):
            return self._integer(name, int(value))
        if isinstance(value, numbers.Real):
            return {"float": repr(float(value))}
        if isinstance(value, list | tuple):
            items = [self.spec(f"{name}_{place}", item) for place, item in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": getattr(value, "_fields", None), "of": items}
        if isinstance(value, tl.constexpr):
            return {"constexpr": self.spec(name, value.value)}
        if type(value) is tl.dtype:
            return {"type": value.name}
        if isinstance(value, TensorWrapper):
            return {"reinterpret": str(value.dtype), "of": self._pointer(name, value.base)}
        if dataclasses.is_dataclass(value):
            fields = [field.name for field in dataclasses.fields(value) if field.init]
            items = [[field, self.spec(name, getattr(value, field))] for field in fields]
            return {"dataclass": f"{type(value).__module__}:{type(value).__qualname__}", "of": items}
        if isinstance(function := getattr(value, "fn", value), types.FunctionType):
            is_beside = function.__code__.co_filename == self._file
            return {"function": entry_of(function), "of": None if is_beside else function.__module__}
        return {"unknown": f"{name}, a {type(value).__name__}"}


def _project_path(file: str) -> list[str]:
    """The project's own entries of sys.path, as seen from the file."""
    folders = dict.fromkeys(os.path.abspath(entry) for entry in sys.path)
    own = [folder for folder in folders if frames.is_users(folder + os.sep) and "-packages" not in folder]
    near = [folder for folder in own if os.path.commonpath([folder, file]) != os.sep and os.path.isdir(folder)]
    return [os.path.relpath(folder, os.path.dirname(file)) for folder in near]


@functools.cache
def _of_function(function: types.FunctionType) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields and the details that all launches of a kernel share."""
    code = function.__code__
    file = os.path.abspath(code.co_filename)
    fields = {"file": file, "entry": entry_of(function), "kernel": function.__name__, "module": ""}
    details: dict[str, Any] = {"line": code.co_firstlineno}
    if not os.path.isfile(file) or file.startswith(os.path.abspath(cache_folder("")) + os.sep):
        fields["source"] = "".join(linecache.getlines(code.co_filename, function.__globals__))
    elif "-packages" in file:
        fields["module"] = function.__module__
    else:
        details["path"] = _project_path(file)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        if not isinstance(value := cell.cell_contents, types.ModuleType) and getattr(value, "__name__", "") != name:
            details.setdefault("closure", {})[name] = _Description(code.co_filename).spec(name, value)
    return fields, details


def describe(launch: Launch) -> tuple[dict[str, Any], list[torch.Tensor]]:
    """Also gives a tensor in each of its storages. Call it with torch's function modes off."""
    function = launch.kernel.fn
    fields, details = _of_function(function)
    found = _Description(function.__code__.co_filename)
    scalars, parameters = [], {}
    for name, value in launch.values.items():
        spec = found.spec(name, value)
        if not isinstance(spec, dict | list) or (isinstance(value, float) and not math.isnan(value)):
            scalars.append((name, spec))
        elif not (isinstance(value, torch.Tensor) and _is_whole_buffer(name, spec, value)):
            parameters[name] = spec
    site, line = frames.launch_site()
    return fields | {
        "grid": list(map(int, launch.grid)),
        "where": (os.path.abspath(os.fsdecode(site)) if site else "", line),
        "buffers": list(found.buffers.values()),
        "scalars": scalars,
        "details": details | {"order": list(launch.values), "parameters": parameters, "options": launch.options},
    }, found.tensors


def _is_whole_buffer(name: str, spec: Any, tensor: torch.Tensor) -> bool:
    """Whether the witness's argument of this name can be passed as it is."""
    is_usual = tensor.dtype in (torch.float32, torch.float16, torch.bfloat16, torch.int32, torch.int64)
    plain = {"buffer": name, "dtype": type_name(tensor.dtype), "offset": 0}
    return is_usual and spec == plain and tensor.untyped_storage().nbytes() % tensor.itemsize == 0
