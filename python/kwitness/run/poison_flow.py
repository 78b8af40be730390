"""Follows poison through torch's ops, to where the host reads it.

A program may carry garbage about and never use it, so only that read is a finding. An op that is given poison is tried
with other values in its place, and what then comes out otherwise is poison too.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tag, Tensor
from torch.autograd.function import BackwardCFunction
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map_only

from kwitness import frames, native
from kwitness.dispatch_mode import DispatchMode
from kwitness.native import Doubt
from kwitness.run import poison_map, unfinished
from kwitness.run.poison_map import Grade, Poison
from kwitness.standin import aten_ops, foreign, graphs, places, torch_hooks, work
from kwitness.standin.patching import when_imported, wrap

Keywords = dict[str, Any]

# The calls that hand Python all of a tensor's values, with no ATen op.
_SHOWING = {Tensor.tolist, Tensor.numpy, Tensor.__array__, Tensor.__repr__, Tensor.__format__}
_COMPARING = {
    getattr(owner, name)
    for name in ("equal", "allclose", "isclose", "eq", "ne", "__eq__", "__ne__")
    for owner in (torch, Tensor)
}
# Each element of these ops' results depends on the same one of their operands. No trial would show that of `eq`.
_ELEMENTWISE = {"eq", "ne", "clone", "_to_copy", "copy_"}
_LARGE_BITS = 0x7B7B7B7B7B7B7B7B  # At each width, a large integer, or a large float that is finite.

_launched: dict[int, work.View] = {}  # By storage.
_is_paused = False


def forget_all() -> None:
    _launched.clear()
    poison_map.forget_all()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    global _is_paused
    before, _is_paused = _is_paused, True
    try:
        yield
    finally:
        _is_paused = before


@contextlib.contextmanager
def _unseen() -> Iterator[None]:
    with torch._C.DisableTorchFunction(), _disable_current_modes(), torch.autocast("cpu", enabled=False):
        yield


def note_launch(tensors: list[Tensor]) -> None:
    """Call it just before the launch, with torch's modes off."""
    for tensor in tensors:
        _launched[places.key_of(tensor)] = work.View.of(tensor)
        poison_map.hand_to_kernel(tensor)


def _blame(poison: Poison | None, uses_all: bool = True, where: native.Location | None = None) -> None:
    if poison is None or (grade := poison.source.grade) is Grade.BLAMELESS:
        return
    doubt = Doubt.MAY_NOT_DEPEND if grade is Grade.DOUBTFUL else Doubt.NONE if uses_all else Doubt.MAY_BE_IGNORED
    file, line, _ = where or frames.caller()
    native.require(native.blame(poison.source.suspect, os.fsencode(file), line, doubt))


def warn_of_leftovers() -> None:
    """For the end of a program, which may have left its results unread."""
    with _unseen():
        for view in list(_launched.values()):
            if (poison := poison_map.find(view.tensor())) and poison.source.grade is Grade.SHOWING:
                _blame(poison, False, native.Location("", 0))


def _gravest_in(tensors: Iterable[Tensor]) -> dict[int, Poison]:
    """By the tensor's id."""
    found = {id(tensor): poison for tensor in tensors if (poison := poison_map.find(tensor))}
    grade = max((poison.source.grade for poison in found.values()), default=None)
    return {key: poison for key, poison in found.items() if poison.source.grade is grade}


def _differences(a: Tensor, b: Tensor) -> Tensor:
    return (poison_map.bits_of(a) != poison_map.bits_of(b)) & ~(poison_map.is_nan(a) & poison_map.is_nan(b))


def _outputs(op: aten_ops.Op, args: Any, kwargs: Keywords, results: Any) -> list[Tensor]:
    targets = op.targets(args, kwargs)
    return [*targets, *(x for x in places.tensors_in((results,)) if not any(x is target for target in targets))]


def _try_with(bits: int | None, op: aten_ops.Op, args: Any, kwargs: Keywords, found: dict[int, Poison]) -> list[Tensor]:
    """The op's outputs if poison had these bits. With None it stays, but is copied too, as layouts affect rounding."""
    targets = op.targets(args, kwargs)

    def stand_in(tensor: Tensor) -> Tensor:
        if id(tensor) not in found and not any(tensor is target for target in targets):
            return tensor
        copy = tensor.clone()
        if bits is not None and id(tensor) in found:
            # An integer may be an index or a size, and not every op checks those.
            is_free = tensor.is_floating_point() or Tag.pointwise in op.func.tags or is_alone
            value = bits >> (64 - 8 * tensor.itemsize) if is_free and tensor.dtype is not torch.bool else min(bits, 1)
            poison_map.bits_of(copy).masked_fill_(found[id(tensor)].mask, value)
        return copy

    is_alone = len(places.tensors_in((*args, *kwargs.values()))) == 1 and not op.shapes_by_data
    other_args, other_kwargs = tree_map_only(Tensor, stand_in, (args, kwargs))
    return _outputs(op, other_args, other_kwargs, op.func(*other_args, **other_kwargs))


def _spread(op: aten_ops.Op, args: Any, kwargs: Keywords, found: dict[int, Poison]) -> list[Tensor | None]:
    """For each output, the mask of what depends on poison. Call it before the op runs."""
    if op.name in _ELEMENTWISE:
        return [functools.reduce(torch.logical_or, (poison.mask for poison in found.values()))]
    if Tag.nondeterministic_seeded in op.func.tags:
        return []
    trials = []
    for bits in (None, 0, _LARGE_BITS):
        with contextlib.suppress(RuntimeError, IndexError, ValueError):
            trials.append(_try_with(bits, op, args, kwargs, found))
    masks: list[Tensor | None] = []
    for first, *others in zip(*trials, strict=True):
        if any(other.shape != first.shape for other in others):  # The host is told the shape.
            _blame(next(iter(found.values())))
            return []
        differences = [_differences(first, other) for other in others if poison_map.can_hold(first)]
        masks.append(functools.reduce(torch.logical_or, differences) if differences else None)
    return masks


