"""What counts as the results of a launcher or a reference."""

from collections.abc import Mapping, Sequence

import torch

from .tape import Unsupported


def flatten(value: object, ignored: Sequence[bool] = ()) -> list[torch.Tensor | None]:
    """The `leaves` as tensors. Numbers get rank 0."""
    if type(value) is torch.Tensor and True not in ignored:
        return [value]
    return [_as_tensor(leaf) for leaf in leaves(value, ignored)]


def leaves(value: object, ignored: Sequence[bool]) -> list[object]:
    """What `value` holds, in order.

    A function that returns None has no results, but a None among others keeps its place. `ignored` says for each
    of the contract's outputs whether to put None in its place. Those may also be left out, all together.
    """
    found = [] if value is None else _leaves(value)
    if len(found) == len(ignored):
        return [None if skip else leaf for leaf, skip in zip(found, ignored, strict=True)]
    if len(found) == ignored.count(False):
        kept = iter(found)
        return [None if skip else next(kept) for skip in ignored]
    return found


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
