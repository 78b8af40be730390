"""Normalisation, pooling and losses."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from torch import Tensor

from ..storage_nodes import StorageNodes
from ..tape import Op
from ..term import Term, constant, gather
from .linear import numbered, windows
from .reductions import moments
from .table import Pinned, rule, tensor_rule

_NO_REDUCTION, _MEAN = 0, 1


def _affine(x: Term, weight: Term | None, bias: Term | None, shape: Sequence[int]) -> Term:
    x = x if weight is None else x * weight.reshape(*shape)
    return x if bias is None else x + bias.reshape(*shape)


def _standardized(x: Term, axes: Sequence[int], eps: float) -> tuple[Term, Term, Term]:
    mean, deviations, variance = moments(x, axes)
    inverse = (variance + eps).apply(Op.RSQRT)
    return deviations * inverse, mean, inverse


def _per_channel(x: Term) -> list[int]:
    return [x.shape[1]] + [1] * (x.rank - 2)


@rule("native_layer_norm")
def layer_norm(x: Term, shape: Sequence[int], weight: Term | None, bias: Term | None, eps: float) -> Any:
    y, mean, inverse = _standardized(x, range(-len(shape), 0), eps)
    return _affine(y, weight, bias, shape), mean, inverse


@rule("native_group_norm")
def group_norm(
    x: Term, weight: Term | None, bias: Term | None, batch: int, channels: int, area: int, groups: int, eps: float
) -> Any:
    y, mean, inverse = _standardized(x.reshape(batch, groups, channels // groups * area), [2], eps)
    y = _affine(y.reshape(*x.shape), weight, bias, _per_channel(x))
    return y, mean.reshape(batch, groups), inverse.reshape(batch, groups)


@rule("native_batch_norm")
def batch_norm(
    x: Term, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, _momentum: float, eps: float
) -> Any:
    shape = _per_channel(x)
    if not training:
        y = (x - mean.reshape(*shape)) * (variance.reshape(*shape) + eps).apply(Op.RSQRT)
        return _affine(y, weight, bias, shape), None, None
    if mean is not None:
        return NotImplemented  # It also updates the running statistics, as PyTorch's decomposition knows.
    y, mean, inverse = _standardized(x, [0, *range(2, x.rank)], eps)
    return _affine(y, weight, bias, shape), mean.reshape(x.shape[1]), inverse.reshape(x.shape[1])


def _pooled(rank: int, x: Term, size: Sequence[int], stride: Any, padding: Any, dilation: Any) -> Tensor:
    size = list(size) * (rank // len(size))
    return windows(numbered(x), size, stride or size, padding, dilation).flatten(-rank)


def _max_pool(
    rank: int, x: Term, size: Any, stride: Any = (), padding: Any = (0,), dilation: Any = (1,), ceil: Any = False
) -> Any:
    if ceil:
        return NotImplemented
    pools = gather([x.lift(-math.inf), x], _pooled(rank, x, size, stride, padding, dilation))
    return pools.reduce(Op.AMAX, -1, keep=False), Pinned(pools.reduce(Op.ARGMAX, -1, keep=False).is_exact())


def _average_pool(
    rank: int,
    x: Term,
    size: Any,
    stride: Any = (),
    padding: Any = (0,),
    ceil: bool = False,
    count_padding: bool = True,
    divisor: int | None = None,
) -> Any:
    if ceil:
        return NotImplemented
    numbers = _pooled(rank, x, size, stride, padding, (1,))
    totals = gather([x.lift(0), x], numbers).reduce(Op.SUM, -1, keep=False)
    return totals / (divisor or (numbers.shape[-1] if count_padding else constant(x.tape, (numbers > 0).sum(-1))))


for _rank in (2, 3):
    rule(f"max_pool{_rank}d_with_indices")(partial(_max_pool, _rank))
    rule(f"avg_pool{_rank}d")(partial(_average_pool, _rank))


def _reduced(losses: Term, reduction: int = _MEAN) -> Term:
    if reduction == _NO_REDUCTION:
        return losses
    return losses.reduce(Op.MEAN if reduction == _MEAN else Op.SUM, keep=False)


rule("mse_loss")(lambda x, target, *reduction: _reduced((x - target) * (x - target), *reduction))


@rule("huber_loss")
def huber_loss(x: Term, target: Term, reduction: int = _MEAN, delta: float = 1) -> Term:
    error = abs(x - target)
    return _reduced((error < delta).choose(0.5 * (error * error), delta * (error - 0.5 * delta)), reduction)


@tensor_rule("nll_loss_forward nll_loss2d_forward")
def nll_loss(
    storages: StorageNodes, _: Any, scores: Tensor, target: Tensor, weight: Tensor | None, reduction: int, ignored: int
) -> Any:
    storages.assume_exact(target)
    x = storages.read(scores)
    axis = min(1, x.rank - 1)
    counted = target != ignored
    classes = target.long() * counted
    if classes.numel() and not 0 <= classes.min() <= classes.max() < x.shape[axis]:
        raise IndexError("a target is out of bounds")
    numbers = numbered(x).gather(axis, classes.unsqueeze(axis)).squeeze(axis)
    losses = -gather([x.lift(0), x], numbers * counted)
    if weight is None:
        total = x.lift(int(counted.sum()))
    else:
        weights = gather([x.lift(0), storages.read(weight)], (classes + 1) * counted)
        losses, total = losses * weights, weights.reduce(Op.SUM, keep=False)
    if reduction == _NO_REDUCTION:
        return losses, None
    loss = losses.reduce(Op.SUM, keep=False)
    return loss / total if reduction == _MEAN else loss, total
