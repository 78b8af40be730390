"""Runs a backward pass, in the same way for a launcher and for its reference."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

Tensors = Sequence[Tensor | None]


class _StandIn(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, source: Tensor, boxed: list[Tensor]) -> Tensor:
        return boxed[0].detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


def standing_for(source: Tensor, values: Tensor) -> Tensor:
    """A tensor in the memory of `values`, whose gradient goes to `source`."""
    result: Tensor = _StandIn.apply(source, [values])
    return result


class Tracker:
    """The tensors of one call whose gradients are wanted."""

    def __init__(self, names: Sequence[str]) -> None:
        self._leaves: dict[str, Tensor | None] = dict.fromkeys(names)

    def wants(self, name: str) -> bool:
        return name in self._leaves

    def track(self, name: str, value: Any, writable: bool) -> Any:
        """What to pass in place of `value`."""
        if not self.wants(name) or not isinstance(value, Tensor) or not value.is_floating_point():
            return value
        leaf = self._leaves[name] = value.detach().requires_grad_()
        # Autograd lets nothing change a leaf in place.
        return standing_for(leaf, value) if writable else leaf

    def reached_from(self, result: Tensor | None) -> set[str]:
        """The names of the tracked tensors that `result` depends on."""
        if result is None or not self._leaves or not result.requires_grad:
            return set()
        found, seen, todo = {id(result)}, set(), [result.grad_fn]
        while todo:
            node = todo.pop()
            if node is not None and node not in seen:
                seen.add(node)
                found.add(id(getattr(node, "variable", node)))
                todo += [source for source, _ in node.next_functions]
        return {name for name, leaf in self._leaves.items() if id(leaf) in found}

    def backward(
        self, results: Tensors, upstream: Tensors, missing_as_zeros: bool = False, retain_graph: bool = False
    ) -> list[Tensor | None]:
        """The gradient of each name."""
        pairs = [(y, g) for y, g in zip(results, upstream, strict=True) if y is not None and g is not None]
        pairs = [(y, g) for y, g in pairs if y.requires_grad]
        leaves = {name: leaf for name, leaf in self._leaves.items() if leaf is not None}
        found: dict[str, Tensor | None] = {}
        if pairs and leaves:
            outputs, gradients = zip(*pairs, strict=True)
            # torch.autograd.grad would leave the active modes for the whole pass, and import sympy.
            engine = torch.autograd.Variable._execution_engine
            inputs = tuple(leaves.values())
            computed = engine.run_backward(outputs, gradients, retain_graph, False, inputs, True, accumulate_grad=False)
            found = dict(zip(leaves, computed, strict=True))
        for name, leaf in leaves.items():
            if missing_as_zeros and found.get(name) is None:
                found[name] = torch.zeros_like(leaf)
        return [found.get(name) for name in self._leaves]

    def backward_twice(self, results: Tensors, upstream: Tensors) -> list[Tensor | None]:
        """The gradients from a second pass through the graph, or from the first if a second one raises.

        Code that frees or reuses what it saved may refuse to run again, as autograd itself does by default.
        """
        first = _copies(self.backward(results, _copies(upstream), retain_graph=True))
        try:
            return self.backward(results, upstream)
        except Exception:
            return first

    def backward_with_ones(self, results: Tensors) -> None:
        self.backward(results, [torch.ones_like(y) if y is not None and y.requires_grad else None for y in results])


def _copies(tensors: Tensors) -> list[Tensor | None]:
    return [None if tensor is None else tensor.clone() for tensor in tensors]


def fit(results: Tensors, upstream: Tensors) -> bool:
    """Whether these gradients can flow into these results. Those in a witness may have gone stale."""
    return len(results) == len(upstream) and all(
        g is None or (y is not None and y.shape == g.shape) for y, g in zip(results, upstream, strict=True)
    )


def differentiable(launched: Sequence[set[str]], expected: Sequence[set[str]]) -> list[int]:
    """Which results take an upstream gradient, given what each depends on in the launcher and in the reference.

    A launcher may leave a side result, such as a row's statistics, out of autograd, unless an input then gets no
    gradient at all.
    """
    shared = [i for i, (ours, theirs) in enumerate(zip(launched, expected, strict=False)) if ours and theirs]
    if all(any(name in expected[i] for i in shared) for names in expected for name in names):
        return shared
    return [i for i, names in enumerate(expected) if names]
