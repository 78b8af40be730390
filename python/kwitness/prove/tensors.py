"""Symbolic tensors: a layout over a storage, with no values."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from kwitness.prove import paths
from kwitness.prove.numbers import (
    Formula,
    Int,
    all_of,
    any_int,
    any_of,
    assume,
    at_most,
    decide,
    equal,
    greater_of,
    less,
    surely,
    text_of,
)

CUDA = torch.device("cuda", 0)
HOST = torch.device("cpu")
# As kMostElements in the engine.
MOST_STRIDE = 1 << 40
_ALLOCATION_ALIGNMENT = 256

Sizes = tuple[Int, ...]


@dataclass(eq=False)
class Storage:
    """As Storage in engine/tools/prove/accesses/launch.h."""

    name: str
    element_bytes: int
    shape: Sizes
    strides: Sizes
    family: str = ""
    alignment: int = _ALLOCATION_ALIGNMENT
    dense: bool = True
    read_only: bool = False
    may_overlap: bool = False
    contents: str = ""  # The input whose values it holds.
    in_order: bool = True  # It holds all of them, in their places.
    # For indices that torch has computed: their least and greatest value, and whether none is repeated.
    limits: tuple[Int, ...] = ()
    unique: bool = False
    is_input: bool = False
    address: Int = None

    def __post_init__(self) -> None:
        self.family = self.family or self.name
        self.path = paths.current()
        self.path.storages.append(self)

    def message(self) -> tuple[Any, ...]:
        axes = [(text_of(size), text_of(stride)) for size, stride in zip(self.shape, self.strides, strict=True)]
        flags = self.dense, self.read_only, self.may_overlap
        values = self.contents, self.in_order, self.unique, [*map(text_of, self.limits)]
        return self.name, self.family, self.element_bytes, self.alignment, axes, flags, values

    def take_values(self, source: "View") -> None:
        """For a copy of a view. No kernel may write to it, as what is known would then be false."""
        old = source.storage
        if old.element_bytes == source.dtype.itemsize and (old.contents or old.limits):
            self.contents, self.in_order = old.contents, old.in_order and source.is_whole()
            self.limits, self.unique, self.read_only = old.limits, old.unique and source.is_whole(), True


def row_major(shape: Sizes) -> Sizes:
    return tuple(math.prod(greater_of(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(eq=False)
class View:
    storage: Storage
    dtype: torch.dtype
    shape: Sizes
    strides: Sizes
    offset: Int = 0  # In bytes.
    device: torch.device = CUDA
    # Otherwise torch may give another stride for an axis of size 1, as its rules for those are many.
    exact: bool = True
    _shown: dict[int, Int] = field(default_factory=dict, init=False)

    def but(self, **changes: Any) -> "View":
        return dataclasses.replace(self, **changes)

    def numel(self) -> Int:
        return math.prod(self.shape)

    def stride(self, axis: int) -> Int:
        size, usual = self.shape[axis], self.strides[axis]
        if self.exact or surely(less(1, size)):
            return usual
        if axis not in self._shown:
            self._shown[axis] = stride = any_int("stride", 0, MOST_STRIDE)
            assume(any_of([equal(size, 1), equal(stride, usual)]))
            paths.current().loose_strides.append((text_of(stride), text_of(size), text_of(usual)))
        return self._shown[axis]

    def contiguity(self) -> Formula:
        axes = zip(self.shape, self.strides, row_major(self.shape), strict=True)
        return all_of(any_of([equal(size, 1), equal(stride, usual)]) for size, stride, usual in axes)

    def is_surely_contiguous(self) -> bool:
        return surely(self.contiguity())

    def is_contiguous(self) -> bool:
        if decide(any_of(equal(size, 0) for size in self.shape)):
            return True
        if not decide(self.contiguity()):
            return False
        known = paths.current().loose_strides
        for size, stride, usual in zip(self.shape, self.strides, row_major(self.shape), strict=True):
            loose = text_of(stride), text_of(size), text_of(usual)
            if loose[0] != loose[2] and loose not in known:
                known.append(loose)
        return True

    def is_whole(self) -> bool:
        """Whether it is all of its storage, in the storage's own order."""
        ours, theirs = (*self.shape, *self.strides, self.offset), (*self.storage.shape, *self.storage.strides, 0)
        return self.dtype.itemsize == self.storage.element_bytes and [*map(text_of, ours)] == [*map(text_of, theirs)]


