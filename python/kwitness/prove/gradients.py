"""Autograd functions and custom operators on symbolic tensors, with no autograd.

torch's own backward ops launch none of the user's kernels. So it is enough to call the `backward` of each function that
was applied, with gradients that have its results' shapes and any layout.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import torch
from torch import Tensor
from torch._library import custom_ops

from kwitness.prove import paths
from kwitness.prove.numbers import any_bool, any_int
from kwitness.prove.tensors import MOST_STRIDE, NotModelled, Storage, SymbolicTensor, View, row_major, view_of


class Upstream(TypedDict):
    """The modifiers on the contract's `upstream` line."""

    contiguous: bool
    overwritten: bool


class _Context:
    saved_tensors: tuple[Any, ...] = ()
    materializes = True

    def __init__(self, inputs: Sequence[Any]) -> None:
        is_on = torch.is_grad_enabled()
        self.needs_input_grad = tuple(is_on and getattr(value, "needs_grad", False) for value in inputs)
        self.constants: Sequence[Any] = ()

    def save_for_backward(self, *tensors: Any) -> None:
        self.saved_tensors = tensors

    def mark_non_differentiable(self, *tensors: Any) -> None:
        self.constants = tensors

    def set_materialize_grads(self, value: bool) -> None:
        self.materializes = value

    def mark_dirty(self, *tensors: Any) -> None:
        pass

    save_for_forward = mark_dirty


@dataclass
class _Applied:
    backward: Callable[..., Any]
    context: _Context
    outputs: Sequence[Any]


def _record(backward: Callable[..., Any], context: _Context, result: Any) -> Any:
    def tracked(value: Any) -> Any:
        if type(value) is not SymbolicTensor or any(value is constant for constant in context.constants):
            return value
        return SymbolicTensor(value.known, isinstance(value.known, str) or value.dtype.is_floating_point)

    if not any(context.needs_input_grad):
        return result
    outputs = tuple(map(tracked, result if isinstance(result, tuple) else (result,)))
    paths.current().applied.append(_Applied(backward, context, outputs))
    return outputs if isinstance(result, tuple) else outputs[0]


def _apply(function: Any, *args: Any, **kwargs: Any) -> Any:
    if not paths.running:
        return function.forward(_Context(args), *args, **kwargs)
    has_setup = function.setup_context is not torch.autograd.Function.setup_context
    if kwargs or has_setup:
        bound = inspect.signature(function.forward).bind(*(() if has_setup else (None,)), *args, **kwargs)
        bound.apply_defaults()
        args, kwargs = bound.args[0 if has_setup else 1 :], bound.kwargs
    context = _Context(args)
    with torch.no_grad():
        result = function.forward(*args, **kwargs) if has_setup else function.forward(context, *args, **kwargs)
        if has_setup:
            function.setup_context(context, args, result)
    has_backward = function.backward is not torch.autograd.Function.backward
    return _record(function.backward if has_backward else function.vjp, context, result)


def _call_custom_op(op: Any, *args: Any, **kwargs: Any) -> Any:
    bound = inspect.signature(op._init_fn).bind(*args, **kwargs)
    bound.apply_defaults()
    context = _Context(bound.args)
    if set(op._backend_fns) - {None, "cuda"} or len(op._backend_fns) != 1 or op._autocast_cuda_dtype:
        paths.give_up(f"the operator {op._qualname} has several kernels, which is not modelled")
    with torch.no_grad():
        result = op._init_fn(*bound.args, **bound.kwargs)
        if op._setup_context_fn and any(context.needs_input_grad):
            op._setup_context_fn(ctx=context, inputs=bound.args, output=result)
    return _record(op._backward_fn, context, result) if op._backward_fn else result


def custom_op_of(function: Any) -> Any:
    """The Python definition of something in `torch.ops`, if it has one."""
    if not isinstance(function, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        return None
    return custom_ops.OPDEFS.get("::".join(str(function).split(".")[:2]))


def _gradient(output: Any, is_returned: bool, upstream: Upstream) -> Any:
    try:
        like = view_of(output)
    except NotModelled as error:
        return SymbolicTensor(str(error))
    name, unit = paths.current().new_name("gradient"), like.dtype.itemsize
    is_dense = is_returned and upstream["contiguous"]
    strides = row_major(like.shape) if is_dense else tuple(any_int("stride", 0, MOST_STRIDE) for _ in like.shape)
    # Autograd may hand one tensor on as the gradient of two results.
    storage = Storage(name, unit, like.shape, strides, name if is_returned else "gradients", unit, dense=is_dense)
    storage.read_only, storage.may_overlap = not upstream["overwritten"], not is_dense
    return SymbolicTensor(View(storage, like.dtype, like.shape, strides, device=like.device, exact=not is_dense))


def run_backward(returned: Any, upstream: Upstream) -> None:
    results = returned if isinstance(returned, tuple | list) else (returned,)
    with torch.no_grad():
        for applied in reversed(paths.current().applied):
            gradients = []
            for output in applied.outputs:
                is_needed = isinstance(output, Tensor) and (
                    applied.context.materializes or (output.requires_grad and (len(applied.outputs) == 1 or any_bool()))
                )
                is_returned = any(output is result for result in results)
                gradients.append(_gradient(output, is_returned, upstream) if is_needed else None)
            if any(gradient is not None for gradient in gradients):
                applied.backward(applied.context, *gradients)


def install() -> None:
    torch.autograd.Function.apply = classmethod(_apply)
    custom_ops.CustomOpDef.__call__ = _call_custom_op
