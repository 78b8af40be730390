"""Which elements of a tensor are poison: unwritten, or computed from such memory.

Checked memory knows that of what kernels write. What torch computes from poison is marked here. Call all of this with
torch's modes off.
"""

import enum
import itertools
import weakref
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from kwitness import frames, native
from kwitness.native import Content
from kwitness.standin import places, storages, work

_BITS = {dtype.itemsize: dtype for dtype in (torch.int8, torch.int16, torch.int32, torch.int64)}


class Grade(enum.IntEnum):
    """Where several meet in an op or a storage, only the gravest is followed."""

    BLAMELESS = 0  # It is from `empty`, and no kernel was to write it.
    UNDEFINED = 1  # It is from masked-off lanes, which today's GPUs set to 0.
    DOUBTFUL = 2  # A kernel has read poison on the way to it, and may have dropped that.
    UNWRITTEN = 3
    SHOWING = 4  # A kernel has computed a NaN from poison.


class Source(NamedTuple):
    grade: Grade
    suspect: int  # Its number in the runner's C++ half.
    storage: int  # The one in which it was found.


class Poison(NamedTuple):
    source: Source
    mask: Tensor


@dataclass
class _Marks:
    """What torch has put in one storage."""

    source: Source
    site: work.Site
    mask: Tensor  # By byte.
    values: Tensor  # By byte. Where the storage holds something else, it has been overwritten unseen.
    since: int  # Checked memory's next access when they were last looked at.
    on_free: object
    is_in_checked_memory: bool = False


_numbers = itertools.count()
_marks: dict[int, _Marks] = {}
# By storage: checked memory's next access when it was last searched, and whether it had any poison.
_searched: dict[int, tuple[int, bool]] = {}


def forget_all() -> None:
    _marks.clear()
    _searched.clear()


def bits_of(tensor: Tensor) -> Tensor:
    return tensor.detach().view(_BITS[tensor.itemsize])


def is_nan(tensor: Tensor) -> Tensor:
    return (tensor.float() if tensor.itemsize == 1 else tensor).isnan()


def can_hold(tensor: Tensor) -> bool:
    is_usual = work.is_plain(tensor) and not (tensor.is_complex() or tensor.is_quantized or tensor.is_neg())
    return is_usual and 0 < tensor.numel() and 0 < tensor.untyped_storage().nbytes()


def _same_place_in(plane: Tensor, tensor: Tensor) -> Tensor:
    return plane.view(_BITS[tensor.itemsize]).as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def _view(tensor: Tensor) -> tuple[bytes, int, int, bytes]:
    """Only the width of its type matters, and checked memory does not know every one."""
    return storages.describe(bits_of(tensor))


