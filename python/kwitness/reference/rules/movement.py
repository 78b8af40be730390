"""Ops that only move values. Running one on its operands' element numbers shows where each result comes from."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..operation import untracked_size
from ..storage_nodes import StorageNodes
from ..tape import check_size
from ..term import Term, constant, gather
from .table import tensor_rule

# The places of the arguments that hold values. The others say where those go.
MOVES: dict[str, Sequence[int]] = {
    **dict.fromkeys(
        "cat stack roll flip repeat tril triu diag_embed block_diag index _unsafe_index index_select gather take "
        "embedding masked_select im2col pixel_shuffle pixel_unshuffle channel_shuffle "
        "reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d replication_pad3d "
        "upsample_nearest1d upsample_nearest2d upsample_nearest3d "
        "rot90 narrow_copy permute_copy expand_copy view_copy slice_backward select_backward diagonal_backward".split(),
        (0,),
    ),
    **dict.fromkeys(["slice_scatter", "select_scatter", "diagonal_scatter", "as_strided_scatter"], (0, 1)),
    **dict.fromkeys(["index_copy", "index_fill", "scatter"], (0, 3)),
    **dict.fromkeys(["constant_pad_nd", "masked_scatter"], (0, 2)),
}

# These ops round nothing, so their result is exact if their operands are.
EXACT = {*MOVES, *"_to_copy clone copy fill zero where masked_fill index_put lift_fresh_copy".split()}


class _Numbering:
    """Numbers elements from 1, so that the zeros which an op fills in come from source 0."""

    def __init__(self, storages: StorageNodes) -> None:
        self.storages = storages
        self.sources = [Term(storages.tape, storages.tape.add_number(0), ())]
        self.count = 1

    def number(self, value: Any) -> Any:
        if isinstance(value, (tuple, list)):
            return [self.number(item) for item in value]
        term = self.storages.read(value) if isinstance(value, Tensor) else self.sources[0].lift(value)
        first, self.count = self.count, self.count + term.size
        check_size(term.size)
        self.sources.append(term)
        if not isinstance(value, Tensor):
            return first
        # As floats, which every op takes.
        return torch.arange(first, self.count, dtype=torch.float64).view(term.shape)


def moved(storages: StorageNodes, op: Any, places: Sequence[int], args: Sequence[Any], kwargs: dict[str, Any]) -> Term:
    check_size(untracked_size(op, args))
    numbering = _Numbering(storages)
    args = [numbering.number(value) if place in places else value for place, value in enumerate(args)]
    return gather(numbering.sources, op.func(*args, **kwargs).long())


def assume_indices(storages: StorageNodes, indices: Sequence[Any]) -> None:
    for index in indices:
        if isinstance(index, (tuple, list)):
            assume_indices(storages, index)
        elif isinstance(index, Tensor):
            storages.assume_exact(index)


def _one_hot_scatter(storages: StorageNodes, base: Tensor, axis: int, index: Tensor, values: Any) -> Any:
    """The gradient of `max(dim)`, which stays judged where the winner is uncertain."""
    if not base.dim() or not isinstance(values, Tensor) or index.shape != values.shape:
        return NotImplemented
    one_each = list(base.shape)
    one_each[axis] = 1
    if list(index.shape) != one_each:
        return NotImplemented
    along = [1] * base.dim()
    along[axis] = base.shape[axis]
    places = constant(storages.tape, torch.arange(base.shape[axis]).view(along))
    return storages.read(index).equals(places).choose(storages.read(values), storages.read(base))


@tensor_rule(" ".join(MOVES), integers=True)
def move(storages: StorageNodes, op: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("reduce"):
        return NotImplemented
    if op.name == "scatter" and storages.is_tracked(args[2]):
        if (result := _one_hot_scatter(storages, *args)) is not NotImplemented:
            return result
    places = MOVES[op.name]
    result = moved(storages, op, places, args, kwargs)
    if op.name == "gather" and storages.is_tracked(args[2]):
        return result.provided(storages.read(args[2]).is_exact())  # Each index decides one element.
    assume_indices(storages, [value for place, value in enumerate(args) if place not in places])
    return result
