"""Records a reference that is too large to run, for a sampled input.

Once the tape has outgrown what PyTorch computes in a moment, each op that has a rule is only written down. Its result
is hollow: a tensor with a shape and a node, and no values. The oracle later computes the few elements that it needs.
Whatever would read a hollow tensor's values ends the case as too costly.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

import torch
from torch import Tensor

from kwitness.dispatch_mode import DispatchMode

from .operation import Operation, operation_of, tensors_in, untracked_size
from .rules import rule_for
from .storage_nodes import StorageNodes, is_hollow
from .tape import MAX_COMPUTED_ELEMENTS, Op, TooCostly
from .term import Term, broadcast, constant, row_major

_NOWHERE = 1 << 62  # No memory has this address.
_FILLS = {form.format(fill) for fill in ("empty", "zeros", "ones", "full") for form in ("{}", "new_{}", "{}_like")}
_KEEPING_SHAPE = {"_to_copy", "clone", "copy", "fill", "zero", "masked_fill", "where", "lift_fresh_copy"}
# The arithmetic that masks do on positions. It is exact in float64, and cannot wrap.
_ON_POSITIONS = {"add", "sub", "rsub", "neg", "abs"}
_MOST_POSITION = 1 << 40


class Guard(DispatchMode):
    """Lies under the recorder, and sees every op that really runs."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        op, kwargs = operation_of(func), kwargs or {}
        with torch._C.DisableTorchFunction():
            if not (op.is_view or op.is_factory or op.only_checks) and any(map(is_hollow, tensors_in(args, kwargs))):
                raise TooCostly(f"the reference calls {op.name} on values that are too many to compute")
            return func(*args, **kwargs)


def mark(tensor: Tensor) -> Tensor:
    tensor.untyped_storage()._kwitness_hollow = True
    return tensor


def empty(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    if prod(shape) >= 1 << 38:  # As in oracles/from_torch/recording.cc.
        raise TooCostly(f"a step of the reference has {prod(shape)} elements")
    with torch._C._DisableTorchDispatch():
        size = prod(shape) * dtype.itemsize
        storage = torch._C._construct_storage_from_data_pointer(_NOWHERE, torch.device("cpu"), size)
        return mark(torch.empty(0, dtype=dtype).set_(storage, 0, shape, row_major(shape)))


def dwarfs_operands(op: Operation, args: Sequence[Any]) -> bool:
    """Whether an op is better written down than run, even on values that no rounding has touched, as for a mask."""
    largest = 0 if op.name in _FILLS else max((tensor.numel() for tensor in tensors_in(args, {})), default=0)
    return (op.name in _FILLS or op.is_pointwise) and untracked_size(op, args) > max(MAX_COMPUTED_ELEMENTS, 4 * largest)


def one_element(op: Operation, args: Sequence[Any]) -> tuple[Sequence[int], list[Any]]:
    """For a factory: its result's shape, and the arguments with which it makes a single element."""
    if op.name.endswith("_like"):
        return args[0].shape, [args[0].new_empty(()), *args[1:]]
    place = 1 if op.name.startswith("new_") else 0
    return args[place], [*args[:place], [], *args[place + 1 :]]


def _triangle(storages: StorageNodes, upper: bool, x: Tensor, diagonal: int = 0) -> Term:
    tape = storages.tape
    with tape.kept_in(torch.int64):
        edge = constant(tape, torch.arange(x.shape[-2]).unsqueeze(1) + diagonal)
        columns = constant(tape, torch.arange(x.shape[-1]))
        kept = columns >= edge if upper else columns <= edge
    return kept.choose(storages.read(x), 0)


def _joined(storages: StorageNodes, tensors: Sequence[Tensor], axis: int = 0) -> Term:
    terms = [storages.read(tensor) for tensor in tensors if tensor.numel()]
    shape = list(terms[0].shape)
    shape[axis] = sum(term.shape[axis] for term in terms)
    whole, start = terms[0].lift(0).expand(tuple(shape)), 0
    for term in terms:
        region = Term(whole.tape, 0, whole.shape).narrow(axis, start, term.shape[axis])
        node = whole.tape.add(Op.SCATTER, term.size, [whole.words, region.words, term.words])
        whole = Term(whole.tape, node, whole.shape)
        start += term.shape[axis]
    return whole


def state(storages: StorageNodes, op: Operation, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """For the ops whose usual rules would list every element, or would leave integers to PyTorch."""
    tensors = tensors_in(args, kwargs)
    if op.name in ("tril", "triu"):
        return _triangle(storages, op.name == "triu", *args, **kwargs)
    if op.name == "cat" and len({tensor.dtype for tensor in tensors}) == 1 and any(map(Tensor.numel, tensors)):
        return _joined(storages, *args, **kwargs)
    if op.name in _ON_POSITIONS and all(tensor.dtype is torch.int64 for tensor in tensors):
        known = [x for x in args if not (isinstance(x, Tensor) and is_hollow(x))]
        small = all((torch.as_tensor(x).abs() < _MOST_POSITION).all() for x in known)
        if small and not kwargs and (rule := rule_for(op.name, on_integers=False)):
            return rule(storages, op, args, kwargs)
    return NotImplemented


def results(op: Operation, args: Sequence[Any], kwargs: dict[str, Any], stated: Any) -> Any:
    """What the op would return, with the shapes of the terms that state it."""
    terms = stated if isinstance(stated, (tuple, list)) else [stated]
    if not all(term is None or isinstance(term, Term) for term in terms):
        raise TooCostly(f"the reference needs the values of {op.name}, which are too many to compute")
    if op.in_place:
        return args[0]
    tensors = tensors_in(args, kwargs)
    if isinstance(stated, Term) and (op.is_pointwise or op.name in _KEEPING_SHAPE):
        shape = stated.shape
        for tensor in tensors:
            shape = broadcast(shape, tuple(tensor.shape))
        tiny = [torch.ones([1] * x.dim(), dtype=x.dtype) if isinstance(x, Tensor) else x for x in args]
        return empty(shape, op.func(*tiny, **kwargs).dtype)
    dtypes = [torch.float64 if any(tensor.is_floating_point() for tensor in tensors) else tensors[0].dtype] * len(terms)
    if op.name in ("any", "all"):
        dtypes = [torch.bool]
    elif op.name in ("argmax", "argmin", "count_nonzero") or (op.name in ("max", "min") and len(terms) > 1):
        dtypes[-1] = torch.int64
    elif op.name in ("sum", "cumsum"):
        dtypes = [kwargs.get("dtype") or (torch.int64 if dtypes[0] is torch.bool else dtypes[0])]
    # A loss that is not reduced has a total weight of 0. Other ops leave out only what is not wanted.
    absent = torch.zeros((), dtype=torch.float64) if op.name.startswith("nll_loss") else None
    made = [absent if term is None else empty(term.shape, dtype) for term, dtype in zip(terms, dtypes, strict=True)]
    return made[0] if isinstance(stated, Term) else tuple(made)
