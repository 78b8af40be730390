"""NVIDIA's management library, which projects ask what kind of machine they are on.

pynvml, the copies of it that projects keep, and torch all open it with ctypes, so the stand-in answers there. The
signatures are those of nvml.h. Any other function says that the GPU does not support it.
"""

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_uint, c_ulonglong, c_void_p
from typing import Any

import torch

from kwitness.cache_folder import cache_folder
from kwitness.standin import gpus, nvidia_smi
from kwitness.standin.device import CLOCK_KHZ, DRIVER_VERSION, MEMORY_BUS_BITS, MEMORY_CLOCK_KHZ, UUID, device
from kwitness.standin.patching import wrap

_SUCCESS, _INVALID_ARGUMENT, _NOT_SUPPORTED, _NOT_FOUND, _INSUFFICIENT_SIZE = 0, 2, 3, 6, 7
_ERRORS = {_INVALID_ARGUMENT: b"Invalid Argument", _NOT_SUPPORTED: b"Not Supported", _NOT_FOUND: b"Not Found"}
_HANDLE = 1
_MEMORY_CLOCK = 2  # NVML_CLOCK_MEM.
# nvmlDeviceArchitecture_t, by the first capability of each.
_ARCHITECTURES = {70: 5, 75: 6, 80: 7, 89: 8, 90: 9, 100: 10}

_functions: dict[str, Any] = {}


def _define(names: str, parameters: list[Any], body: Callable[..., int | None]) -> None:
    function = ctypes.CFUNCTYPE(c_int, *parameters)(lambda *args: body(*args) or _SUCCESS)
    _functions.update(dict.fromkeys((f"nvml{name}" for name in names.split()), function))


def _define_numbers(names: str, kind: Any, numbers: Callable[..., list[int]], *before: Any) -> None:
    """Its last parameter points to the result: a number, or a struct of them."""

    def body(*args: Any) -> None:
        for position, number in enumerate(numbers(*args[:-1])):
            args[-1][position] = number

    _define(names, [*before, POINTER(kind)], body)


def _define_text(names: str, text: Callable[[], str], *before: Any) -> None:
    def body(*args: Any) -> int:
        buffer, size, data = *args[-2:], text().encode() + b"\0"
        if len(data) > size:
            return _INSUFFICIENT_SIZE
        ctypes.memmove(buffer, data, len(data))
        return _SUCCESS

    _define(names, [*before, c_void_p, c_uint], body)


def _give_handle(is_known: bool, handle: Any, error: int) -> int:
    handle[0] = _HANDLE if is_known else None
    return _SUCCESS if is_known else error


def _give_capability(handle: int, major: Any, minor: Any) -> None:
    major[0], minor[0] = divmod(device.capability, 10)


def _give_memory_v2(handle: int, fields: Any) -> None:
    """After a version come the total, and what is reserved, free and used."""
    fields[1], fields[2], fields[3], fields[4] = device.gpu.total_memory, 0, device.gpu.total_memory, 0


def _give_mig_mode(handle: int, current: Any, pending: Any) -> None:
    current[0] = pending[0] = 0


def _cuda_version() -> int:
    major, minor = map(int, (torch.version.cuda or "13.0").split(".")[:2])
    return 1000 * major + 10 * minor


