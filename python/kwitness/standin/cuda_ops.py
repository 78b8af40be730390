"""Where torch's ops on a GPU differ from those on the CPU, which stand in for them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from kwitness.case import type_name
from kwitness.standin.refusals import refusal

_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "addbmm", "mv", "addmv", "dot", "vdot"}
_DIVISIONS = {name + suffix for name in ("div", "floor_divide", "remainder", "fmod") for suffix in ("", "_")}
_SOFTMAXES = {"_softmax", "_log_softmax"}
_CPU_ONLY = {"histogram", "_histogramdd_bin_edges", "_histogramdd_from_bin_cts", "_histogramdd_from_bin_tensors"}

DIFFERENT = {*_PRODUCTS, *_DIVISIONS, *_SOFTMAXES, *_CPU_ONLY, "histc"}


def _functions(names: str) -> set[Any]:
    owners = (torch, Tensor, torch.nn.functional, torch.linalg)
    return {getattr(owner, name) for name in names.split() for owner in owners if hasattr(owner, name)}


# The calls that may reach one of those ops: with any operands, and with integers.
ALWAYS_DIFFERENT = _functions("_softmax _log_softmax histogram histogramdd")
DIFFERENT_ON_INTEGERS = _functions(
    "mm bmm addmm baddbmm addbmm mv addmv dot vdot matmul __matmul__ __rmatmul__ linear einsum tensordot inner histc "
    "div div_ divide divide_ floor_divide floor_divide_ remainder remainder_ fmod fmod_ "
    "__floordiv__ __rfloordiv__ __ifloordiv__ __mod__ __rmod__ __imod__"
)
# With one tensor and no zero they are as on the CPU, but for these.
ALSO_WITH_ONE_TENSOR = _functions("histc __rfloordiv__ __rmod__")
PRODUCTS = _functions("mm bmm addmm baddbmm")
SUMMING_ROWS = _functions("log_softmax cross_entropy")


def is_integer(value: Any) -> bool:
    return not (value.is_floating_point() or value.is_complex()) if isinstance(value, Tensor) else type(value) is int


def _divide(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """A GPU does not trap on a zero divisor. The result is unspecified, and an H200 sets its low 32 bits."""
    dividend, divisor, *rest = args
    is_true_division = func.overloadpacket.__name__.startswith("div") and not kwargs.get("rounding_mode")
    if is_true_division or not (is_integer(dividend) and is_integer(divisor)):
        return func(*args, **kwargs)
    is_zero = divisor == 0
    result = func(dividend, divisor + is_zero, *rest, **kwargs)
    return result.masked_fill_(torch.as_tensor(is_zero), torch.tensor(0xFFFFFFFF).to(result.dtype))


def run(name: str, func: Any, args: Any, kwargs: dict[str, Any], refuses: bool) -> Any:
    """Runs an ATen op as a GPU does."""
    first = args[0]
    if name in _DIVISIONS:
        return _divide(func, args, kwargs)
    if name in _SOFTMAXES and args[2] and first.dtype is torch.float16:
        return func(first.float(), args[1], False, **kwargs)
    if name == "histc" and is_integer(first) and not kwargs:
        return func(first.double(), *args[1:]).to(first.dtype)
    if name in _CPU_ONLY and refuses:
        raise refusal(NotImplementedError(f"Could not run 'aten::{name}' with arguments from the 'CUDA' backend"))
    if name in _PRODUCTS and refuses and is_integer(first) and all(x.numel() for x in args if isinstance(x, Tensor)):
        words = f"\"{name}_cuda\" not implemented for '{type_name(first.dtype)}'"
        raise refusal(NotImplementedError(words), "multiply floats, or use torch._int_mm for int8")
    return func(*args, **kwargs)


def with_out_dtype(func: Callable[..., Tensor], *args: Any, out_dtype: torch.dtype | None = None, **kwargs: Any) -> Any:
    """A matrix product. Only a GPU has the form with `out_dtype`."""
    if args and isinstance(args[-1], torch.dtype):
        args, out_dtype = args[:-1], args[-1]
    if out_dtype is not None:
        args = tuple(x.to(out_dtype) if isinstance(x, Tensor) else x for x in args)
    return func(*args, **kwargs)


def one_hot(tensor: Tensor, num_classes: int) -> Tensor:
    """The CPU's form reads the indices to check them, which a GPU's does not make the host wait for."""
    classes = torch.ones(num_classes, dtype=torch.int64).cumsum(0) - 1
    return (tensor.unsqueeze(-1) == classes).long()