def _whole_storage_of(tensor: Tensor) -> Tensor:
    return bits_of(tensor).as_strided((tensor.untyped_storage().nbytes() // tensor.itemsize,), (1,), 0)


def _marks_of(tensor: Tensor) -> _Marks | None:
    """Once a kernel has written to a storage, checked memory alone speaks for it."""
    if (marks := _marks.get(key := places.key_of(tensor))) is None:
        return None
    storage, now = tensor.untyped_storage(), native.next_access()
    if len(marks.mask) < storage.nbytes() or (now != marks.since and _kernel_has_written(storage, marks.since)):
        del _marks[key]
        return None
    marks.since = now
    return marks


def _kernel_has_written(storage: torch.UntypedStorage, since: int = 1) -> bool:
    return storages.is_known(storage) and bool(native.is_written_since(storage.data_ptr(), since))


def is_near(tensor: Tensor) -> bool:
    """A quick test, which holds if any part of its storage is poison."""
    if not work.is_plain(tensor):
        return False
    if (key := places.key_of(tensor)) in _marks:
        return True
    if not storages.is_known(storage := tensor.untyped_storage()):
        return storages.is_fresh(storage)
    now = native.next_access()
    if _searched.get(key, (0,))[0] != now:
        if not can_hold(tensor):
            return False
        _searched[key] = now, native.read_contents(*_view(_whole_storage_of(tensor)), None)
    return _searched[key][1]


def is_only_empty(tensor: Tensor) -> bool:
    """Whether all the poison that it may have is what `empty` has left, for no kernel to answer for."""
    return places.key_of(tensor) not in _marks and not _kernel_has_written(tensor.untyped_storage())


def _in_checked_memory(tensor: Tensor) -> Poison | None:
    if not (storages.is_known(tensor.untyped_storage()) or storages.may_hold_poison(tensor)):
        return None
    contents = torch.empty(tensor.shape, dtype=torch.uint8)
    if not native.read_contents(*_view(tensor), contents.data_ptr()):
        return None
    unwritten, tainted = contents == Content.UNWRITTEN, contents == Content.TAINTED
    showing = tainted & is_nan(tensor)
    number = next(_numbers)
    if not native.find_suspect(number, *storages.describe(tensor)):
        grade, mask = Grade.BLAMELESS, unwritten | tainted
    elif showing.any() or unwritten.any():
        grade, mask = Grade.SHOWING if showing.any() else Grade.UNWRITTEN, unwritten | showing
    elif tainted.any():
        grade, mask = Grade.DOUBTFUL, tainted
    else:
        grade, mask = Grade.UNDEFINED, contents == Content.UNDEFINED
    return Poison(Source(grade, number, places.key_of(tensor)), mask) if mask.any() else None


def find(tensor: Tensor) -> Poison | None:
    if not (can_hold(tensor) and is_near(tensor)):
        return None
    if marks := _marks_of(tensor):
        mask = (_same_place_in(marks.mask, tensor) != 0) & (_same_place_in(marks.values, tensor) == bits_of(tensor))
        if mask.any():
            return Poison(marks.source, mask)
    return _in_checked_memory(tensor)


def note_written(tensor: Tensor, poison: Poison | None, is_overwritten: bool) -> None:
    """An op has given it its values. Unless `is_overwritten`, some of them may be the old ones."""
    if not can_hold(tensor):
        return
    storage = tensor.untyped_storage()
    is_data = torch.tensor(True) if poison is None else ~poison.mask
    if storages.is_fresh(storage):
        # Checked memory does not see the host's writes, and would take a -1 for the fill.
        has_fill = not tensor.is_floating_point() and ((bits_of(tensor) == -1) & is_data).any()
        if has_fill or (is_overwritten and tensor.nbytes == storage.nbytes()):
            storages.forget_poison(tensor)
    marks = _marks_of(tensor)
    if storages.is_known(storage) and (is_near(tensor) or marks):
        chosen = is_data.expand(tensor.shape).contiguous()
        native.clear_taints(*_view(tensor), chosen.data_ptr())
    if poison and (marks is None or marks.source.grade < poison.source.grade):
        marks = _begin_marks(tensor, poison.source)
    if marks:
        is_followed = poison is not None and poison.source.grade == marks.source.grade
        # An expanded tensor cannot be copied to, but no op gives one its values either.
        _same_place_in(marks.mask, tensor).copy_(-(~is_data & is_followed).to(torch.int8))
        _same_place_in(marks.values, tensor).copy_(bits_of(tensor))
        marks.is_in_checked_memory = False


def _begin_marks(tensor: Tensor, source: Source) -> _Marks:
    key, storage = places.key_of(tensor), tensor.untyped_storage()
    mask, values = (torch.zeros(-(-storage.nbytes() // 8) * 8, dtype=torch.uint8) for _ in range(2))
    on_free = weakref.ref(storage, lambda storage: _marks.pop(key, None))
    _marks[key] = _Marks(source, frames.launch_site(), mask, values, native.next_access(), on_free)
    return _marks[key]


def hand_to_kernel(tensor: Tensor) -> None:
    """So that a kernel is held to what torch has made of poison, as it is to the poison itself."""
    marks = _marks_of(tensor) if _marks and can_hold(tensor) else None
    if marks is None or marks.is_in_checked_memory or marks.source.grade in (Grade.UNDEFINED, Grade.DOUBTFUL):
        return
    whole = _whole_storage_of(tensor)
    chosen = (_same_place_in(marks.mask, whole) != 0) & (_same_place_in(marks.values, whole) == whole)
    native.poison_elements(*_view(whole), chosen.data_ptr(), *marks.site)
    marks.is_in_checked_memory = True
