"""Looks inside what a test calls: whose code it is, and what its parameters are."""

import functools
import inspect
from typing import Any

import torch


def autograd_class(callee: Any) -> Any:
    owner: Any = getattr(callee, "__self__", None)
    is_apply = isinstance(owner, type) and issubclass(owner, torch.autograd.Function) and callee.__name__ == "apply"
    return owner if is_apply else None


def function_of(callee: Any) -> Any:
    """The Python function that does its work, or None."""
    if owner := autograd_class(callee):
        callee = owner.forward
    elif isinstance(callee, type):
        callee = callee.__init__  # type: ignore[misc]
    elif isinstance(callee, torch.nn.Module):
        callee = type(callee).forward
    elif isinstance(callee, torch.library.CustomOpDef):
        callee = callee._init_fn
    elif not inspect.isroutine(callee) and not hasattr(callee, "__wrapped__"):
        callee = type(callee).__call__
    function = inspect.unwrap(getattr(callee, "__func__", callee))
    return function if inspect.isfunction(function) else None


def file_of(callee: Any) -> str:
    function = function_of(callee)
    return function.__code__.co_filename if function else ""


@functools.cache
def _parameters(function: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def parameters_of(callee: Any) -> list[inspect.Parameter] | None:
    """Without `self` or `ctx`."""
    if (function := function_of(callee)) is None:
        return None
    if owner := autograd_class(callee):
        skipped = owner.setup_context is torch.autograd.Function.setup_context
        named = _parameters(function)[skipped:]
        return [p.replace(kind=p.POSITIONAL_ONLY) if p.kind is p.POSITIONAL_OR_KEYWORD else p for p in named]
    is_method = (
        inspect.ismethod(callee) or isinstance(callee, type) or function is inspect.unwrap(type(callee).__call__)
    )
    return _parameters(function)[is_method or isinstance(callee, torch.nn.Module) :]
