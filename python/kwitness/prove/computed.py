"""The layouts of the tensors that torch's ops compute. Where ATen's choice is hard to foretell, the order is any."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from kwitness.prove import views
from kwitness.prove.numbers import Int, any_of, equal, greater_of, is_symbolic, less, surely
from kwitness.prove.tensors import (
    CUDA,
    HOST,
    NotModelled,
    Sizes,
    View,
    allocate,
    allocate_in_any_order,
    as_indices,
    view_of,
)

_ONES = torch.ones  # Before it is replaced.


class Ranked(NamedTuple):
    values: Any
    indices: Any


def leaves_of(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from leaves_of(item)
    else:
        yield value


def device_named(given: Any, usual: torch.device) -> torch.device:
    if given is None:
        return usual
    return HOST if not isinstance(given, int) and str(given).startswith("cpu") else CUDA


class Call:
    """One call of an op whose result's type is found by running it on single elements."""

    def __init__(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self._function, self.args, self.kwargs = function, args, kwargs

    def operands(self) -> list[View]:
        return [view_of(x) for x in leaves_of([*self.args, *self.kwargs.values()]) if isinstance(x, Tensor)]

    def argument(self, position: int, name: str, usual: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, usual)

    def device(self) -> torch.device:
        devices = [x.device for x in self.operands()]
        usual = CUDA if CUDA in devices else HOST if devices else device_named(torch.get_default_device(), HOST)
        return device_named(self.kwargs.get("device"), usual)

    def dtype(self) -> torch.dtype:
        def small(value: Any) -> Any:
            if isinstance(value, tuple | list):
                return tuple(map(small, value))
            if isinstance(value, Tensor):
                return _ONES((1,) * len(view_of(value).shape), dtype=view_of(value).dtype)
            return (1 if isinstance(value, int) else 1.0) if is_symbolic(value) else value

        if torch.is_autocast_enabled("cuda"):
            raise NotModelled("an op under autocast")
        with torch._C.DisableTorchFunction():
            kwargs = {name: small(value) for name, value in self.kwargs.items() if name not in _PLACING}
            args = small(self.args)
            try:
                result = self._function(*args, **kwargs)
            except Exception as error:
                raise NotModelled(f"this use of {self._function.__name__}") from error
            if not isinstance(result, Tensor):
                raise NotModelled(f"this use of {self._function.__name__}")
            return result.dtype

    def allocate(self, shape: Sequence[Int]) -> View:
        return allocate(shape, self.dtype(), self.device())

    def allocate_after_operands(self, shape: Sequence[Int], dtype: torch.dtype | None = None) -> View:
        """Row-major if all the operands are."""
        if all(x.is_surely_contiguous() for x in self.operands()):
            return allocate(shape, dtype or self.dtype(), self.device()).but(exact=False)
        return allocate_in_any_order(tuple(shape), dtype or self.dtype(), self.device())

    def axis(self, position: int, usual: int | None = None) -> int:
        """The `dim` of the first operand."""
        dim, rank = self.argument(position, "dim", usual), len(self.operands()[0].shape)
        if type(dim) is not int or rank == 0:
            raise NotModelled(f"this use of {self._function.__name__}")
        return views.axis_of(dim, rank)


_PLACING = ("device", "generator", "pin_memory", "requires_grad")


def _broadcast(shapes: Sequence[Sizes]) -> Sizes:
    result: list[Int] = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if surely(equal(result[axis], 1)):
                result[axis] = size
            elif not surely(equal(size, 1)) and size != result[axis] and size != 1:
                if result[axis] != 1:
                    raise RuntimeError("the sizes do not broadcast")
                result[axis] = size
    return tuple(result)


def _pointwise(call: Call) -> View:
    operands = call.operands()
    shape = _broadcast([x.shape for x in operands])
    # With a broadcast, an odd stride on an axis of size 1 can make TensorIterator reorder the others.
    is_plain = (
        len(shape) < 3
        or all(x.exact for x in operands)
        or all(
            not x.shape or (len(x.shape) == len(shape) and all(map(surely, map(equal, x.shape, shape))))
            for x in operands
        )
    )
    if is_plain and all(x.is_surely_contiguous() for x in operands):
        return call.allocate(shape).but(exact=False)
    return allocate_in_any_order(shape, call.dtype(), call.device())


def _like_first(call: Call) -> View:
    return call.allocate_after_operands(call.operands()[0].shape)


def _resized(shape: Sizes, axis: int, size: Int) -> Sizes:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _reduced(call: Call) -> tuple[Sizes, Int]:
    """The shape of a reduction, and how many elements go into each of its own."""
    shape, dim = call.operands()[0].shape, call.argument(1, "dim", call.kwargs.get("axis"))
    if type(dim) is bool:
        raise NotModelled("a flag in the place of a dim")
    rank = len(shape)
    axes = list(range(rank)) if dim in (None, (), []) else [views.axis_of(d, rank) for d in views.sizes_in([dim])]
    keeps = call.argument(2, "keepdim", call.kwargs.get("keepdims", False))
    kept = tuple(1 if axis in axes else size for axis, size in enumerate(shape) if keeps or axis not in axes)
    return kept, math.prod(size for axis, size in enumerate(shape) if axis in axes)


def _reduction(call: Call) -> View:
    return call.allocate_after_operands(_reduced(call)[0])


def _reduction_by_keywords(call: Call, positions: int) -> View:
    """For one that has other parameters, after its first `positions`, than `sum` has."""
    if len(call.args) > positions:
        raise NotModelled("a reduction with its options by position")
    return _reduction(call)


def _place_of_extreme(call: Call) -> View:
    shape, count = _reduced(call)
    return as_indices(call.allocate_after_operands(shape, torch.int64), count)


def _extreme(call: Call) -> View | Ranked:
    x, *others = call.operands()
    if others:
        return _pointwise(call)
    values = call.allocate_after_operands(_reduced(call)[0], x.dtype)
    is_whole = call.argument(1, "dim", call.kwargs.get("axis")) is None
    return values if is_whole else Ranked(values, _place_of_extreme(call))


def _ranked(call: Call, axis: int, count: Int = None) -> Ranked:
    x = call.operands()[0]
    shape = x.shape if count is None else _resized(x.shape, axis, count)
    values, indices = (call.allocate_after_operands(shape, dtype) for dtype in (x.dtype, torch.int64))
    return Ranked(values, as_indices(indices, x.shape[axis], unique=len(shape) == 1))


def _picked(call: Call, shape_for: Callable[[Sizes, Sizes], Sizes]) -> View:
    """The elements of the first operand that the second names."""
    operands = call.operands()
    if len(operands) != 2 or operands[1].dtype not in (torch.int32, torch.int64) or not call.args:
        raise NotModelled("this way to index")
    x, index = operands
    return call.allocate_after_operands(shape_for(x.shape, index.shape), x.dtype)


def indexed(call: Call) -> View:
    """`x[index]`, for one tensor of ints."""
    if not isinstance(call.args[1], Tensor):
        raise NotModelled("indexing by a list or by several tensors")
    return _picked(call, lambda shape, index: (*index, *shape[1:]))


def _interleaved(call: Call) -> View:
    x, axis, (count,) = call.operands()[0], call.axis(2), views.sizes_in([call.argument(1, "repeats")])
    return call.allocate_after_operands(_resized(x.shape, axis, x.shape[axis] * count), x.dtype)


def _einsum(call: Call) -> View:
    spelling = call.args[0].replace(" ", "") if isinstance(call.args[0], str) else ""
    if "->" not in spelling or "." in spelling:
        raise NotModelled("this use of einsum")
    given, wanted = spelling.split("->")
    sizes = [dict(zip(names, x.shape, strict=True)) for names, x in zip(given.split(","), call.operands(), strict=True)]
    shape = tuple(_broadcast([(own[name],) for own in sizes if name in own])[0] for name in wanted)
    if len(sizes) < 2:
        raise NotModelled("an einsum that may be a view")
    return allocate_in_any_order(shape, call.dtype(), call.device())


def _product(call: Call) -> View:
    a, b = (x.shape for x in call.operands())
    if len(a) < 2 or len(b) < 2:
        raise NotModelled("a product with a vector")
    shape = (*_broadcast([a[:-2], b[:-2]]), a[-2], b[-1])
    if len(shape) == 2:
        return call.allocate(shape)
    return allocate_in_any_order(shape, call.dtype(), call.device())


def _joined(call: Call, is_stack: bool) -> View:
    parts, dim = call.operands(), call.argument(1, "dim", 0)
    shapes = [views.unsqueeze(x, dim).shape if is_stack else x.shape for x in parts]
    if len({len(shape) for shape in shapes}) > 1:
        raise NotModelled("cat of an empty tensor of another rank")
    shape = list(shapes[0])
    shape[dim] = sum(other[dim] for other in shapes)
    # From rank 4 on, operands that look channels-last give such a result.
    if len(shape) < 4:
        return call.allocate(shape)
    return allocate_in_any_order(tuple(shape), call.dtype(), call.device())


def _padded(call: Call) -> View:
    shape, pads = list(call.operands()[0].shape), views.sizes_in([call.argument(1, "pad")])
    for number, pad in enumerate(pads):
        shape[-1 - number // 2] += pad
    if len(shape) < 4 and surely(any_of(less(0, pad) for pad in pads)):
        return call.allocate(shape)
    return allocate_in_any_order(tuple(shape), call.dtype(), call.device())


def _repeated(call: Call) -> View:
    x, counts = call.operands()[0], views.sizes_in(call.args[1:] or [call.kwargs["repeats"]])
    shape = (1,) * (len(counts) - len(x.shape)) + x.shape
    return allocate([size * count for size, count in zip(shape, counts, strict=True)], x.dtype, x.device)


def _linear(call: Call) -> View:
    x, weight, *_ = call.operands()
    if len(x.shape) != 2 or len(weight.shape) != 2:
        return allocate_in_any_order((*x.shape[:-1], *weight.shape[:-1]), call.dtype(), x.device)
    return call.allocate((x.shape[0], weight.shape[0]))


def _filled(call: Call, sizes: Sequence[Any]) -> View:
    if call.kwargs.get("memory_format") not in (None, torch.contiguous_format):
        raise NotModelled("a memory format")
    shape = views.sizes_in([call.kwargs["size"]] if "size" in call.kwargs else sizes)
    fill = call.argument(1, "fill_value") if len(sizes) < len(call.args) or "fill_value" in call.kwargs else 0.0
    usual = torch.bool if type(fill) is bool else torch.int64 if isinstance(fill, int) else torch.get_default_dtype()
    if not isinstance(fill, int | float):
        raise NotModelled("a fill that is not a number")
    return allocate(shape, call.kwargs.get("dtype") or usual, call.device())


def _arange(call: Call) -> View:
    if not call.args or {"start", "end", "step"} & set(call.kwargs):
        raise NotModelled("arange with keywords")
    start, end, step = views.sizes_in((0, *call.args, 1) if len(call.args) == 1 else (*call.args, 1)[:3])
    view = allocate((greater_of(-((start - end) // step), 0),), call.kwargs.get("dtype") or torch.int64, call.device())
    return as_indices(view, end, unique=True, start=start) if step > 0 else view


def _permutation(call: Call) -> View:
    (count,) = shape = views.sizes_in([call.argument(0, "n")])
    return as_indices(allocate(shape, call.kwargs.get("dtype") or torch.int64, call.device()), count, unique=True)


def _random_ints(call: Call) -> View:
    shape = call.kwargs["size"] if "size" in call.kwargs else call.args[-1]
    return allocate(views.sizes_in([shape]), call.kwargs.get("dtype") or torch.int64, call.device())


def _from_data(call: Call) -> View:
    shape, data = [], call.argument(0, "data")
    while isinstance(data, tuple | list):
        shape.append(len(data))
        data = data[0] if data else 0
    if not isinstance(data, int | float):
        raise NotModelled("a tensor made of other objects")
    return call.allocate(shape)


_POINTWISE = """
    add sub mul div true_divide floor_divide remainder fmod pow neg abs sign exp exp2 expm1 log log2 log1p sqrt rsqrt
    reciprocal square sin cos tanh sigmoid erf floor ceil round trunc clamp clamp_min clamp_max clip maximum minimum
    eq ne lt le gt ge logical_and logical_or logical_not bitwise_and bitwise_or bitwise_not isnan isinf isfinite
    nan_to_num lerp addcmul addcdiv relu silu gelu softplus logsigmoid leaky_relu elu mish hardtanh tan atan atan2 sinh
    cosh log10 logaddexp logit bitwise_xor logical_xor copysign fmax fmin rsub multiply divide subtract negative
""".split()
OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()

COMPUTED: dict[str, Callable[[Call], View | Ranked]] = {
    **dict.fromkeys(_POINTWISE, _pointwise),
    **{f"__{side}{name}__": _pointwise for name in OPERATORS for side in ("", "r")},
    **{f"__{name}__": _pointwise for name in "eq ne lt le gt ge neg abs invert".split()},
    **dict.fromkeys(("where", "masked_fill"), _pointwise),
    "pad": _padded,
    "repeat": _repeated,
    "linear": _linear,
    **dict.fromkeys("cumsum cumprod softmax log_softmax normalize flip roll tril triu".split(), _like_first),
    **dict.fromkeys("sum nansum mean amax amin any all prod logsumexp count_nonzero".split(), _reduction),
    **dict.fromkeys(("var", "std"), lambda call: _reduction_by_keywords(call, 2)),
    **dict.fromkeys(("norm", "vector_norm"), lambda call: _reduction_by_keywords(call, 1)),
    **dict.fromkeys(("max", "min"), _extreme),
    **dict.fromkeys(("argmax", "argmin"), _place_of_extreme),
    "sort": lambda call: _ranked(call, call.axis(1, -1)),
    "argsort": lambda call: _ranked(call, call.axis(1, -1)).indices,
    "topk": lambda call: _ranked(call, call.axis(2, -1), *views.sizes_in([call.argument(1, "k")])),
    "gather": lambda call: _picked(call, lambda shape, index: index),
    "index_select": lambda call: _picked(call, lambda shape, index: _resized(shape, call.axis(1), math.prod(index))),
    "repeat_interleave": _interleaved,
    "outer": lambda call: call.allocate_after_operands([x.numel() for x in call.operands()]),
    "einsum": _einsum,
    "randperm": _permutation,
    "randint": _random_ints,
    **dict.fromkeys(("matmul", "mm", "bmm", "__matmul__"), _product),
    **dict.fromkeys(("cat", "concat"), lambda call: _joined(call, is_stack=False)),
    "stack": lambda call: _joined(call, is_stack=True),
    **dict.fromkeys(("empty", "zeros", "ones", "rand", "randn"), lambda call: _filled(call, call.args)),
    "full": lambda call: _filled(call, call.args[:1]),
    "arange": _arange,
    "tensor": _from_data,
}
