"""Comparisons, logic, selection and conversion. None of them rounds, except a cast to a narrower type."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..storage_nodes import StorageNodes, holds
from ..tape import Op
from ..term import Operand, Term
from .table import Pinned, rule, tensor_rule


def nonzero(x: Term) -> Term:
    return ~~x


_SELECTIONS: dict[str, Callable[..., Term]] = {
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "eq": lambda a, b: a.equals(b),
    "ne": lambda a, b: ~a.equals(b),
    "isnan": lambda x: x.apply(Op.IS_NAN),
    "isinf": Term.is_infinite,
    "isposinf": lambda x: x.equals(math.inf),
    "isneginf": lambda x: x.equals(-math.inf),
    "logical_not": lambda x: ~x,
    "logical_and": lambda a, b: nonzero(a) & nonzero(b),
    "logical_or": lambda a, b: nonzero(a) | nonzero(b),
    "logical_xor": lambda a, b: ~(~a).equals(~b),
    "where": lambda condition, a, b: condition.choose(a, b),
    "masked_fill": lambda x, mask, value: mask.choose(value, x),
    "maximum clamp_min": lambda a, b: a.apply(Op.MAX, b),
    "minimum clamp_max": lambda a, b: a.apply(Op.MIN, b),
    "fmax": lambda a, b: a.apply(Op.IS_NAN).choose(b, b.apply(Op.IS_NAN).choose(a, a.apply(Op.MAX, b))),
    "fmin": lambda a, b: a.apply(Op.IS_NAN).choose(b, b.apply(Op.IS_NAN).choose(a, a.apply(Op.MIN, b))),
    "sign sgn": lambda x: (x > 0).choose(1, (x < 0).choose(-1, 0)),
    "clone lift_fresh_copy": lambda x, **_: x,
    "fill": lambda x, value: x.lift(value),
    "zero": lambda x: x.lift(0),
}
for _names, _function in _SELECTIONS.items():
    rule(_names, integers=True)(_function)


@rule("clamp", integers=True)
def clamp(x: Term, low: Operand | None = None, high: Operand | None = None) -> Term:
    x = x if low is None else x.apply(Op.MAX, low)
    return x if high is None else x.apply(Op.MIN, high)


@tensor_rule("bitwise_and bitwise_or bitwise_xor bitwise_not", integers=True)
def bitwise(storages: StorageNodes, op: Any, *operands: Any) -> Any:
    if not all(isinstance(operand, Tensor) and operand.dtype is torch.bool for operand in operands):
        return NotImplemented
    logical = _SELECTIONS[op.name.replace("bitwise", "logical")]
    return logical(*map(storages.read, operands))


@tensor_rule("nan_to_num")
def nan_to_num(
    storages: StorageNodes, _: Any, tensor: Tensor, nan: Any = None, posinf: Any = None, neginf: Any = None
) -> Term:
    x = storages.read(tensor)
    largest = torch.finfo(storages.dtype_of(tensor)).max
    x = x.apply(Op.IS_NAN).choose(nan or 0, x)
    for sign, substitute in ((1, posinf), (-1, neginf)):
        if substitute is not None:
            x = (x > largest if sign > 0 else x < -largest).choose(substitute, x)
    # PyTorch, in float64, puts its own largest number in place of an infinity. Only the clamp is the user's.
    return clamp(x, -largest, largest).provided(abs(x) <= largest)


def converted(storages: StorageNodes, tensor: Tensor, dtype: torch.dtype) -> Any:
    x, have = storages.read(tensor), storages.dtype_of(tensor)
    if dtype is torch.bool:
        return x if have is torch.bool else nonzero(x)
    if have is dtype or have is torch.bool:
        return x
    if not have.is_floating_point and not dtype.is_floating_point:
        return x if dtype is torch.int64 else Pinned(x.is_exact())
    return x if have.is_floating_point and dtype.is_floating_point and holds(dtype, have) else x.cast(dtype)


@tensor_rule("_to_copy", integers=True)
def to_copy(storages: StorageNodes, _: Any, tensor: Tensor, dtype: torch.dtype | None = None, **__: Any) -> Any:
    return converted(storages, tensor, dtype or storages.dtype_of(tensor))


@tensor_rule("copy", integers=True)
def copy(storages: StorageNodes, _: Any, target: Tensor, source: Any, *__: Any) -> Any:
    if not isinstance(source, Tensor):
        return storages.read(target).lift(source)
    # The recorder charges any in-place op for storing in a narrower float.
    return storages.read(source) if target.is_floating_point() else converted(storages, source, target.dtype)