def allocate(shape: Sequence[Int], dtype: torch.dtype, device: torch.device, strides: Sizes | None = None) -> View:
    """New memory with no gaps. It is row-major unless `strides` are given."""
    shape = tuple(shape)
    if decide(any_of(less(size, 0) for size in shape)):
        raise RuntimeError("a tensor cannot have a negative size")
    strides = row_major(shape) if strides is None else strides
    storage = Storage(paths.current().new_name("buffer"), dtype.itemsize, shape, strides)
    return View(storage, dtype, shape, strides, device=device)


def allocate_in_any_order(shape: Sizes, dtype: torch.dtype, device: torch.device) -> View:
    if len(shape) < 2:
        return allocate(shape, dtype, device).but(exact=False)
    return allocate(shape, dtype, device, tuple(any_int("stride", 0, MOST_STRIDE) for _ in shape))


def allocate_like(view: View, dtype: torch.dtype, device: torch.device) -> View:
    """The axes keep their order in memory, as by infer_dense_strides in ATen's ExpandUtils.cpp."""
    shape, strides = view.shape, view.strides
    if len(shape) < 2 or view.is_surely_contiguous():
        return allocate(shape, dtype, device).but(exact=False)
    if len(shape) == 2:
        is_tie = all_of([equal(*strides), less(*shape)])
        is_swapped = decide(all_of([less(0, strides[0]), any_of([less(*strides), is_tie])]))
        return allocate(shape, dtype, device, row_major(shape[::-1])[::-1] if is_swapped else None).but(exact=False)
    falls = all_of(less(inner, outer) for outer, inner in zip(strides, (*strides[1:], 0), strict=True))
    if view.is_contiguous() or (view.exact and decide(falls)):
        return allocate(shape, dtype, device).but(exact=False)
    return allocate_in_any_order(shape, dtype, device)


def as_indices(view: View, end: Int, unique: bool = False, start: Int = 0) -> View:
    """Says that a new tensor holds numbers from `start` to before `end`."""
    if view.dtype == torch.int64 or (view.dtype == torch.int32 and fits_32_bits(start, end - 1)):
        view.storage.limits, view.storage.unique, view.storage.read_only = (start, end - 1), unique, True
    return view


def fits_32_bits(low: Int, high: Int) -> bool:
    return surely(all_of([at_most(-(1 << 31), low), less(high, 1 << 31)]))


class NotModelled(Exception):
    """An op cannot be followed. Its result is then a tensor of which nothing is known."""


class SymbolicTensor(torch.Tensor):
    """kwitness.prove.ops gives it its methods."""

    known: View | str  # Or the op that has hidden its layout.
    needs_grad: bool
    made_contiguous_from: Any = None  # It is this very object, if that is contiguous.

    def __new__(cls, known: View | str, needs_grad: bool = False) -> "SymbolicTensor":
        # Any C++ that asks it for a size or a device comes to __torch_dispatch__.
        with torch._C.DisableTorchFunction():
            tensor: SymbolicTensor = torch.Tensor._make_wrapper_subclass(
                cls, (0,), dispatch_sizes_strides_policy="sizes", dispatch_device=True
            )
        tensor.known, tensor.needs_grad = known, needs_grad
        return tensor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    @classmethod
    def __torch_dispatch__(cls, func: Any, *rest: Any, **others: Any) -> Any:
        paths.give_up("a tensor is given to compiled code, which is not followed")


def view_of(tensor: Any) -> View:
    """Raises NotModelled if its layout is not known."""
    if type(tensor) is not SymbolicTensor:
        return _adopted(tensor)
    if isinstance(tensor.known, str):
        raise NotModelled(tensor.known)
    if tensor.known.storage.path is not paths.running:
        paths.give_up(paths.KEEPS_STATE)
    return tensor.known


def _adopted(tensor: Any) -> View:
    """A real tensor, such as a table that was made at import. Only its layout counts."""
    if not isinstance(tensor, torch.Tensor):
        raise NotModelled(f"an op on a {type(tensor).__name__}")
    with torch._C.DisableTorchFunction():
        memory, unit = tensor.untyped_storage(), tensor.element_size()
        name = f"constant{memory.data_ptr():x}"
        storage = next((known for known in paths.current().storages if known.name == name), None)
        storage = storage or Storage(name, unit, (memory.nbytes() // unit,), (1,))
        return View(storage, tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.storage_offset() * unit)
