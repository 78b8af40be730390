"""Widens the gradients at kinks, where anything between the two one-sided slopes is right.

PyTorch says that relu has the slope 0 at 0, and a kernel may as well say 1. The forward pass looks for elements that
lie exactly on a kink (slopes.py), and hooks autograd's step for each op that has some. Elements that are merely near
one need nothing: the comparisons of the backward pass are uncertain there already.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .operation import Operation, tensors_in
from .rules.scatters import combined
from .slopes import SLOPES, Slopes, edge_of
from .storage_nodes import StorageNodes
from .tape import Op
from .term import Term, constant, gather, positions

_COMPARISONS = {"lt", "le", "gt", "ge"}
_KEEPING_EDGES = {"_to_copy", *[f"{kind}_{name}" for kind in ("logical", "bitwise") for name in ("and", "or", "not")]}
WATCHED = {*SLOPES, *_COMPARISONS, *_KEEPING_EDGES}


class _Flows(NamedTuple):
    """All that flows into those elements of one operand that lie on a kink. Each is a gradient times a slope."""

    kinked: Tensor  # Those elements' positions.
    targets: Tensor  # For each flow: its element's place in `kinked`,
    outputs: Tensor  # the position of the result that it comes from,
    one_side: Tensor  # and its slopes.
    other_side: Tensor


def _flows(slopes: Slopes, result: Tensor) -> _Flows | None:
    operand = slopes.operand
    if not isinstance(operand, Tensor) or not operand.requires_grad or torch.equal(slopes.one_side, slopes.other_side):
        return None
    one, other, outputs, inputs = torch.broadcast_tensors(
        slopes.one_side,
        slopes.other_side,
        positions(result) if slopes.outputs is None else slopes.outputs,
        positions(operand) if slopes.inputs is None else slopes.inputs,
    )
    kinked = inputs[one != other].unique()
    flows = torch.isin(inputs, kinked) & ((one != 0) | (other != 0))
    return _Flows(kinked, torch.searchsorted(kinked, inputs[flows]), outputs[flows], one[flows], other[flows])


def _widened(gradient: Term, upstream: Sequence[Term], flows: _Flows) -> Term:
    tape, count = gradient.tape, len(flows.kinked)
    slopes = constant(tape, flows.one_side).apply(Op.EITHER, constant(tape, flows.other_side))
    anything = combined(
        gradient.lift(0).expand((count,)), flows.targets, gather(upstream, flows.outputs) * slopes, Op.SUM
    )
    chosen = gather([gradient], flows.kinked)
    # Only half way, because the judge doubles every interval, and the rest of the pass is linear.
    spanned = chosen.apply(Op.EITHER, (chosen + anything) * 0.5)
    sources = torch.arange(gradient.size)
    sources[flows.kinked] = gradient.size + torch.arange(count)
    return gather([gradient, spanned], sources.view(gradient.shape))


def _hook(
    storages: StorageNodes,
    results: Sequence[int],
    flows: Sequence[_Flows | None],
    made: Sequence[Any],
    given: Sequence[Any],
) -> tuple[Any, ...]:
    """`results` are the sizes of the op's results. Autograd has `made` its operands' gradients from those `given`."""
    gradients = list(made)
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        for number, (gradient, own) in enumerate(zip(made, flows, strict=False)):
            if own is None or gradient is None or gradient.dtype is not torch.float64:
                continue
            dtype, term = storages.dtype_of(gradient), storages.read(gradient)
            with storages.tape.kept_in(dtype):
                upstream = [
                    term.lift(0).expand((size,)) if g is None else storages.read(g)
                    for g, size in zip(given, results, strict=False)
                ]
                gradients[number] = gradient.clone(memory_format=torch.contiguous_format)
                storages.write(gradients[number], _widened(term, upstream, own), dtype)
    return tuple(gradients)


def _edge(op: Operation, args: Sequence[Any]) -> Tensor | None:
    if op.name in _COMPARISONS:
        equal = args[0] == args[1]
        return equal if equal.any() else None
    edges = [edge for edge in map(edge_of, args) if edge is not None]
    return reduce(torch.logical_or, edges) if edges else None


class Kinks:
    def __init__(self, storages: StorageNodes) -> None:
        self._storages = storages
        self._waiting: list[tuple[Tensor, Callable[..., Any]]] = []

    def watch(self, op: Operation, args: Sequence[Any], kwargs: dict[str, Any], run: Callable[[], Any]) -> Any:
        """Gives `run()`, which runs one of the `WATCHED` ops."""
        tracked = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors_in(args, kwargs))
        tracked = tracked and self._storages.seeks_kinks
        if self._storages.fused or op.out_names or not (tracked or op.name in _KEEPING_EDGES):
            return run()
        if op.name not in SLOPES:
            edge, mask = _edge(op, args), run()
            mask._kwitness_edge = edge
            return mask
        if op.in_place:
            if args[0]._is_view():  # Autograd hides that step inside another.
                return run()
            args = [args[0].clone().requires_grad_(args[0].requires_grad), *args[1:]]
        returned = run()
        results = [tensor for tensor in tensors_in((returned,), {}) if tensor.is_floating_point()]
        if results and all(tensor.numel() for tensor in (*results, *tensors_in(args, kwargs))):
            flows = [_flows(slopes, results[0]) for slopes in SLOPES[op.name](*results, *args, **kwargs)]
            if any(flows):
                sizes = [result.numel() for result in results]
                self._waiting.append((results[0], partial(_hook, self._storages, sizes, flows)))
        return returned

    def attach(self) -> None:
        """Hooks earlier results. Call it before each op: a result has no `grad_fn` until the recorder returns it."""
        while self._waiting:
            result, hook = self._waiting.pop()
            with torch._C.DisableTorchFunction():
                if result.grad_fn is not None:
                    result.grad_fn.register_hook(hook)
