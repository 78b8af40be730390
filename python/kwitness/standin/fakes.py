"""Lets `FakeTensorMode` work on the stand-in GPU. Dynamo, Inductor, Helion and `opcheck` trace with it.

A fake tensor has no memory, so its device can really be CUDA, and the stand-in leaves it alone. Only the step from a
real tensor to a fake one needs help, and the few places where torch's C++ would ask the driver.
"""

import ctypes
import dataclasses
import functools
import re
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch._subclasses import fake_tensor, meta_utils
from torch._subclasses.fake_tensor import FakeTensorMode, is_fake

from kwitness.standin import places
from kwitness.standin.patching import wrap

_FAKE = torch._C._TorchDispatchModeKey.FAKE
_DEVICE_QUERIES = {Tensor.device.__get__, Tensor.is_cuda.__get__, Tensor.is_cpu.__get__, Tensor.get_device}
_REAL_TYPES = (Tensor, torch.nn.Parameter)
_Table = ctypes.c_void_p * 128  # Twice as long as the virtual table of torch's CUDA hooks.
_WORDS_BEFORE_SLOTS = 2

# Until a fake mode has been made, no call need be looked at.
in_use = False


def are_traced(func: Any, args: tuple[Any, ...]) -> bool:
    """Whether the call is on fake tensors, or makes them."""
    if torch._C._get_dispatch_mode(_FAKE) is not None or torch._C._meta_in_tls_dispatch_include():
        return func not in _DEVICE_QUERIES or not args[0].is_cpu or is_fake(args[0])
    return any(type(tensor) not in _REAL_TYPES and is_fake(tensor) for tensor in places.tensors_in(args))


@ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_int8)
def _has_primary_context(hooks: int, index: int) -> bool:
    return True


def _claim_context() -> Any:
    """A backward pass asks torch's CUDA hooks whether the GPU has a context, even on fake tensors, and they throw.

    So the hooks get a copy of their virtual table with that one function replaced. The copy must stay alive.
    """
    folder = Path(torch.__file__).parent
    try:
        header = (folder / "include/ATen/detail/AcceleratorHooksInterface.h").read_text()
        # By the Itanium C++ ABI, slots follow the order of declaration, and the destructor has two.
        slot = re.findall(r"^\s*virtual [^(]*?(\w+)\(", header, re.MULTILINE).index("hasPrimaryContext") + 1
        symbol = ctypes.PyDLL(str(folder / "lib/libtorch_cpu.so"))._ZN2at6detail12getCUDAHooksEv
    except (OSError, ValueError, AttributeError):
        return None
    # By its address, or the watch on users' libraries would take this for GPU code.
    get_hooks = ctypes.cast(symbol, ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p)))
    hooks, before = get_hooks(), _WORDS_BEFORE_SLOTS * ctypes.sizeof(ctypes.c_void_p)
    table = _Table.from_buffer_copy(_Table.from_address(hooks[0] - before))
    table[_WORDS_BEFORE_SLOTS + slot] = ctypes.cast(_has_primary_context, ctypes.c_void_p)
    hooks[0] = ctypes.addressof(table) + before
    return table


def _plain_attention(query: Tensor, key: Tensor, value: Tensor, attn_mask: Any = None, *args: Any, **kw: Any) -> Any:
    if attn_mask is not None and attn_mask.dtype is torch.bool:
        attn_mask = torch.zeros_like(attn_mask, dtype=query.dtype).masked_fill(~attn_mask, float("-inf"))
    return torch.ops.aten._scaled_dot_product_attention_math(query, key, value, attn_mask, *args, **kw)[0]


def _device_put(tensor: Tensor, device: torch.device, non_blocking: bool = False) -> Tensor:
    """A tracer runs this for real on a constant, to learn the value."""
    with torch._C.DisableTorchFunction():
        return tensor.to(tensor.device if device.type == "cuda" else device, copy=True)


@functools.cache
def _prepare() -> Any:
    """Gives what must stay alive."""
    # torch would ask the driver which of its fused kernels fits, and none of them runs on a CPU.
    attention = torch.ops.aten.scaled_dot_product_attention.default
    attention.py_kernels.setdefault(torch._C.DispatchKey.CompositeImplicitAutograd, _plain_attention)
    library = torch.library.Library("aten", "IMPL")
    library.impl(attention, _plain_attention, "AutogradCUDA")
    primitives = torch.library.Library("prims", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About replacing torch's own.
        primitives.impl("device_put", _device_put, "BackendSelect", allow_override=True)
    return library, primitives, _claim_context()


def install() -> None:
    FakeTensorMode.avoid_device_init = True
    fake_tensor.init_gpu_context = lambda device: None

    @wrap(FakeTensorMode, "__enter__")
    def _(original: Any, mode: Any) -> Any:
        global in_use
        in_use = True
        _prepare()
        return original(mode)

    @wrap(meta_utils.MetaTensorDescriber, "describe_tensor")
    def _(original: Any, describer: Any, tensor: Tensor, **options: Any) -> Any:
        global in_use
        in_use = True
        described = original(describer, tensor, **options)
        if described.device.type != "cpu" or is_fake(tensor):
            return described
        return dataclasses.replace(described, device=places.device_at(places.of(tensor)))

    # torch makes a fake tensor's known value on the host, where the stand-in's mode does not see it.
    @wrap(fake_tensor.FakeTensorConverter, "from_real_tensor")
    def _(original: Any, converter: Any, mode: Any, tensor: Tensor, *args: Any, **options: Any) -> Any:
        if options.get("make_constant"):
            places.mark(tensor, places.HOST)
        return original(converter, mode, tensor, *args, **options)

    @wrap(FakeTensorMode, "dispatch")
    def _(original: Any, mode: Any, func: Any, types: Any, args: Any = (), *rest: Any, **options: Any) -> Any:
        if func in mode.lift_fns and type(args[0]) is Tensor:  # From `torch.tensor`.
            places.mark(args[0], places.HOST)
        # A fake tensor with a known value is on the host, so its copy on the GPU must not have one.
        if func is torch.ops.prims.device_put.default and getattr(args[0], "constant", None) is not None:
            known, args[0].constant = args[0].constant, None
            try:
                return original(mode, func, types, args, *rest, **options)
            finally:
                args[0].constant = known
        return original(mode, func, types, args, *rest, **options)
