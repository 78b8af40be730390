"""What counts as the results of a launcher or a reference."""

from collections.abc import Mapping, Sequence

import torch

from .errors import Unsupported


def flatten(value: object, ignored: Sequence[bool] = ()) -> list[torch.Tensor | None]:
    """The tensors in `value`, in order. Numbers become tensors of rank 0.

    A function that returns None has no results, but a None among others keeps its place. `ignored` says for each
    of the contract's outputs whether to put None in its place. Those may also be left out, all together.
    """
    leaves = [] if value is None else _leaves(value)
    if len(leaves) == len(ignored):
        leaves = [None if skip else leaf for leaf, skip in zip(leaves, ignored, strict=True)]
    elif len(leaves) == ignored.count(False):
        kept = iter(leaves)
        leaves = [None if skip else next(kept) for skip in ignored]
    return [_as_tensor(leaf) for leaf in leaves]


def _leaves(value: object) -> list[object]:
    if isinstance(value, Mapping):
        value = list(value.values())
    return [leaf for item in value for leaf in _leaves(item)] if isinstance(value, (tuple, list)) else [value]


def _as_tensor(value: object) -> torch.Tensor | None:
    if value is None or isinstance(value, torch.Tensor):
        return value
    if isinstance(value, float):
        return torch.tensor(value, dtype=torch.float64)
    if isinstance(value, int):
        return torch.tensor(value)
    raise Unsupported(f"a result is a {type(value).__name__}; only tensors, numbers and None can be compared")
