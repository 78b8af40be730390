"""torch's ops on symbolic tensors. An op with no rule here gives a tensor whose layout may not be asked for."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from kwitness.prove import computed, gradients, paths, views
from kwitness.prove.computed import COMPUTED, OPERATORS, Call, Ranked, device_named, leaves_of
from kwitness.prove.numbers import Int, SymbolicFloat, any_bool, any_int, equal, surely
from kwitness.prove.tensors import (
    CUDA,
    HOST,
    NotModelled,
    SymbolicTensor,
    View,
    allocate,
    allocate_like,
    fits_32_bits,
    view_of,
)

_OPERATOR_TYPES = torch._ops.OpOverload, torch._ops.OpOverloadPacket


class Size(tuple[Int, ...]):
    __class__ = property(lambda self: torch.Size)

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return Size(item) if isinstance(index, slice) else item

    def __add__(self, other: Any) -> "Size":
        return Size((*self, *other))

    def numel(self) -> Int:
        return math.prod(self)


def _any_element(x: Any) -> Any:
    if isinstance(getattr(x, "known", None), str) or x.dtype.is_floating_point:
        return SymbolicFloat()
    return any_bool() if x.dtype == torch.bool else any_int()


def _address(x: View) -> Int:
    storage = x.storage
    if storage.address is None:
        storage.address = any_int("address", 0, 1 << 56) * storage.alignment
    return storage.address + x.offset


def _is_contiguous(x: View, memory_format: Any = torch.contiguous_format) -> bool:
    if memory_format != torch.contiguous_format:
        raise NotModelled(str(memory_format))
    return x.is_contiguous()


def _strides(x: View, dim: int | None = None) -> Any:
    return tuple(map(x.stride, range(len(x.shape)))) if dim is None else x.stride(views.axis_of(dim, len(x.shape)))


# What a launcher may ask of a tensor.
_PROPERTIES: dict[str, Callable[[View], Any]] = {
    "shape": lambda x: Size(x.shape),
    "ndim": lambda x: len(x.shape),
    "dtype": lambda x: x.dtype,
    "device": lambda x: x.device,
    "layout": lambda x: torch.strided,
    "itemsize": lambda x: x.dtype.itemsize,
    "nbytes": lambda x: x.numel() * x.dtype.itemsize,
    "is_cuda": lambda x: x.device == CUDA,
    "is_cpu": lambda x: x.device == HOST,
    **dict.fromkeys(("is_meta", "is_sparse", "is_xpu", "is_mps", "is_nested", "is_quantized"), lambda x: False),
}
_QUERIES: dict[str, Callable[..., Any]] = {
    "size": lambda x, dim=None: Size(x.shape) if dim is None else x.shape[dim],
    "stride": _strides,
    "numel": View.numel,
    "nelement": View.numel,
    **dict.fromkeys(("dim", "ndimension"), lambda x: len(x.shape)),
    "__len__": lambda x: x.shape[0].__index__(),
    "element_size": lambda x: x.dtype.itemsize,
    "is_contiguous": _is_contiguous,
    "is_floating_point": lambda x: x.dtype.is_floating_point,
    "is_complex": lambda x: x.dtype.is_complex,
    "get_device": lambda x: 0 if x.device == CUDA else -1,
    "data_ptr": _address,
    "storage_offset": lambda x: any_int("offset", 0),
}


def _copy(x: View, dtype: Any = None, device: Any = None, memory_format: Any = None, **others: Any) -> View:
    dtype, device = dtype or x.dtype, device_named(device, x.device)
    if memory_format == torch.contiguous_format:
        return allocate(x.shape, dtype, device)
    if memory_format not in (None, torch.preserve_format):
        raise NotModelled(str(memory_format))
    return allocate_like(x, dtype, device)


def _to(x: View, *args: Any, copy: bool = False, non_blocking: bool = False, **options: Any) -> View:
    for given in args:
        if isinstance(given, Tensor):
            options |= {"dtype": given.dtype, "device": given.device}
        elif isinstance(given, bool):
            raise NotModelled("`to` with flags by position")
        else:
            options["dtype" if isinstance(given, torch.dtype) else "device"] = given
    moves = device_named(options.get("device"), x.device) != x.device
    if non_blocking and moves:
        paths.give_up("a copy that does not block is not modelled")
    if not copy and not moves and options.get("dtype") in (None, x.dtype):
        if options.get("memory_format") in (None, torch.preserve_format):
            return x
        raise NotModelled("`to` with a memory format")
    result = _copy(x, **options)
    if {x.dtype, result.dtype} <= {torch.int32, torch.int64}:
        limits = x.storage.limits
        if not limits or result.dtype == torch.int64 or fits_32_bits(*limits):
            result.storage.take_values(x)
    return result


def _new(x: View, *args: Any, size: Any = None, dtype: Any = None, device: Any = None, **others: Any) -> View:
    if others.get("memory_format") not in (None, torch.contiguous_format) or others.get("out") is not None:
        raise NotModelled("this way to allocate")
    return allocate(views.sizes_in(args if size is None else [size]), dtype or x.dtype, device_named(device, x.device))


def _cast(dtype: torch.dtype) -> Callable[[View], View]:
    return lambda x: _to(x, dtype)


_TYPES = {"float": torch.float32, "double": torch.float64, "half": torch.float16, "bfloat16": torch.bfloat16}
_TYPES |= {"int": torch.int32, "long": torch.int64, "short": torch.int16, "bool": torch.bool, "byte": torch.uint8}

# These take the layout of their first argument, and give a layout or several.
_ON_LAYOUTS: dict[str, Callable[..., Any]] = {
    **{name: getattr(views, name) for name in "view reshape flatten unflatten contiguous permute transpose".split()},
    **{name: getattr(views, name) for name in "squeeze unsqueeze expand select narrow split chunk unbind".split()},
    **{name: _cast(dtype) for name, dtype in _TYPES.items()},
    "__getitem__": views.subscript,
    "as_strided": views.as_strided,
    "t": views.reverse_axes,
    **dict.fromkeys(("swapaxes", "swapdims"), views.transpose),
    **dict.fromkeys(("movedim", "moveaxis"), views.movedim),
    "broadcast_to": views.expand,
    "view_as": lambda x, other: views.view(x, other.shape),
    "reshape_as": lambda x, other: views.reshape(x, other.shape),
    "expand_as": lambda x, other: views.expand(x, other.shape),
    "to": _to,
    "type_as": _to,
    "cuda": lambda x, device=None, **options: _to(x, CUDA, **options),
    "cpu": lambda x: _to(x, HOST),
    "clone": _copy,
}
# The same, but no gradient flows through them.
_DETACHED: dict[str, Callable[..., Any]] = {
    "detach": lambda x: x.but(),
    **dict.fromkeys(("empty_like", "zeros_like", "ones_like", "rand_like", "randn_like"), _copy),
    "full_like": lambda x, fill_value, **options: _copy(x, **options),
    **dict.fromkeys(("new_empty", "new_zeros", "new_ones"), _new),
    "new_full": lambda x, size, fill_value, **options: _new(x, size, **options),
}


_RULES = {*_QUERIES, *_ON_LAYOUTS, *_DETACHED, *COMPUTED}
_CHANGE_LAYOUT = set(
    "resize_ resize_as_ set_ as_strided_ t_ transpose_ squeeze_ unsqueeze_ swapaxes_ swapdims_".split()
)
_UPDATES = {"__setitem__", *(f"__i{name}__" for name in OPERATORS)}


def _forget_contents(tensor: Any) -> None:
    """One whose layout is not known may be a view of anything."""
    known = getattr(tensor, "known", "")
    for storage in paths.current().storages:
        if isinstance(known, str) or storage.family == known.storage.family:
            storage.contents, storage.limits = "", ()


@functools.cache
def _gives_tensors(name: str) -> bool:
    """Whether ATen has an op of this name, that gives tensors."""
    packet = None if name.startswith("_") else getattr(torch.ops.aten, name, None)
    if not isinstance(packet, torch._ops.OpOverloadPacket):
        return False
    results = [getattr(packet, form)._schema.returns for form in packet.overloads() if "out" not in form]
    return any(returns and "Tensor" in str(returns[0].type) for returns in results)


def _is_plain_op(name: str, function: Any, leaves: list[Any]) -> bool:
    """Whether it only computes tensors: it launches none of the user's kernels, and calls nothing back."""
    if isinstance(function, _OPERATOR_TYPES):
        return _gives_tensors(name.partition(".")[0])
    is_torchs = _gives_tensors(name) or getattr(function, "__module__", "") == "torch.nn.functional"
    return is_torchs and not any(map(callable, leaves))


