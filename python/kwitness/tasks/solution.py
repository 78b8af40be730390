"""Builds a solution's module with its Model's weights, and calls it. Nothing here needs the stand-in GPU."""

import builtins
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from kwitness.tasks import weights
from kwitness.tasks.calls import Call, Task
from kwitness.tasks.problem import Instance


def lend_names(instance: Instance) -> None:
    """KernelBench runs a solution among its problem's globals, so some solutions use those without defining them."""
    for name, value in instance.names.items():
        if not name.startswith("_"):
            vars(builtins).setdefault(name, value)


def turns(inputs: list[Any], varying: list[int], calls: int) -> Iterator[int]:
    """Readies the inputs for each call in turn. The first of several has other values, in the same memory."""
    saved = {i: x.clone() for i, x in enumerate(inputs) if isinstance(x, Tensor)} if calls > 1 else {}
    for turn in range(calls):
        for position, values in saved.items():
            if turn == 0 and position in varying:
                inputs[position].copy_(values.flatten().roll(1).view(values.shape))
            elif not torch.equal(inputs[position], values):
                inputs[position].copy_(values)
        yield turn


class Solution:
    def __init__(self, task: Task, kind: Callable[..., torch.nn.Module]) -> None:
        self._task, self._kind = task, kind
        self._pairing: weights.Pairing | None = None

    def pairing(self, fallback: Callable[[], Instance]) -> weights.Pairing:
        """`fallback` serves a solution that refuses small sizes."""

        def pair(instance: Instance) -> weights.Pairing:
            return weights.pair(instance.build(), lambda: instance.build(self._kind))

        if self._pairing is None:
            try:
                self._pairing = pair(self._task.instance(self._task.plan["sample"]))
            except Exception:
                self._pairing = pair(fallback())
        return self._pairing

    def build(self, call: Call, device: str, with_weights: bool = True) -> torch.nn.Module:
        pairing = self.pairing(lambda: call.instance) if with_weights else None
        module = call.instance.build(self._kind)
        if pairing:
            with torch._C.DisableTorchFunction(), torch.no_grad():
                pairing.copy(weights.weights_of(call.model) | call.weights, module)
        return module.to(device)