def _run(op: aten_ops.Op, args: Any, kwargs: Keywords) -> Any:
    targets = op.targets(args, kwargs)
    overwrites = op.name in aten_ops.OVERWRITING or "out" in kwargs

    def matters(tensor: Tensor) -> bool:
        """What `empty` leaves in floats is a NaN, so checked memory still knows it after an update in place."""
        is_target = any(tensor is target for target in targets) and sum(tensor is other for other in operands) == 1
        return not is_target or not (overwrites or (tensor.is_floating_point() and poison_map.is_only_empty(tensor)))

    operands = places.tensors_in((*args, *kwargs.values())) if op.reads else []
    with _unseen():
        found = _gravest_in(filter(matters, filter(poison_map.is_near, operands)))
        first = next(iter(found.values()), None)
        if op.returns_data:
            _blame(first)
        masks = _spread(op, args, kwargs, found) if found and not op.returns_data else []
    results = op.func(*args, **kwargs)
    with _unseen():
        for number, output in enumerate(_outputs(op, args, kwargs, results) if first else targets):
            mask = masks[number] if number < len(masks) else None
            poison = Poison(first.source, mask) if first and mask is not None and mask.any() else None
            if poison or number < len(targets):
                poison_map.note_written(output, poison, overwrites)
    return results


class _Mode(DispatchMode):
    supports_higher_order_operators = True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Keywords | None = None) -> Any:
        kwargs = kwargs or {}
        if _is_paused or types or getattr(func, "namespace", "") != "aten":
            return func(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            op = aten_ops.op_of(func)
            if op.is_composite:
                with self:
                    return op.decompose(args, kwargs)
            if op.is_passive or not any(map(poison_map.is_near, places.tensors_in((*args, *kwargs.values())))):
                return func(*args, **kwargs)
            return _run(op, args, kwargs)


_mode = _Mode()


def _following() -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext() if _mode.is_entered() else _mode


def _may_launch(roots: list[Tensor]) -> bool:
    """Whether the backward pass from these tensors runs any Python."""
    waiting, seen = [root.grad_fn for root in roots], {None}
    while waiting:
        if (node := waiting.pop()) not in seen:
            if isinstance(node, BackwardCFunction):
                return True
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return False


def _is_held_to_copy(operands: list[Tensor]) -> bool:
    """A test may compare a buffer with a copy from before the launch, to see that its padding is untouched."""
    if len(set(map(places.key_of, operands))) != 2:
        return False
    with _unseen():
        a, b = map(poison_map.find, operands[:2])
    return a is not None and b is not None and a.source.storage == b.source.storage


def _note_shown(tensor: Tensor, is_writable: bool) -> None:
    with _unseen():
        # A buffer may be longer than what a kernel is to fill, and yet be printed or copied whole.
        if poison := poison_map.find(tensor):
            _blame(poison, uses_all=poison.source.grade is not Grade.UNWRITTEN or tensor.numel() == 1)
        if is_writable and not tensor.is_floating_point() and poison_map.is_only_empty(tensor):
            poison_map.note_written(tensor, None, is_overwritten=False)


def _has_body(func: Any) -> bool:
    """Whether it is an operator that makes calls of its own, which are followed in their turn."""
    if type(func) in foreign.OPERATOR_TYPES:
        return not str(func).startswith("aten.")
    return isinstance(func, torch._ops.HigherOrderOperator)


def follow(call: Callable[[], Any], func: Any, args: tuple[Any, ...], kwargs: Keywords) -> Any:
    """Makes one call of torch's. Call it with torch's function modes off."""
    if _is_paused or _has_body(func):
        return call()
    if unfinished.marked:
        unfinished.check_call(func, args, kwargs)
    operands = places.tensors_in((*args, *kwargs.values()))
    if not (any(map(poison_map.is_near, operands)) or (func in torch_hooks.BACKWARD and _may_launch(operands))):
        return call()
    if func in _SHOWING:
        _note_shown(args[0], is_writable=func in (Tensor.numpy, Tensor.__array__))
    is_settled = func in _SHOWING or (func in _COMPARING and _is_held_to_copy(operands))
    with paused() if is_settled else _following():
        return call()


def _note_compared(array: Any) -> None:
    """NumPy is about to read all of an array, which may be a view of a tensor."""
    owner = array
    while not isinstance(owner, Tensor) and hasattr(owner, "base"):
        owner = owner.base
    if owner is array or not isinstance(owner, Tensor):
        return
    with _unseen():
        if array.itemsize == owner.itemsize and min(array.strides, default=0) >= 0:
            offset = (array.ctypes.data - owner.untyped_storage().data_ptr()) // array.itemsize
            strides = [stride // array.itemsize for stride in array.strides]
            _blame(poison_map.find(owner.as_strided(array.shape, strides, offset)))


def _hook_numpy(assertions: Any) -> None:
    """All of `numpy.testing`'s comparisons of arrays come here, and so do those of `triton.testing`."""

    @wrap(assertions, "assert_array_compare")
    def _(original: Any, comparison: Any, *args: Any, **kwargs: Any) -> Any:
        for array in args[:2]:
            _note_compared(array)
        return original(comparison, *args, **kwargs)


def install() -> None:
    when_imported("numpy.testing._private.utils", _hook_numpy)

    @wrap(graphs.CUDAGraph, "replay")
    def _(original: Any, graph: Any) -> None:
        with _following():
            original(graph)
