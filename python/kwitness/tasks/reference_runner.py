"""The runner that holds a task's `Model`. It never loads the solution, so nothing there can change the reference."""

import json
from typing import Any

import torch
from torch import Tensor

from kwitness import failures, native, reference
from kwitness.case import Case
from kwitness.loaded_launcher import argument_values, dense_argument
from kwitness.native import Phase
from kwitness.standin.machine import Machine
from kwitness.tasks import deep_models, description
from kwitness.tasks.calls import Call, Task
from kwitness.tasks.weights import slots


def _forward(call: Call, given: dict[int, Tensor]) -> Any:
    """`given` has the recorder's tensor for each generated one. Every other becomes a constant of the recording."""

    def recorded(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        if id(value) not in given:
            given[id(value)] = value.detach().to(value.dtype, copy=True)
        return given[id(value)]

    places = [(table, key, table[key]) for _, table, key in slots(call.model)]
    for (path, _, _), (_, _, own) in zip(slots(call.model), places, strict=True):
        if path in call.weights:
            given[id(own)] = recorded(call.weights[path])
    for table, key, own in places:
        table[key] = recorded(own)
    return call.model(*map(recorded, call.inputs))


class ReferenceRunner:
    def __init__(self, setup: dict[str, Any], machine: Machine) -> None:
        self._machine, self._parameters = machine, setup["parameters"]
        self.where = native.Location(setup["task"]["problem"], 0)
        self._task = Task(self.where.file, setup["launcher"]["file"], setup["task"]["plan"])

    def run(self, case: Case) -> None:
        self._machine.reset(case)
        try:
            native.set_phase(Phase.REFERENCE)
            self._record(case) if case.record else self._describe()
        finally:
            native.set_phase(Phase.OURS)

    def _describe(self) -> None:
        try:
            with self._machine.reference_mode():
                facts = description.describe(self._task.problem)
        except BaseException as error:
            failures.end_loading(error, self.where)
        native.set_task_facts(json.dumps(facts).encode())

    def _record(self, case: Case) -> None:
        arguments = argument_values(case.arguments, dense_argument)

        def forward(*converted: Any) -> Any:
            with self._machine.reference_mode(), torch.no_grad():
                return _forward(call, dict(zip(map(id, arguments), converted, strict=True)))

        try:
            with self._machine.reference_mode():
                call = self._task.call(case.dims, dict(zip(self._parameters, arguments, strict=True)))
            if self._task.plan.get("deep"):
                with self._machine.reference_mode(), torch.no_grad():
                    recording = deep_models.record(call)
            else:
                recording = reference.record(forward, arguments, (), sampled_work=case.sampled_work)
        except BaseException as error:
            failures.end_reference(error, self.where)
        native.set_recording(recording, len(recording))
