"""What counts as the results of a launcher or a reference."""

from collections.abc import Mapping

import torch

from .errors import Unsupported


def flatten(value: object) -> list[torch.Tensor | None]:
    """The tensors in `value`, in order. Numbers become tensors of rank 0.

    A function that returns None has no results, but a None among others keeps its place.
    """
    return [] if value is None else _leaves(value)


def _leaves(value: object) -> list[torch.Tensor | None]:
    if value is None or isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, float):
        return [torch.tensor(value, dtype=torch.float64)]
    if isinstance(value, int):
        return [torch.tensor(value)]
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (tuple, list)):
        return [leaf for item in value for leaf in _leaves(item)]
    raise Unsupported(f"a result is a {type(value).__name__}; only tensors, numbers and None can be compared")
