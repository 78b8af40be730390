"""Which node each tensor's storage holds, and which type it stands for while all floats are really float64.

Tracking storages, not tensors, makes every view op free: a tensor is its own offset, shape and strides over its
storage's node. Writing through a view gives the storage a new node. A storage with no node holds values that no
rounding has touched, such as indices, masks and `torch.ones`; it becomes a constant where it is used.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import torch

from .tape import Op, Tape, TooCostly, Unsupported
from .term import Term, constant

# Below this, looking for a single repeated value costs more than sending them all.
_WORTH_COMPRESSING = 1024


def holds(wide: torch.dtype, narrow: torch.dtype) -> bool:
    """Whether converting between these float types changes no value."""
    return wide is narrow or wide.itemsize > narrow.itemsize


def is_narrow(value: object) -> bool:
    """Whether it is a float tensor that the recording did not make, such as a module's weights."""
    return isinstance(value, torch.Tensor) and value.dtype is not torch.float64 and value.dtype.is_floating_point


def is_hollow(tensor: torch.Tensor) -> bool:
    """Whether its values were never computed (hollow.py)."""
    return hasattr(tensor.untyped_storage(), "_kwitness_hollow")


def promoted(dtype_of: Callable[[torch.Tensor], torch.dtype], tensors: Iterable[torch.Tensor]) -> torch.dtype | None:
    """PyTorch's promotion among the floats, in which rank 0 yields to any other. None if there are no floats."""
    result, has_axes = None, False
    for tensor in tensors:
        dtype = dtype_of(tensor)
        if not dtype.is_floating_point or (has_axes and not tensor.dim()):
            continue
        if result is None or (tensor.dim() and not has_axes) or holds(dtype, result):
            result = dtype
        elif not holds(result, dtype):
            result = torch.float32
        has_axes = has_axes or tensor.dim() > 0
    return result


class Entry(NamedTuple):
    owner: object  # A global tensor outlives the recording that marked it.
    dtype: torch.dtype
    node: int | None = None
    offset: int = 0
    random: bool = False


class StorageNodes:
    def __init__(self, sampled_work: int | None = None) -> None:
        self.tape = Tape(sampled_work)
        self.seeks_kinks = True
        self.assumptions: list[Term] = []
        self.has_random = False
        self.in_backward = False
        self.fused = False  # Inside an op whose steps eager PyTorch does not write to memory.
        self._owner = object()

    def _entry(self, tensor: torch.Tensor) -> Entry | None:
        entry: Entry | None = getattr(tensor.untyped_storage(), "_kwitness_entry", None)
        return entry if entry is not None and entry.owner is self._owner else None

    def enter(self, tensor: torch.Tensor, dtype: torch.dtype, node: int | None = None, offset: int = 0) -> None:
        # Kept on the storage, so that it is freed with it.
        tensor.untyped_storage()._kwitness_entry = Entry(self._owner, dtype, node, offset)

    def enter_random(self, tensor: torch.Tensor, dtype: torch.dtype) -> None:
        """Marks a tensor as random, like a module's initial weights. Only reading it is an error."""
        self.has_random = True
        tensor.untyped_storage()._kwitness_entry = Entry(self._owner, dtype, node=0, random=True)

    def is_random(self, tensor: torch.Tensor) -> bool:
        entry = self._entry(tensor)
        return entry is not None and entry.random

    def is_tracked(self, tensor: torch.Tensor) -> bool:
        entry = self._entry(tensor)
        return entry is not None and entry.node is not None

    def dtype_of(self, tensor: torch.Tensor) -> torch.dtype:
        """The type that the tensor would have, were the reference not run in float64."""
        if tensor.dtype is not torch.float64:
            return tensor.dtype
        entry = self._entry(tensor)
        return torch.float32 if entry is None else entry.dtype

    def read(self, tensor: torch.Tensor) -> Term:
        entry = self._entry(tensor)
        if entry is None or entry.node is None or not tensor.numel():
            return self._untracked(tensor)
        if entry.random:
            raise Unsupported("the reference uses random numbers")
        offset = entry.offset + tensor.storage_offset()
        return Term(self.tape, entry.node, tuple(tensor.shape), tensor.stride(), offset)

    def write(self, tensor: torch.Tensor, term: Term, dtype: torch.dtype) -> None:
        shape, strides = tuple(tensor.shape), tensor.stride()
        term = term.expand(shape)
        size = tensor.untyped_storage().nbytes() // tensor.element_size()
        if tensor.numel() == size:
            if not tensor.is_contiguous():
                term = term.permute(sorted(range(len(shape)), key=lambda axis: -strides[axis]))
            term = term.dense()
            self.enter(tensor, dtype, term.node, term.offset)
        elif tensor.numel():
            base = self.read(tensor.as_strided((size,), (1,), 0))
            region = Term(self.tape, 0, shape, strides, tensor.storage_offset())
            self.enter(tensor, dtype, self.tape.add(Op.SCATTER, term.size, [base.words, region.words, term.words]))

    @contextlib.contextmanager
    def fusing(self) -> Iterator[None]:
        outer, self.fused = self.fused, True
        try:
            yield
        finally:
            self.fused = outer

    def stored(self, term: Term, dtype: torch.dtype) -> Term:
        """`term` as an op's result, which eager PyTorch rounds to `dtype`."""
        if self.fused or not dtype.is_floating_point:
            return term
        have = self.tape.dtypes[term.node]
        if have is not dtype:
            if have.is_floating_point and holds(dtype, have):
                return term
            term = term.copied(dtype)
        self.tape.stored.add(term.node)
        return term

    def store(self, tensor: torch.Tensor, dtype: torch.dtype) -> None:
        """Like `stored`, for a result that is already written to `tensor`."""
        if tensor.dtype is torch.float64 and tensor.numel() and self.is_tracked(tensor):
            term = self.read(tensor)
            stored = self.stored(term, dtype)
            if stored is not term or self.dtype_of(tensor) is not dtype:
                with self.tape.kept_in(dtype):
                    self.write(tensor, stored, dtype)

    def assume_exact(self, tensor: torch.Tensor) -> None:
        """Assumes that rounding cannot change the values, as they go on to decide a branch, an index or a shape."""
        if self.tape.lazy and is_hollow(tensor):
            raise TooCostly("the reference decides on values that are too many to compute")
        if self.is_tracked(tensor):
            self.assumptions.append(self.read(tensor).is_exact())

    def _untracked(self, tensor: torch.Tensor) -> Term:
        if not tensor.dtype.is_floating_point or self.fused:
            return self._constant(tensor)
        dtype = self.dtype_of(tensor)
        with self.tape.kept_in(dtype):
            return self.stored(self._constant(tensor), dtype)

    def _constant(self, tensor: torch.Tensor) -> Term:
        shape = tuple(tensor.shape)
        if tensor.numel() >= _WORTH_COMPRESSING:
            for axis, stride in enumerate(tensor.stride()):
                if stride == 0:
                    tensor = tensor.narrow(axis, 0, 1)
            if tensor.dtype is torch.float64 and torch.equal(*tensor.aminmax()):
                tensor = tensor.as_strided((), ())
        return constant(self.tape, tensor).expand(shape)
