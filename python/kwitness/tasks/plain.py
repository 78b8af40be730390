"""A solution and its Model with no stand-in GPU, for reproducers and for `kwitness bench`."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from kwitness.tasks import solution
from kwitness.tasks.calls import Task


class PlainTask:
    def __init__(self, problem: str, file: str, plan: str, load: Callable[[], Any], device: str) -> None:
        """`load` imports `file`, and gives its `ModelNew`."""
        self._task, self._device = Task(problem, file, plan), device
        solution.lend_names(self._task.instance({}))
        self._solution = solution.Solution(self._task, load())

    def prepare(self, names: Mapping[str, Any]) -> tuple[torch.nn.Module, torch.nn.Module, list[Any], list[int]]:
        """The solution's module, the Model with the same weights, the inputs, and those of them that may vary.

        `names` has the dims and the contract's arguments.
        """
        with torch.no_grad():
            call = self._task.call(names, names)
            module = self._solution.build(call, self._device)
        call.give_weights()
        inputs = [x.to(self._device) if isinstance(x, Tensor) else x for x in call.inputs]
        return module, call.model.to(self._device), inputs, call.varying

    def call(self, /, **names: Any) -> Any:
        """What the solution returns from the last of a witness's calls."""
        module, _, inputs, varying = self.prepare(names)
        with torch.no_grad():
            return [module(*inputs) for _ in solution.turns(inputs, varying, names["calls"])][-1]
