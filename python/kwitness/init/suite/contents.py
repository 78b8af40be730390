"""A tensor's contents at one moment: enough to know them again in a copy, and to say what kind of values they are."""

import zlib
from dataclasses import dataclass

import torch
from torch import Tensor

from kwitness.init.suite.records import Values

_MOST_HASHED = 1 << 20
_MOST_KEPT = 1 << 16
# Looser than any rounding, and tighter than what unrelated values give.
_AGREEMENT = 0.1


def _first_rows(tensor: Tensor, most: int) -> Tensor:
    while tensor.numel() > most and tensor.dim() > 2:
        tensor = tensor[0]
    return tensor[: max(1, most * len(tensor) // tensor.numel())] if tensor.numel() > most else tensor


@dataclass(frozen=True, eq=False)
class Contents:
    dtype: torch.dtype
    shape: tuple[int, ...]
    checksum: int
    rows: Tensor

    @staticmethod
    def of(tensor: Tensor) -> "Contents":
        """Call it with torch functions disabled."""
        hashed = _first_rows(tensor.detach(), _MOST_HASHED).clone(memory_format=torch.contiguous_format)
        rows = hashed
        if tensor.is_floating_point() and hashed.numel() > _MOST_KEPT:
            rows = _first_rows(hashed, _MOST_KEPT).clone()
        checksum = zlib.crc32(hashed.view(-1).view(torch.uint8).numpy())
        return Contents(tensor.dtype, tuple(tensor.shape), checksum, rows)

    @property
    def key(self) -> object:
        return self.dtype, self.shape, self.checksum

    def is_uniform(self) -> bool:
        """Whether equal contents may well be chance, as with two tensors of ones."""
        flat = self.rows.flatten().double()
        return bool((flat == flat[:1]).all()) and (len(flat) != 1 or float(flat[0]) == round(float(flat[0]), 2))

    def agrees_with(self, other: "Contents") -> bool:
        if self.rows.shape != other.rows.shape:
            return False
        ours, theirs = (side.rows.double().nan_to_num(0, 0, 0) for side in (self, other))
        return bool((ours - theirs).norm() <= _AGREEMENT * theirs.norm() + 1e-6)

    def values(self, bound: int | None) -> Values | None:
        rows = self.rows.double()
        finite = rows[rows.isfinite()]
        if not finite.numel():
            return None
        if self.dtype.is_floating_point:
            return Values(float(finite.min()), float(finite.max()), frozenset(_float_traits(rows)))
        below = finite[finite < 0].unique()
        negative = int(below[0]) if len(below) == 1 and finite.max() >= 0 else None
        proper = finite if negative is None else finite[finite >= 0]
        traits, longest = set(), None
        if rows.dim() and (rows.diff() >= 0).all():
            traits.add("sorted")
            if rows.dim() == 1 and len(rows) > 1 and rows[0] == 0:
                traits.add("offsets")
                longest = int(rows.diff().max())
        if rows.dim() > 1 and rows.shape[-1] > 1:
            ordered = rows.sort().values
            if not ((ordered.diff() == 0) & (ordered[..., 1:] >= 0)).any():
                traits.add("unique_in_rows")
        if len(proper.unique()) == len(proper):
            traits.add("unique")
        return Values(int(proper.min()), int(proper.max()), frozenset(traits), negative, bound, longest)


def _float_traits(rows: Tensor) -> set[str]:
    """What holds of every row, and would not by chance."""
    if rows.dim() == 0 or rows.shape[-1] < 2 or rows.numel() < 8 or rows.min() == rows.max():
        return set()

    def is_one(values: Tensor) -> bool:
        return bool(((values - 1).abs() < 0.02).all())

    half = rows.shape[-1] // 2
    holds = {
        "unit": is_one(rows.norm(dim=-1)),
        "probabilities": rows.min() >= 0 and is_one(rows.sum(-1)),
        "log_probabilities": rows.max() <= 0 and is_one(rows.exp().sum(-1)),
        "lower": rows.dim() > 1 and rows.shape[-2] > 1 and torch.equal(rows, rows.tril()),
        "halves": torch.equal(rows[..., :half], rows[..., half:]),
        "sorted": rows.shape[-1] >= 8 and (rows.diff() >= 0).all(),
    }
    return {trait for trait, does in holds.items() if does}
