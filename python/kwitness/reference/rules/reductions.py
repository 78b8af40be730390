"""Reductions, scans and sorting."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..storage_nodes import StorageNodes, is_hollow
from ..tape import Op
from ..term import Term, gather
from .arithmetic import power, scaled
from .conditions import nonzero
from .table import Pinned, rule, tensor_rule

Axes = int | Sequence[int] | None


def _reduce(op: Op, x: Term, axes: Axes = None, keepdim: bool = False, dtype: Any = None) -> Any:
    # A result of an integer type truncates each term first.
    return x.reduce(op, axes, keepdim) if dtype is None or dtype.is_floating_point else NotImplemented


rule("mean")(partial(_reduce, Op.MEAN))
rule("logsumexp")(partial(_reduce, Op.LOGSUMEXP))
rule("amax", integers=True)(partial(_reduce, Op.AMAX))
rule("amin", integers=True)(lambda x, *args: -_reduce(Op.AMAX, -x, *args))
rule("argmax", integers=True)(partial(_reduce, Op.ARGMAX))
rule("argmin", integers=True)(lambda x, *args: _reduce(Op.ARGMAX, -x, *args))
rule("any", integers=True)(lambda x, *args: nonzero(_reduce(Op.SUM, nonzero(x), *args)))
rule("all", integers=True)(lambda x, *args: ~_reduce(Op.SUM, ~x, *args))
rule("count_nonzero", integers=True)(lambda x, *args: _reduce(Op.SUM, nonzero(x), *args))
rule("nansum")(lambda x, *args, **kwargs: _reduce(Op.SUM, x.apply(Op.IS_NAN).choose(0, x), *args, **kwargs))
rule("_softmax")(lambda x, axis, _: x.along(Op.SOFTMAX, axis))
rule("cumprod")(lambda x, axis, dtype=None: x.along(Op.CUMPROD, axis))


@tensor_rule("_log_softmax")
def log_softmax(storages: StorageNodes, _: Any, tensor: Tensor, axis: int, *__: Any) -> Term:
    x = storages.read(tensor)
    # PyTorch subtracts the maximum first, so a row with an infinity is NaN.
    if is_hollow(tensor) or tensor.isposinf().any():
        x = x.equals(math.inf).choose(math.nan, x)
    return x - x.along(Op.LOGSUMEXP, axis)


@tensor_rule("sum cumsum", integers=True)
def add_up(storages: StorageNodes, op: Any, tensor: Tensor, *args: Any, dtype: Any = None) -> Any:
    counts = tensor.dtype is torch.bool and (dtype is None or dtype.itemsize >= 4)
    if not counts and not (dtype or tensor.dtype).is_floating_point:
        return NotImplemented
    x = storages.read(tensor)
    return x.along(Op.CUMSUM, *args) if op.name == "cumsum" else _reduce(Op.SUM, x, *args)


@rule("max", integers=True)
def maximum(x: Term, axis: int | None = None, keepdim: bool = False) -> Any:
    if axis is None:
        return x.reduce(Op.AMAX, keep=False)
    return x.reduce(Op.AMAX, axis, keepdim), x.reduce(Op.ARGMAX, axis, keepdim)


@rule("min", integers=True)
def minimum(x: Term, *args: Any) -> Any:
    result = maximum(-x, *args)
    return (-result[0], result[1]) if args else -result


@rule("aminmax")
def aminmax(x: Term, dim: int | None = None, keepdim: bool = False) -> tuple[Term, Term]:
    return -(-x).reduce(Op.AMAX, dim, keepdim), x.reduce(Op.AMAX, dim, keepdim)


@rule("_safe_softmax")
def safe_softmax(x: Term, axis: int, dtype: Any = None) -> Term:
    return x.along(Op.AMAX, axis).equals(-math.inf).choose(0, x.along(Op.SOFTMAX, axis))


@rule("logaddexp")
def logaddexp(a: Term, b: Term) -> Term:
    shape = (a + b).shape
    pair = gather([a.expand(shape), b.expand(shape)], torch.arange(2 * math.prod(shape)).view(2, *shape))
    return pair.reduce(Op.LOGSUMEXP, 0, keep=False)


@rule("prod")
def product(x: Term, axis: int | None = None, keepdim: bool = False, dtype: Any = None) -> Any:
    if not x.size:
        return x.lift(1)
    if axis is None or not x.shape:
        x, axis, keepdim = x.reshape(x.size), 0, False
    last = x.along(Op.CUMPROD, axis).narrow(axis, x.shape[axis] - 1, 1)
    return last.reduce(Op.AMAX, axis, keepdim)


def moments(x: Term, axes: Axes) -> tuple[Term, Term, Term]:
    """The mean, the deviations from it and their mean square, by two passes."""
    mean = x.reduce(Op.MEAN, axes)
    deviations = x - mean
    return mean, deviations, (deviations * deviations).reduce(Op.MEAN, axes)


@rule("var_mean")
def var_mean(x: Term, axes: Axes = None, correction: float | None = None, keepdim: bool = False) -> tuple[Term, Term]:
    mean, _, variance = moments(x, axes)
    count = x.size // max(mean.size, 1)
    degrees = count - (1 if correction is None else correction)
    variance = x.lift(scaled(variance, count / degrees if degrees > 0 else math.nan))
    shape = x.reduce(Op.MEAN, axes, keepdim).shape
    return variance.reshape(*shape), mean.copied(x.tape.dtype).reshape(*shape)


@rule("std_mean")
def std_mean(*args: Any, **kwargs: Any) -> tuple[Term, Term]:
    variance, mean = var_mean(*args, **kwargs)
    return variance.apply(Op.SQRT), mean


rule("var")(lambda *args, **kwargs: var_mean(*args, **kwargs)[0])
rule("std")(lambda *args, **kwargs: std_mean(*args, **kwargs)[0])


@rule("linalg_vector_norm")
def norm(x: Term, order: float = 2, axes: Axes = None, keepdim: bool = False, dtype: Any = None) -> Term:
    if order == 0:
        return nonzero(x).reduce(Op.SUM, axes, keepdim)
    if math.isinf(order):
        return abs(x).reduce(Op.AMAX, axes, keepdim) if order > 0 else -(-abs(x)).reduce(Op.AMAX, axes, keepdim)
    return power(power(abs(x), order).reduce(Op.SUM, axes, keepdim), 1 / order)


def _ranked(x: Term, axis: int, descending: bool, count: int, stable: bool) -> tuple[Term, Pinned]:
    """The first `count` in order. Their indices are settled if no rounding could swap two neighbours."""
    if not x.shape:
        return x, Pinned(None)
    ordered = (-x if descending else x).along(Op.SORT, axis)
    pairs = max(min(count, x.shape[axis] - 1), 0)
    first, second = ordered.narrow(axis, 0, pairs), ordered.narrow(axis, 1, pairs)
    # An unstable sort may put equal values either way round.
    apart = first < second
    settled = ~(~(apart | (first.is_exact() & second.is_exact()) if stable else apart)).along(Op.SUM, axis)
    values = ordered.narrow(axis, 0, count)
    return -values if descending else values, Pinned(settled)


@rule("sort")
def sort(x: Term, axis: int = -1, descending: bool = False, stable: bool | None = False, dim: int | None = None) -> Any:
    axis = axis if dim is None else dim
    return _ranked(x, axis, descending, x.shape[axis] if x.shape else 1, bool(stable))


@rule("topk")
def topk(x: Term, count: int, axis: int = -1, largest: bool = True, in_order: bool = True) -> Any:
    return _ranked(x, axis, largest, count, stable=False) if in_order else NotImplemented


rule("cummax")(lambda x, axis: (x.along(Op.CUMMAX, axis), Pinned(x.is_exact().all())))
rule("cummin")(lambda x, axis: (-(-x).along(Op.CUMMAX, axis), Pinned(x.is_exact().all())))