def _result(name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if name not in _RULES or (name not in COMPUTED and (not args or "out" in kwargs)):
        raise NotModelled(f"torch's {name}")
    call = Call(function, args, {key: value for key, value in kwargs.items() if key != "out"})
    if name == "__getitem__" and isinstance(args[1], Tensor):
        return computed.indexed(call)
    if name not in COMPUTED:
        return (_QUERIES | _ON_LAYOUTS | _DETACHED)[name](view_of(args[0]), *args[1:], **kwargs)
    result = COMPUTED[name](call)
    if "out" in kwargs:
        # A target of the right shape keeps its layout.
        shape = view_of(kwargs["out"]).shape
        if isinstance(result, Ranked) or len(shape) != len(result.shape):
            raise NotModelled(f"torch's {name} with `out`")
        if not all(map(surely, map(equal, shape, result.shape))):
            raise NotModelled(f"torch's {name} with an `out` of another shape")
    return result


def dispatch(name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    kwargs = {key: value for key, value in kwargs.items() if key != "out" or value is not None}
    leaves = list(leaves_of([*args, *kwargs.values()]))
    flows = torch.is_grad_enabled() and name not in _DETACHED and any(getattr(x, "needs_grad", False) for x in leaves)
    name = name.partition(".")[0] if name.partition(".")[0].endswith("_") else name  # As aten.add_.Tensor.
    if isinstance(function, _OPERATOR_TYPES) and not str(function).startswith("aten."):
        paths.give_up(f"the operator {function} is not modelled")
    if name in _CHANGE_LAYOUT:
        paths.give_up(f"{name}, which changes a tensor's layout in place, is not modelled")
    if name in _UPDATES or (name.endswith("_") and not name.endswith("__")) or kwargs.get("inplace"):
        target = args[0] if args else kwargs.get("tensor")
        _forget_contents(target)
        if flows and type(target) is SymbolicTensor:
            target.needs_grad = True
        return None if name == "__setitem__" else target
    try:
        result = _result(name, function, args, kwargs)
    except NotModelled as error:
        if name in _QUERIES:
            paths.give_up(f"the result of {error} is not modelled")
        if name not in _RULES and not _is_plain_op(name, function, leaves):
            paths.give_up(f"{name} is not modelled")
        for target in leaves_of(kwargs.get("out", ())):
            _forget_contents(target)
            target.known = str(error)  # It may have been resized.
        return SymbolicTensor(str(error), flows)
    if name in _QUERIES:
        return result
    if "out" in kwargs:
        _forget_contents(kwargs["out"])
        return kwargs["out"]
    if args and result is getattr(args[0], "known", None):
        return args[0]

    def tensor(view: View) -> SymbolicTensor:
        return SymbolicTensor(view, bool(kwargs.get("requires_grad")) or (flows and view.dtype.is_floating_point))

    if name == "contiguous":
        copy = tensor(result)
        copy.made_contiguous_from = args[0]
        return copy
    if isinstance(result, Ranked):
        return Ranked(*map(tensor, result))
    return tuple(map(tensor, result)) if isinstance(result, tuple) else tensor(result)


class SymbolicMode(TorchFunctionMode):
    """Catches what the methods and the replaced functions do not: other ops, and those on real tensors."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        if (custom := gradients.custom_op_of(func)) is not None:
            with self:
                return custom(*args, **kwargs)
        if not any(isinstance(x, Tensor) for x in leaves_of([*args, *kwargs.values()])):
            if not _gives_tensors(name) and not isinstance(func, _OPERATOR_TYPES):
                return func(*args, **kwargs)
        if name == "__get__":
            name = func.__self__.__name__
            if name not in vars(SymbolicTensor):
                paths.give_up(f"a tensor's {name} is not modelled")
            return getattr(SymbolicTensor(view_of(args[0])), name)
        if args and isinstance(args[0], Tensor) and name in _BY_HAND:
            return getattr(SymbolicTensor(view_of(args[0])) if type(args[0]) is not SymbolicTensor else args[0], name)(
                *args[1:], **kwargs
            )
        return dispatch(name, func, args, kwargs)


def _asked(tensor: Any, question: Callable[[View], Any]) -> Any:
    try:
        return question(view_of(tensor))
    except NotModelled as error:
        paths.give_up(f"the result of {error} is not modelled")


def _set_needs_grad(tensor: SymbolicTensor, requires_grad: bool = True) -> Any:
    tensor.needs_grad = requires_grad
    return tensor


def _refuse(what: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: paths.give_up(f"{what} is not modelled")


_BY_HAND: dict[str, Any] = {
    "item": _any_element,
    "__bool__": lambda x: any_bool(),
    "__index__": lambda x: any_int().__index__(),
    "__iter__": lambda x: iter(_asked(x, lambda view: x.unbind(0))),
    "__hash__": lambda x: id(x),
    "__repr__": lambda x: repr(SymbolicFloat()),
    "__format__": lambda x, spec: repr(SymbolicFloat()),
    "type": lambda x, dtype=None: x.to(dtype) if isinstance(dtype, torch.dtype) else _refuse("Tensor.type")(),
    "requires_grad_": _set_needs_grad,
}


def _replace_function(name: str) -> None:
    """torch's own would ask a symbolic size for its value before any mode saw the call."""
    plain = getattr(torch, name)

    @functools.wraps(plain)
    def function(*args: Any, **kwargs: Any) -> Any:
        return dispatch(name, plain, args, kwargs) if paths.running else plain(*args, **kwargs)

    setattr(torch, name, function)


def install() -> None:
    def method(name: str) -> Callable[..., Any]:
        plain = getattr(Tensor, name)
        return lambda *args, **kwargs: dispatch(name, plain, args, kwargs)

    members: dict[str, Any] = {name: method(name) for name in _RULES | _UPDATES if hasattr(Tensor, name)}
    members |= {name: method(name) for name in ("fill_", "add_", "mul_", "div_", "clamp_", "masked_fill_")}
    members |= {name: property(functools.partial(_asked, question=ask)) for name, ask in _PROPERTIES.items()}
    members |= _BY_HAND | {
        "T": property(lambda x: x.t()),
        "mT": property(lambda x: x.transpose(-2, -1)),
        "data": property(lambda x: x.detach(), _refuse("setting a tensor's data")),
        "requires_grad": property(lambda x: x.needs_grad, _set_needs_grad),
        "__torch_function__": classmethod(
            lambda cls, *call, **others: SymbolicMode().__torch_function__(*call, **others)
        ),
    }
    for name, member in members.items():
        setattr(SymbolicTensor, name, member)
    for name in _RULES - set(_TYPES):
        if callable(getattr(torch, name, None)) and not name.startswith("_"):
            _replace_function(name)
