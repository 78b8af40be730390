"""What must be caught above the dispatcher, because it is decided from a tensor's type or never gets there."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .kinks import Kinks
from .storage_nodes import StorageNodes, is_narrow, promoted
from .tape import Unsupported

Handler = Callable[..., Any]


class Functions(TorchFunctionMode):
    def __init__(self, storages: StorageNodes) -> None:
        super().__init__()
        self.storages = storages
        self.kinks = Kinks(storages)
        self.contracting = False  # Inside an einsum that sums over an index.
        self.calling = ""  # The function that the reference called last.

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.kinks.attach()
        handler = _HANDLERS.get(func)
        kwargs = kwargs or {}
        self.calling = getattr(func, "__name__", "")
        if handler is not None:
            return handler(self, func, *args, **kwargs)
        try:
            return func(*args, **kwargs)
        except RuntimeError:
            if not any(map(is_narrow, (*args, *kwargs.values()))):
                raise
        # Some functions compare their operands' types before the recorder can widen them.
        return func(*map(_widened, args), **{name: _widened(value) for name, value in kwargs.items()})


def _widened(value: Any) -> Any:
    return value.clone() if is_narrow(value) else value  # The recorder makes every result float64.


def _fused(handler: Handler) -> Handler:
    """For what reaches the recorder as several ops, but counts as one. Its result has its first operand's type."""

    def one_op(mode: Functions, func: Handler, *args: Any, **kwargs: Any) -> Tensor:
        with mode.storages.fusing():
            result: Tensor = handler(mode, func, *args, **kwargs)
        first = args[0] if args else kwargs.get("input", kwargs.get("query", result))
        mode.storages.store(result, mode.storages.dtype_of(first))
        return result

    return one_op


def _convert(mode: Functions, tensor: Tensor, dtype: torch.dtype, copy: bool = False) -> Tensor:
    have = mode.storages.dtype_of(tensor)
    if have is dtype and not copy:
        return tensor
    convert = torch.ops.aten._to_copy.default
    result = convert(tensor, dtype=dtype)
    if result.requires_grad and dtype.itemsize == 2:
        # Its gradient is kept in 16 bits too, which autograd cannot see while all is float64.
        result.register_hook(lambda g: None if g is None else convert(convert(g, dtype=dtype), dtype=have))
    return result


