"""Shares device memory between torch and other packages, by DLPack and the CUDA array interface.

torch's tensors are really on the CPU, and the others' arrays have made-up addresses, so each way needs a translation.
"""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map
from torch.utils.dlpack import DLDeviceType

from kwitness import native
from kwitness.standin import driver, storages

_TYPES = {
    "b1": torch.bool,
    "V2": torch.bfloat16,
    **{f"f{bits // 8}": getattr(torch, f"float{bits}") for bits in (16, 32, 64)},
    **{f"c{bits // 8}": getattr(torch, f"complex{bits}") for bits in (64, 128)},
    **{
        f"{kind[0]}{bits // 8}": getattr(torch, f"{kind}{bits}") for kind in ("int", "uint") for bits in (8, 16, 32, 64)
    },
}
_TYPE_STRINGS = {dtype: ("|" if dtype.itemsize == 1 else "<") + name for name, dtype in _TYPES.items()}
# In a DLManagedTensorVersioned, a version, two pointers and flags come before the DLTensor.
_VERSIONED_HEADER_BYTES = 32
_ON_DEVICE = (DLDeviceType.kDLCUDA, DLDeviceType.kDLCUDAManaged)


def type_string(dtype: torch.dtype) -> str:
    return _TYPE_STRINGS.get(dtype, f"<V{dtype.itemsize}")


def _device_type_in(capsule: object) -> ctypes.c_int32:
    name, managed = driver.open_capsule(capsule)
    tensor = managed + (_VERSIONED_HEADER_BYTES if name.endswith(b"versioned") else 0)
    return ctypes.c_int32.from_address(tensor + ctypes.sizeof(ctypes.c_void_p))


def as_on_device(capsule: object) -> object:
    """For one that torch has just made."""
    _device_type_in(capsule).value = DLDeviceType.kDLCUDA
    return capsule


def _tensor_at(
    address: int, dtype: torch.dtype, shape: Sequence[int], strides: Sequence[int], owner: object
) -> torch.Tensor:
    """It has the whole allocation for its storage, as checked memory knows that by its first byte."""
    place = (ctypes.c_int64 * 3)()
    with torch._C.DisableTorchFunction():
        if 0 in shape:
            return torch.empty_strided(shape, strides, dtype=dtype)
        if not native.locate_storage(address, place):
            raise RuntimeError("an array that says it is on the GPU points to no memory there")
        base, size, offset = place
        memory = (ctypes.c_byte * size).from_address(base)
        vars(memory)["owner"] = owner
        storage = torch.frombuffer(memory, dtype=torch.uint8).untyped_storage()
        storages.base_of(storage)
        return torch.empty(0, dtype=dtype).set_(storage, offset // dtype.itemsize, tuple(shape), tuple(strides))


def from_dlpack(read: Callable[[object], torch.Tensor], source: Any) -> torch.Tensor | None:
    """None unless it is on the GPU. `read` is torch's own, which only gets to look at the layout."""
    if not driver.is_started:
        return None
    if hasattr(source, "__dlpack__"):
        if source.__dlpack_device__()[0] not in _ON_DEVICE:
            return None
        source = source.__dlpack__()
    if type(source).__name__ != "PyCapsule" or (device_type := _device_type_in(source)).value not in _ON_DEVICE:
        return None
    device_type.value = DLDeviceType.kDLCPU
    with torch._C.DisableTorchFunction():
        layout = read(source)
        return _tensor_at(layout.data_ptr(), layout.dtype, layout.shape, layout.stride(), layout)


def from_interface(value: Any) -> Any:
    """A tensor in place of another package's array on the GPU. Anything else comes back as it is."""
    if not driver.is_started or isinstance(value, torch.Tensor) or not hasattr(value, "__cuda_array_interface__"):
        return value
    interface = value.__cuda_array_interface__
    dtype, shape = _TYPES[interface["typestr"][1:]], interface["shape"]
    if interface.get("strides") is None:
        with torch._C.DisableTorchFunction():
            strides = list(torch.empty(shape, device="meta").stride())
    else:
        strides = [stride // dtype.itemsize for stride in interface["strides"]]
    return _tensor_at(interface["data"][0], dtype, shape, strides, value)


def returning_tensors(launcher: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a launcher return such arrays."""
    return (lambda *args: tree_map(from_interface, launcher(*args))) if driver.is_started else launcher
