"""A task's solution and its Model, as calls that take no arguments."""

import functools
from collections.abc import Callable
from typing import Any

from torch import Tensor

from kwitness import loader, native
from kwitness.bench.timed_launcher import Arguments
from kwitness.bench.timer import Action
from kwitness.tasks.plain import PlainTask


class _ModuleArguments(Arguments):
    def new_bytes(self, returned: Any) -> int:
        """The engine has seen none of the tensors, so the inputs and the weights count here too."""
        held = [*self.names["inputs"], *self.names["model"].parameters()]
        return super().new_bytes(returned) + sum(x.nbytes for x in held if isinstance(x, Tensor))


class TimedSolution:
    def __init__(self, request: dict[str, Any], place: str) -> None:
        native.begin_case(0, 0, 0, 0, False)  # It holds the cause, if something does not load.
        loader.add_paths(request["folder"])
        self._cases, task, self.launcher = request["cases"], request["task"], request["launcher"]
        self._task = PlainTask(
            task["problem"], self.launcher["file"], task["plan"], lambda: loader.load(self.launcher, False)[0], place
        )

    def arguments(self, number: int) -> Arguments:
        module, model, inputs, _ = self._task.prepare(self._cases[number]["dims"])
        return _ModuleArguments({"module": module, "model": model, "inputs": inputs}, [], {})

    def kernel(self, arguments: Arguments) -> Action:
        return functools.partial(arguments.names["module"], *arguments.names["inputs"])

    def baseline(self, arguments: Arguments, transform: Callable[[Any], Any]) -> Action:
        return functools.partial(transform(arguments.names["model"]), *arguments.names["inputs"])