def _to(mode: Functions, func: Handler, tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    for target in (*args, *kwargs.values()):
        dtype = mode.storages.dtype_of(target) if isinstance(target, Tensor) else target
        if isinstance(dtype, torch.dtype):
            return _convert(mode, tensor, dtype, kwargs.get("copy", False))
    return func(tensor, *args, **kwargs)


def _has_tensors(data: Any) -> bool:
    return isinstance(data, Tensor) or (isinstance(data, (list, tuple)) and any(map(_has_tensors, data)))


def _stacked(data: Any) -> Tensor:
    if isinstance(data, (list, tuple)):
        return torch.stack([_stacked(item) for item in data])
    return data.reshape(()) if isinstance(data, Tensor) else torch.tensor(data)


def _result_type(mode: Functions, func: Handler, *operands: Any) -> Any:
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    dtype = func(*operands)
    return (promoted(mode.storages.dtype_of, tensors) or torch.float32) if dtype is torch.float64 else dtype


def _scaled_mm(
    mode: Functions,
    func: Handler,
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    scale_result: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Tensor:
    by_rows = scale_a.numel() in (1, a.size(0)) and scale_b.numel() in (1, b.size(1))
    if scale_result is not None or not by_rows:
        raise Unsupported("the reference calls torch._scaled_mm with scales by block, or of the result")
    result = _convert(mode, a, torch.float32) @ _convert(mode, b, torch.float32)
    result = result * scale_a.reshape(-1, 1) * scale_b.reshape(1, -1)
    return _convert(mode, result if bias is None else result + bias, out_dtype or mode.storages.dtype_of(a))


def _from_data(mode: Functions, func: Handler, data: Any, *args: Any, **kwargs: Any) -> Tensor:
    dtype = kwargs.get("dtype")
    if isinstance(data, (list, tuple)) and _has_tensors(data):
        # PyTorch would read them as plain numbers, and their error bounds would be lost.
        stacked = _stacked(data).detach()
        return stacked if dtype is None else _convert(mode, stacked, dtype)
    if dtype is None or not dtype.is_floating_point:
        return func(data, *args, **kwargs)
    if isinstance(data, Tensor):
        return _convert(mode, data, dtype, copy=func is torch.tensor)
    tensor = func(data, *args, **{**kwargs, "dtype": torch.float64})
    mode.storages.enter(tensor, dtype)
    return tensor


def _item(mode: Functions, func: Handler, tensor: Tensor) -> Any:
    # A tensor of rank 0 serves almost everywhere that a float does, and keeps its error bound.
    if tensor.dtype is torch.float64 and tensor.numel() == 1 and mode.storages.is_tracked(tensor):
        return tensor.detach().reshape(()).clone()
    return func(tensor)


@contextlib.contextmanager
def math_on_items() -> Iterator[None]:
    """Makes `math.sqrt(x.item())` keep the bound that `item` kept."""

    def extended(name: str, plain: Handler) -> Handler:
        def function(x: Any, *more: Any) -> Any:
            if isinstance(x, Tensor) and x.is_floating_point() and x.numel() == 1 and not more:
                return getattr(torch, name)(x.reshape(()))
            return plain(x, *more)

        return function

    originals = {name: getattr(math, name) for name in "sqrt exp expm1 log log2 log1p tanh erf sin cos".split()}
    vars(math).update({name: extended(name, plain) for name, plain in originals.items()})
    try:
        yield
    finally:
        vars(math).update(originals)


def _export(mode: Functions, func: Handler, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    if func is not Tensor.tolist and tensor.dtype is torch.float64:
        raise Unsupported("the reference computes outside PyTorch, where its rounding cannot be bounded")
    mode.storages.assume_exact(tensor)
    return func(tensor, *args, **kwargs)


def _einsum(mode: Functions, func: Handler, equation: Any, *operands: Any) -> Tensor:
    inputs, arrow, output = str(equation).partition("->")
    mode.contracting = any(
        letter not in output if arrow else inputs.count(letter) > 1 for letter in inputs if letter.isalpha()
    )
    try:
        return func(equation, *operands)
    finally:
        mode.contracting = False


def _rms_norm(
    mode: Functions, _: Handler, input: Tensor, normalized_shape: Any, weight: Any = None, eps: Any = None
) -> Tensor:
    if eps is None:
        # PyTorch takes it from the type that it computes in.
        wide = mode.storages.dtype_of(input) is torch.float64
        eps = torch.finfo(torch.float64 if wide else torch.float32).eps
    axes = list(range(-len(normalized_shape), 0))
    result = input * torch.rsqrt((input * input).mean(axes, keepdim=True) + eps)
    return result if weight is None else result * weight


def _add_scaled(mode: Functions, func: Handler, total: Tensor, *operands: Any, **kwargs: Any) -> Any:
    """`addcmul` and `addcdiv`, whose `value` may be what `item` gave."""
    if not isinstance(kwargs.get("value"), Tensor) or len(operands) != 2:
        return func(total, *operands, **kwargs)
    return func(total, operands[0] * kwargs.pop("value"), operands[1], **kwargs)


def _for_each(mode: Functions, func: Handler, tensors: Any, *args: Any, **kwargs: Any) -> list[Tensor]:
    """A `torch._foreach_*` op, one tensor at a time. Optimizers and gradient clipping use these on a GPU."""
    name = func.__name__.removeprefix("_foreach_")
    results = []
    for number, tensor in enumerate(tensors):
        operands = [value[number] if isinstance(value, (tuple, list)) else value for value in args]
        options = {"value": operands.pop()} if name.startswith("addc") and len(operands) == 3 else kwargs
        results.append(mode.__torch_function__(getattr(Tensor, name), (), (tensor, *operands), options))
    return results


def _topk(mode: Functions, func: Handler, *args: Any, **kwargs: Any) -> Any:
    # Without `sorted` the order is up to the device, and the CPU's would be one that no kernel has.
    kwargs.pop("sorted", None)
    return func(*args[:4], **kwargs)


def _attention(
    mode: Functions,
    func: Handler,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Attention in one fixed form, since PyTorch picks among several algorithms by shape and version."""
    if enable_gqa:
        key = key.repeat_interleave(query.size(-3) // key.size(-3), -3)
        value = value.repeat_interleave(query.size(-3) // value.size(-3), -3)
    scores = query @ key.transpose(-1, -2) * (query.size(-1) ** -0.5 if scale is None else scale)
    if is_causal:
        scores = scores.masked_fill(torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1), -math.inf)
    if attn_mask is None:
        weights = scores.softmax(-1)
    else:
        scores = scores.masked_fill(~attn_mask, -math.inf) if attn_mask.dtype is torch.bool else scores + attn_mask
        weights = torch.ops.aten._safe_softmax(scores, -1)
    return F.dropout(weights, dropout_p) @ value


_HANDLERS: dict[Any, Handler] = {
    Tensor.dtype.__get__: lambda mode, _, tensor: mode.storages.dtype_of(tensor),
    Tensor.element_size: lambda mode, _, tensor: mode.storages.dtype_of(tensor).itemsize,
    Tensor.itemsize.__get__: lambda mode, _, tensor: mode.storages.dtype_of(tensor).itemsize,
    Tensor.nbytes.__get__: lambda mode, _, tensor: mode.storages.dtype_of(tensor).itemsize * tensor.numel(),
    torch.result_type: _result_type,
    torch._scaled_mm: _scaled_mm,
    Tensor.to: _to,
    Tensor.type: _to,
    Tensor.type_as: _to,
    Tensor.double: lambda mode, _, tensor, **kwargs: _convert(mode, tensor, torch.float64),
    Tensor.float: lambda mode, _, tensor, **kwargs: _convert(mode, tensor, torch.float32),
    Tensor.half: lambda mode, _, tensor, **kwargs: _convert(mode, tensor, torch.float16),
    Tensor.bfloat16: lambda mode, _, tensor, **kwargs: _convert(mode, tensor, torch.bfloat16),
    torch.tensor: _from_data,
    torch.as_tensor: _from_data,
    Tensor.item: _item,
    Tensor.tolist: _export,
    Tensor.numpy: _export,
    Tensor.__array__: _export,
    torch.einsum: _einsum,
    torch.topk: _topk,
    Tensor.topk: _topk,
    torch.rms_norm: _fused(_rms_norm),
    F.rms_norm: _fused(_rms_norm),
    F.scaled_dot_product_attention: _fused(_attention),
    F.cross_entropy: _fused(lambda _, func, *args, **kwargs: func(*args, **kwargs)),
    **dict.fromkeys((Tensor.addcmul, Tensor.addcmul_, Tensor.addcdiv, Tensor.addcdiv_), _add_scaled),
    **{
        getattr(torch, name): _for_each
        for name in dir(torch)
        if name.startswith("_foreach_") and hasattr(Tensor, name.removeprefix("_foreach_"))
    },
}
