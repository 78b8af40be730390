"""The ops that give another layout of the same memory, or else a copy. They follow ATen's TensorShape.cpp."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch

from kwitness.prove import paths
from kwitness.prove.numbers import Int, all_of, at_most, decide, equal, greater_of, less, lesser_of, surely
from kwitness.prove.tensors import NotModelled, Sizes, View, allocate, row_major


def sizes_in(args: Sequence[Any]) -> Sizes:
    """For a function that takes either sizes or one sequence of them."""
    sizes = args[0] if len(args) == 1 and isinstance(args[0], tuple | list) else args
    if not all(isinstance(size, int) for size in sizes):
        raise NotModelled("a size that is not an int")
    return tuple(sizes)


def axis_of(dim: Int, rank: int) -> int:
    if not -max(rank, 1) <= operator.index(dim) < max(rank, 1):
        raise IndexError("dimension out of range")
    return operator.index(dim) % max(rank, 1)


def _with(items: Sizes, axis: int, *new: Int, replacing: int = 1) -> Sizes:
    return (*items[:axis], *new, *items[axis + replacing :])


def permute(x: View, *order: Any, dims: Any = None) -> View:
    axes = [axis_of(dim, len(x.shape)) for dim in sizes_in(order if dims is None else dims)]
    if sorted(axes) != list(range(len(x.shape))):
        raise RuntimeError("the dims are not a permutation")
    return x.but(shape=tuple(x.shape[axis] for axis in axes), strides=tuple(x.strides[axis] for axis in axes))


def transpose(x: View, dim0: int, dim1: int) -> View:
    order = list(range(len(x.shape)))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return permute(x, order)


def movedim(x: View, source: Any, destination: Any) -> View:
    rank = len(x.shape)
    moved, places = ([axis_of(dim, rank) for dim in sizes_in([dims])] for dims in (source, destination))
    order = [axis for axis in range(rank) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute(x, order)


def reverse_axes(x: View) -> View:
    return permute(x, list(range(len(x.shape)))[::-1])


def unsqueeze(x: View, dim: int) -> View:
    axis = axis_of(dim, len(x.shape) + 1)
    stride = x.shape[axis] * x.strides[axis] if axis < len(x.shape) else 1
    return x.but(
        shape=_with(x.shape, axis, 1, replacing=0), strides=_with(x.strides, axis, stride, replacing=0), exact=False
    )


def squeeze(x: View, dim: Any = None) -> View:
    rank = len(x.shape)
    named = range(rank) if dim is None else [axis_of(one, rank) for one in sizes_in([dim])]
    kept = [axis for axis in range(rank) if axis not in named or x.shape[axis] != 1]
    return x.but(shape=tuple(x.shape[axis] for axis in kept), strides=tuple(x.strides[axis] for axis in kept))


def expand(x: View, *args: Any, size: Any = None) -> View:
    sizes = sizes_in(args if size is None else size)
    while len(x.shape) < len(sizes):
        x = unsqueeze(x, 0)
    shape, strides = list(x.shape), list(x.strides)
    for axis, (old, new) in enumerate(zip(x.shape, sizes, strict=True)):
        if surely(equal(old, new)) or new == -1:
            continue
        if surely(equal(old, 1)) or old != new:
            if old != 1:
                raise RuntimeError("the expanded size does not match the existing size")
            shape[axis], strides[axis] = new, 0
    return x.but(shape=tuple(shape), strides=tuple(strides), exact=False)


def _part(x: View, axis: int, start: Int, length: Int, step: Int = 1) -> View:
    stride = x.strides[axis]
    return x.but(
        shape=_with(x.shape, axis, length),
        strides=_with(x.strides, axis, stride * step),
        offset=x.offset + start * (stride if surely(less(start, x.shape[axis])) else x.stride(axis)) * x.dtype.itemsize,
    )


def select(x: View, dim: int, index: Int) -> View:
    axis = axis_of(dim, len(x.shape))
    size = x.shape[axis]
    if not decide(all_of([at_most(-size, index), less(index, size)])):
        raise IndexError("index out of range")
    row = _part(x, axis, index + size if index < 0 else index, 1)
    return row.but(shape=_with(row.shape, axis), strides=_with(row.strides, axis))


def narrow(x: View, dim: int, start: Int, length: Int) -> View:
    axis = axis_of(dim, len(x.shape))
    start = start + x.shape[axis] if start < 0 else start
    if not decide(all_of([at_most(0, start), at_most(0, length), at_most(start + length, x.shape[axis])])):
        raise RuntimeError("the range exceeds the dimension")
    return _part(x, axis, start, length)


def _slice(x: View, axis: int, part: slice) -> View:
    size = x.shape[axis]
    start, stop, step = sizes_in(
        [usual if given is None else given for given, usual in ((part.start, 0), (part.stop, size), (part.step, 1))]
    )
    if step <= 0:
        raise ValueError("step must be greater than zero")
    start, stop = (greater_of(end + size, 0) if end < 0 else lesser_of(end, size) for end in (start, stop))
    return _part(x, axis, start, (greater_of(stop - start, 0) + (step - 1)) // step, step)


def subscript(x: View, index: Any) -> View:
    parts = index if isinstance(index, tuple) else (index,)
    if not all(
        part is None or part is ... or (isinstance(part, int | slice) and type(part) is not bool) for part in parts
    ):
        raise NotModelled("indexing by a tensor or a list")
    axis = 0
    for number, part in enumerate(parts):
        if part is ...:
            axis = len(x.shape) - sum(later is not None for later in parts[number + 1 :])
        elif isinstance(part, int):
            x = select(x, axis, part)
        else:
            x, axis = unsqueeze(x, axis) if part is None else _slice(x, axis, part), axis + 1
    return x


def unbind(x: View, dim: int = 0) -> tuple[View, ...]:
    return tuple(select(x, dim, index) for index in range(x.shape[dim]))


def split(x: View, split_size: Any, dim: int = 0) -> tuple[View, ...]:
    size = x.shape[dim]
    lengths = split_size
    if isinstance(split_size, int):
        count = operator.index(greater_of((size + split_size - 1) // split_size, 1))
        lengths = [split_size] * (count - 1) + [size - split_size * (count - 1)]
    elif sum(lengths) != size:
        raise RuntimeError("the sizes do not add up to the dimension")
    return tuple(narrow(x, dim, sum(lengths[:number]), length) for number, length in enumerate(lengths))


def chunk(x: View, chunks: int, dim: int = 0) -> tuple[View, ...]:
    if x.shape[dim] == 0:
        return (x,) * chunks
    return split(x, (x.shape[dim] + (chunks - 1)) // chunks, dim)


def as_strided(x: View, size: Any, stride: Any, storage_offset: Int = None) -> View:
    if storage_offset is not None:
        raise NotModelled("as_strided with an offset")
    return x.but(shape=sizes_in(size), strides=sizes_in(stride), exact=True)


def _resolved(x: View, sizes: Sizes) -> Sizes:
    """The sizes, with that which -1 stands for."""
    open_axes = [axis for axis, size in enumerate(sizes) if size < 0]
    if len(open_axes) == 1 and sizes[open_axes[0]] == -1:
        sizes = _with(sizes, open_axes[0], x.numel() // math.prod(_with(sizes, open_axes[0])))
    elif open_axes:
        raise RuntimeError("invalid shape")
    if math.prod(sizes) != x.numel():
        raise RuntimeError("the shape does not fit the number of elements")
    return sizes


def _strides_for(x: View, shape: Sizes) -> Sizes | None:
    """Those under which the new shape walks the same elements, if there are any."""
    if x.is_surely_contiguous() or x.numel() == 0:
        return row_major(shape)
    old = list(zip(x.shape, x.strides, strict=True))
    new, strides = list(shape), []
    while new:
        # From the innermost, take axes of both until they hold as many elements.
        if surely(equal(new[-1], 1)) or not old:
            strides.append(old[-1][1] if old else 1)
            new.pop()
            continue
        size, stride = old.pop()
        while old and not surely(equal(size % new[-1], 0)):
            outer_size, outer_stride = old.pop()
            if size == 1:
                stride = outer_stride
            elif outer_size != 1 and outer_stride != size * stride:
                if size % new[-1] != 0:
                    return None
                old.append((outer_size, outer_stride))
                break
            size *= outer_size
        strides.append(stride)
        taken = new.pop()
        if not surely(equal(size, taken)):
            old.append((size // taken, stride * taken))
    return tuple(strides[::-1])


def view(x: View, *args: Any, size: Any = None, dtype: Any = None) -> View:
    if dtype is not None or (args and isinstance(args[0], torch.dtype)):
        return _reinterpreted(x, dtype or args[0])
    shape = _resolved(x, sizes_in(args if size is None else size))
    strides = _strides_for(x, shape)
    if strides is None:
        raise RuntimeError("the view's size is not compatible with the tensor's strides")
    return x.but(shape=shape, strides=strides, exact=False)


def _reinterpreted(x: View, dtype: torch.dtype) -> View:
    old, new = x.dtype.itemsize, dtype.itemsize
    if old == new:
        return x.but(dtype=dtype)
    if not x.shape or not x.is_contiguous() or x.shape[-1] * old % new != 0:
        raise NotModelled("a view of strided memory as a type of another size")
    shape = _with(x.shape, len(x.shape) - 1, x.shape[-1] * old // new)
    return x.but(dtype=dtype, shape=shape, strides=row_major(shape), exact=False)


def contiguous(x: View, memory_format: Any = torch.contiguous_format) -> View:
    """Either x or a copy. One storage stands for both, so that no decision is needed."""
    if memory_format != torch.contiguous_format:
        raise NotModelled(f"contiguous in {memory_format}")
    if x.is_surely_contiguous():
        x.is_contiguous()
        return x
    copy = allocate(x.shape, x.dtype, x.device).but(exact=False)
    old, new = x.storage, copy.storage
    new.name = paths.current().new_name(f"{old.name}.contiguous")
    new.take_values(x)
    if surely(less(0, x.numel())) and paths.current().implies(f"not {x.contiguity()}"):
        copy.exact = True
    else:
        new.family, new.read_only = old.family, old.read_only
        new.alignment = old.alignment if x.is_whole() else 1
    return copy


def reshape(x: View, *args: Any, shape: Any = None) -> View:
    sizes = _resolved(x, sizes_in(args if shape is None else shape))
    strides = _strides_for(x, sizes)
    if strides is None:
        x, strides = contiguous(x), row_major(sizes)
    return x.but(shape=sizes, strides=strides, exact=False)


def flatten(x: View, start_dim: int = 0, end_dim: int = -1) -> View:
    first, last = (axis_of(dim, len(x.shape)) for dim in (start_dim, end_dim))
    return reshape(x, _with(x.shape, first, math.prod(x.shape[first : last + 1]), replacing=last + 1 - first))


def unflatten(x: View, dim: int, sizes: Any) -> View:
    return view(x, _with(x.shape, axis_of(dim, len(x.shape)), *sizes))
