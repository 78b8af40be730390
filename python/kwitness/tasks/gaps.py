"""What the kernels of a huge call leave unread or unwritten at the ends of a tensor, as a capped grid or loop does."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from torch import Tensor

from kwitness import native
from kwitness.standin import storages

# A padded filter may never need its last few weights. A limit leaves out far more than this share.
_UNREAD_SHARE = 2.0**-12
# The few programs that run need not read all of a smaller tensor.
_LEAST_READ_BYTES = 1 << 20


class _Reached(NamedTuple):
    base: int
    size: int
    writes: bool
    first: int
    end: int
    file: str
    line: int


class Gap(NamedTuple):
    tensor: str  # The same at every shape.
    writes: bool
    share: float
    matters: bool
    where: native.Location | None = None


def _span(tensor: Tensor) -> range:
    """Its bytes in its storage."""
    first = tensor.storage_offset()
    return range(first * tensor.itemsize, (first + storages.span(tensor.shape, tensor.stride())) * tensor.itemsize)


def _base(tensor: Tensor) -> int:
    return int(tensor.untyped_storage().data_ptr())


def host_has_read() -> bool:
    """Whether C++ has copied values to the host in the latest call."""
    return bool(json.loads(native.extents())["host_has_read"])


class Extents:
    """Follows one call. engine/machine/memory/extents.h does so for its kernels."""

    def __init__(self, runs_all: bool) -> None:
        native.follow_extents(runs_all)
        self._parts: dict[tuple[int, bool], list[range]] = {}
        self._read_by_torch: set[int] = set()

    def note_op(self, operands: list[Tensor], targets: list[Tensor]) -> None:
        """torch may see to a part of a tensor, such as the tail that fills no block."""
        self._read_by_torch.update(map(_base, operands))
        for writes, tensors in ((False, operands), (True, targets)):
            for tensor in tensors:
                if tensor.numel() and len(span := _span(tensor)) < tensor.untyped_storage().nbytes():
                    self._parts.setdefault((_base(tensor), writes), []).append(span)

    def _missing_share(self, reached: _Reached, wanted: range) -> float:
        spans = [range(reached.first, reached.end), *self._parts.get((reached.base, reached.writes), ())]
        before = min(span.start for span in spans) - wanted.start
        after = wanted.stop - max(span.stop for span in spans)
        return min((max(before, 0) + max(after, 0)) / len(wanted), 1.0)

    def gaps(self, inputs: list[object], weights: dict[str, Tensor], results: list[Tensor]) -> Iterator[Gap]:
        every = [_Reached(*item) for item in json.loads(native.extents())["reached"]]
        written = {reached.base: reached for reached in every if reached.writes}
        read = {reached.base: reached for reached in every if not reached.writes}
        for result in results:
            reached = written.get(_base(result))
            if reached and result.numel() and (share := self._missing_share(reached, _span(result))):
                yield Gap("the result", True, share, True, native.Location(reached.file, reached.line))

        given = {_base(x): f"input {i + 1}" for i, x in enumerate(inputs) if isinstance(x, Tensor) and x.numel()}
        for base in given.keys() - read.keys() - self._read_by_torch:
            yield Gap(given[base], False, 1.0, base in storages.unbacked)
        given |= {_base(weight): path for path, weight in weights.items()}
        for base, reached in read.items():
            made = None if base in given else written.get(base)
            if share := self._missing_share(reached, range(made.first, made.end) if made else range(reached.size)):
                matters = share > _UNREAD_SHARE and reached.size > _LEAST_READ_BYTES
                yield Gap(given.get(base, "a temporary tensor"), False, share, matters)
