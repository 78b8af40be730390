"""Runs torch code on tensors that are too large to hold. They get shapes and addresses, but no memory."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack
from torch.utils._pytree import tree_map_only

from kwitness import frames, native
from kwitness.case import type_name
from kwitness.reference.operation import operation_of, tensors_in
from kwitness.standin import unbacked

_META = torch.device("meta")


def _to_meta(tensor: Tensor) -> Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=_META)


def _from_meta(tensor: Tensor) -> Tensor:
    if tensor.numel() == 0:
        return torch.empty(tensor.shape, dtype=tensor.dtype)
    elements = tensor.untyped_storage().nbytes() // tensor.element_size()
    return unbacked.tensor((type_name(tensor.dtype), list(tensor.shape), list(tensor.stride()), 0, elements, 0))


class ShapesOnly(unbacked.LauncherMode):
    """An op runs only if its operands are held, and they and its results have at most `most_elements` each."""

    def __init__(self, most_elements: int) -> None:
        super().__init__()
        self._most_elements = most_elements
        self.has_guessed = False  # Python has asked for a value that was never computed.
        self.trusts_held_values = True  # They are wrong once only some of a kernel's programs have run.

    def dispatch(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if func.namespace != "aten":
            return func(*args, **kwargs)
        op = operation_of(func)
        if op.is_composite:
            with self:
                return func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        if op.is_view or op.name == "view_dtype":
            return func(*args, **kwargs)
        return None if op.only_checks else self._compute(op, args, kwargs)

    def _compute(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        operands = tensors_in(args, kwargs)
        is_held = not any(unbacked.is_unbacked(x) or x.numel() > self._most_elements for x in operands)
        if op.escapes or torch.Tag.dynamic_output_shape in op.func.tags:
            self.has_guessed |= op.escapes and not (is_held and self.trusts_held_values)
            if is_held:
                return op.func(*args, **kwargs)
            if op.name in ("_local_scalar_dense", "equal", "allclose"):
                return torch.ones((), dtype=args[0].dtype).item() if op.name == "_local_scalar_dense" else False
        if op.in_place and not op.out_names:
            if is_held:
                return op.func(*args, **kwargs)
            return args[0] if op.func._schema.returns else None
        try:
            on_meta, named = tree_map_only(Tensor, _to_meta, (args, kwargs))
            if "device" in kwargs or not operands:
                named = {**named, "device": _META, **({"generator": None} if "generator" in named else {})}
            shaped = op.func(*on_meta, **named)
        except NotImplementedError:
            if is_held:
                return op.func(*args, **kwargs)
            native.end_case("too_costly", f"torch's {op.name} needs the values of a huge tensor", frames.caller())
        if is_held and all(math.prod(x.shape) <= self._most_elements for x in tensors_in((shaped,), {})):
            made = op.func(*args, **kwargs)
            return made.zero_() if op.is_factory and "empty" in op.name else made
        if op.out_names:
            targets = [kwargs[name] for name in op.out_names]
            return targets[0] if len(targets) == 1 else tuple(targets)
        return tree_map_only(Tensor, _from_meta, shaped)


def _in_one_step(recurrence: Callable[..., Any]) -> Callable[..., Any]:
    """For `torch.lstm` and its kin, which take several ops for each step of a sequence."""

    def run(sequence: Tensor, state: Any, *rest: Any) -> Any:
        is_packed = isinstance(rest[0], Tensor) or not isinstance(rest[1], bool)
        if is_packed or not any(isinstance(mode, ShapesOnly) for mode in _get_current_dispatch_mode_stack()):
            return recurrence(sequence, state, *rest)
        time = int(rest[-1])  # It is `batch_first`.
        first, *states = recurrence(sequence.narrow(time, 0, 1), state, *rest)
        return first.expand(*sequence.shape[:2], -1).clone(), *states

    return run


for _name in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
    setattr(torch._VF, _name, _in_one_step(getattr(torch._VF, _name)))


def warm_up() -> None:
    """torch's meta device takes seconds to import what it needs. A fork server pays that once for all its runners."""
    x = torch.randn(2, 2, 2, 2, device=_META)
    torch.nn.functional.conv2d(x, x).relu().add(1).softmax(1)
