"""Ops with no rule. Their results come from PyTorch, so their bounds cannot come from their steps.

An integer result is taken to be right only where its operands are exact. For a float result, the op is run again on
perturbed operands to measure how much it magnifies relative errors. That gain, times the operands' error and a
safety factor, is the bound. It is a sample, so it can miss a direction in which the op is more sensitive.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from .operation import Operation, tensors_in
from .rules import Pinned
from .storage_nodes import StorageNodes
from .tape import Op, Unsupported
from .term import Term, constant

_SAFETY = 4.0
# Relative sizes of the perturbations. Operands less certain than the larger leave the result unjudged.
_STEPS = (2.0**-20, 2.0**-5)
_RANDOM_DIRECTIONS = 3
_POINTWISE_SHARE = 2.0**-7
_TINY = 2.0**-100


def state(storages: StorageNodes, op: Operation, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Term | Pinned]:
    """One entry for each tensor that the op returns."""
    operands = tensors_in(args, kwargs)
    exact = _all_of(op, [storages.read(tensor).is_exact() for tensor in operands if storages.is_tracked(tensor)])
    if op.in_place:
        return [Pinned(exact)]
    results = tensors_in((op.func(*args, **kwargs),), {})
    if not results or any(argument.alias_info for argument in op.func._schema.arguments):
        raise Unsupported(f"the reference calls {op.func}, whose effects cannot be recorded")
    if any(tensor.is_complex() for tensor in results):
        raise Unsupported(f"the reference calls {op.name}, which gives complex numbers")
    floats = [tensor for tensor in operands if tensor.is_floating_point()]
    if torch.Tag.dynamic_output_shape in op.func.tags:
        for tensor in operands:
            storages.assume_exact(tensor)
    if not floats and op.is_pointwise and results[0].is_floating_point() and exact is None:
        return state(storages, op, [x.double() if isinstance(x, Tensor) else x for x in args], kwargs)
    if not floats or not any(result.is_floating_point() for result in results):
        return [Pinned(exact)] * len(results)

    indices = [tensor for tensor in operands if not tensor.is_floating_point() and storages.is_tracked(tensor)]
    error = _relative_error(storages, op, floats)
    trusted = _all_of(
        op, [error.apply(Op.ERROR) <= _STEPS[-1], *[storages.read(index).is_exact() for index in indices]]
    )
    assert trusted is not None
    return [
        _bounded(op, result, gain, error, trusted) if result.is_floating_point() else Pinned(exact)
        for result, gain in zip(results, _gains(op, args, kwargs, floats, results), strict=True)
    ]


def _all_of(op: Operation, conditions: Sequence[Term]) -> Term | None:
    """Joins the conditions: element by element for a pointwise op, and otherwise over whole operands."""
    conditions = conditions if op.is_pointwise else [condition.all() for condition in conditions]
    return reduce(Term.__and__, conditions) if conditions else None


def _scale(op: Operation, operand: Tensor) -> Tensor:
    """What an operand's error is relative to."""
    size = operand.abs().nan_to_num(0, 0, 0)
    return (size if op.is_pointwise else size + size.mean()) + _TINY


def _relative_error(storages: StorageNodes, op: Operation, floats: Sequence[Tensor]) -> Term:
    """Zero, give or take the operands' error and one more rounding."""
    probe = constant(storages.tape, torch.ones(()))
    # An op that mixes elements may use tensor cores, which are as coarse as f16. A pointwise one approximates.
    coarse = probe.cast(torch.float16).apply(Op.ERROR)
    error = probe.apply(Op.CAST).apply(Op.ERROR) + (coarse * _POINTWISE_SHARE if op.is_pointwise else coarse)
    for operand in floats:
        # Not a quotient: with f16's underflow allowance, the scale of a zero would come out as zero.
        own = abs(storages.read(operand).apply(Op.ERROR) * constant(storages.tape, 1 / _scale(op, operand)))
        error = error + (own if op.is_pointwise else (own.reduce(Op.AMAX, keep=False).apply(Op.MAX, 0)))
    return error


def _directions(op: Operation, operand: Tensor) -> Iterator[Tensor]:
    scale = _scale(op, operand)
    yield from (scale, -scale)
    generator = torch.Generator().manual_seed(0)
    for _ in range(0 if op.is_pointwise else _RANDOM_DIRECTIONS):
        # Not just signs, which often cancel exactly.
        yield scale * torch.randn(operand.shape, generator=generator)


def _replaced(value: Any, old: Tensor, new: Tensor) -> Any:
    if isinstance(value, (tuple, list)):
        return [_replaced(item, old, new) for item in value]
    return new if value is old else value


def _gains(
    op: Operation, args: Sequence[Any], kwargs: dict[str, Any], floats: Sequence[Tensor], results: Sequence[Tensor]
) -> list[Tensor]:
    """How far each result moves for each unit of relative error. NaN where a perturbation breaks the op."""
    gains = [result.double().abs() for result in results]
    for operand in floats:
        for change, step in ((step * way, step) for way in _directions(op, operand) for step in _STEPS):
            moved = operand + change
            keywords = {name: _replaced(value, operand, moved) for name, value in kwargs.items()}
            try:
                outcomes = tensors_in((op.func(*_replaced(args, operand, moved), **keywords),), {})
            except RuntimeError:
                outcomes = []
            if [outcome.shape for outcome in outcomes] != [result.shape for result in results]:
                return [torch.full_like(gain, torch.nan) for gain in gains]
            for number, (result, outcome) in enumerate(zip(results, outcomes, strict=True)):
                gains[number] = gains[number].maximum((outcome.double() - result.double()).abs() / step)
    return gains


def _bounded(op: Operation, result: Tensor, gain: Tensor, error: Term, trusted: Term) -> Term:
    tape = error.tape
    if not op.is_pointwise:
        gain = gain + gain.nan_to_num(0, 0, 0).mean()  # Errors spread between elements.
    radius = constant(tape, (_SAFETY * gain).nan_to_num(0, 0, 0)) * error
    value = constant(tape, result, loose_op=op.name) + radius.apply(Op.ERROR)
    return value.provided(trusted & constant(tape, gain.isfinite()))