def _define_all() -> None:
    _define("Init Init_v2 InitWithFlags Shutdown", [], lambda: None)
    _define_text("SystemGetDriverVersion", lambda: DRIVER_VERSION)
    _define_text("SystemGetNVMLVersion", lambda: f"{_cuda_version() // 1000}.{DRIVER_VERSION}")
    _define_numbers("SystemGetCudaDriverVersion SystemGetCudaDriverVersion_v2", c_int, lambda: [_cuda_version()])
    _define_numbers("DeviceGetCount DeviceGetCount_v2", c_uint, lambda: [gpus.count()])
    _define(
        "DeviceGetHandleByIndex DeviceGetHandleByIndex_v2",
        [c_uint, POINTER(c_void_p)],
        lambda index, handle: _give_handle(index < gpus.count(), handle, _INVALID_ARGUMENT),
    )
    _define(
        "DeviceGetHandleByUUID",
        [c_char_p, POINTER(c_void_p)],
        lambda uuid, handle: _give_handle(uuid == f"GPU-{UUID}".encode(), handle, _NOT_FOUND),
    )
    _define_text("DeviceGetName", lambda: device.name, c_void_p)
    _define_text("DeviceGetUUID", lambda: f"GPU-{UUID}", c_void_p)
    _define("DeviceGetCudaComputeCapability", [c_void_p, POINTER(c_int), POINTER(c_int)], _give_capability)
    _define("DeviceGetMigMode", [c_void_p, POINTER(c_uint), POINTER(c_uint)], _give_mig_mode)
    _define("DeviceGetMemoryInfo_v2", [c_void_p, POINTER(c_ulonglong)], _give_memory_v2)
    _define_numbers("DeviceGetMemoryInfo", c_ulonglong, lambda _: [*[device.gpu.total_memory] * 2, 0], c_void_p)
    of_device: dict[str, Callable[[int], list[int]]] = {
        "DeviceGetIndex DeviceGetMinorNumber DeviceGetComputeMode DeviceGetPowerUsage": lambda _: [0],
        "DeviceGetComputeRunningProcesses_v3 DeviceGetGraphicsRunningProcesses_v3": lambda _: [0],
        "DeviceGetUtilizationRates": lambda _: [0, 0],
        "DeviceGetMemoryBusWidth": lambda _: [MEMORY_BUS_BITS],
        "DeviceGetArchitecture": lambda _: [
            max(n for first, n in _ARCHITECTURES.items() if first <= device.capability)
        ],
    }
    for names, numbers in of_device.items():
        _define_numbers(names, c_uint, numbers, c_void_p)
    _define_numbers("DeviceGetTemperature", c_uint, lambda *_: [0], c_void_p, c_uint)
    _define_numbers(
        "DeviceGetClockInfo DeviceGetMaxClockInfo",
        c_uint,
        lambda _, clock: [(MEMORY_CLOCK_KHZ if clock == _MEMORY_CLOCK else CLOCK_KHZ) // 1000],
        c_void_p,
        c_uint,
    )


_unsupported = ctypes.CFUNCTYPE(c_int)(lambda: _NOT_SUPPORTED)


@ctypes.CFUNCTYPE(c_void_p, c_int)
def _error_string(code: int) -> int | None:
    return ctypes.cast(c_char_p(_ERRORS.get(code, b"Unknown Error")), c_void_p).value


class _Library(ctypes.CDLL):
    class _Function(ctypes._CFuncPtr):  # type: ignore[name-defined]
        _flags_, _restype_ = ctypes._FUNCFLAG_CDECL, c_int  # type: ignore[attr-defined]

    def __getitem__(self, name: str) -> Any:
        if not name.startswith("nvml"):
            raise AttributeError(f"{self._name}: undefined symbol: {name}")
        return ctypes.cast(_functions.get(name, _unsupported), self._Function)


def expose_command() -> None:
    """Gives the programs that this one starts an `nvidia-smi`. Call it once the architecture is known."""
    memory, clock, memory_clock = f"{device.gpu.total_memory >> 20} MiB", CLOCK_KHZ // 1000, MEMORY_CLOCK_KHZ // 1000
    facts = {"index": "0", "count": "1", "name": device.name, "uuid": f"GPU-{UUID}", "driver_version": DRIVER_VERSION}
    facts |= {"cuda_version": torch.version.cuda or "13.0", "compute_cap": f"{device.capability / 10:.1f}"}
    facts |= {"memory.total": memory, "memory.free": memory, "memory.used": "0 MiB", "utilization.gpu": "0 %"}
    for when in ("current", "max"):
        facts |= {f"clocks.{when}.sm": f"{clock} MHz", f"clocks.{when}.memory": f"{memory_clock} MHz"}
    nvidia_smi.expose(facts, cache_folder("bin"))


def install() -> None:
    _define_all()
    _functions["nvmlErrorString"] = _error_string

    @wrap(ctypes.CDLL, "__init__")
    def _(original: Any, library: Any, name: Any, *args: Any, **kwargs: Any) -> None:
        if not (isinstance(name, str) and os.path.basename(name).startswith("libnvidia-ml.so")):
            return original(library, name, *args, **kwargs)
        original(library, None)
        library.__class__, library._name = _Library, name
