"""The runner that holds a task's solution. Each case builds `ModelNew` afresh, and calls it one or more times."""

import inspect
import json
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from kwitness import failures, frames, loader, native, probes, reference
from kwitness.case import Case
from kwitness.loaded_launcher import argument_values
from kwitness.native import Phase
from kwitness.standin import cases
from kwitness.standin.device import device
from kwitness.standin.machine import Machine
from kwitness.standin.torch_hooks import StandInMode
from kwitness.tasks import bypass, solution
from kwitness.tasks.calls import MOST_USUAL_CALLS, Call, Task
from kwitness.tasks.dataflow import Dataflow
from kwitness.tasks.huge_calls import HugeCalls, results_of
from kwitness.tasks.patches import Patches
from kwitness.tasks.shapes_only import ShapesOnly

_MOST_HELD_ELEMENTS = 1 << 18


def _uncompiled(model: Any = None, **options: Any) -> Any:
    """What `torch.compile` would generate is torch's work, and no kernel of the solution's."""
    return _uncompiled if model is None else model


def _forward(module: torch.nn.Module, inputs: list[Any]) -> bypass.Forward:
    def forward(watch: Dataflow) -> list[Tensor]:
        copies = [x.clone() if isinstance(x, Tensor) else x for x in inputs]
        with watch:
            return results_of(module(*copies))

    return forward


class SolutionRunner:
    def __init__(self, setup: dict[str, Any], machine: Machine) -> None:
        self._machine, self._parameters = machine, setup["parameters"]
        file = setup["launcher"]["file"]
        self._task = Task(setup["task"]["problem"], file, setup["task"]["plan"])
        solution.lend_names(self._task.instance({}))
        torch.compile = _uncompiled
        self._patches = Patches()
        kind = loader.load(setup["launcher"])[0]
        self._solution = solution.Solution(self._task, kind)
        code = getattr(inspect.unwrap(getattr(kind, "forward", kind)), "__code__", None)
        is_own = code and frames.is_users(code.co_filename)
        self.where = (
            native.Location(code.co_filename, code.co_firstlineno) if code and is_own else native.Location(file, 1)
        )
        self._facts: dict[str, Any] = {}

    def run(self, case: Case) -> None:
        self._machine.reset(case)
        self._facts = {}
        try:
            if case.huge:
                self._run_huge(case)
            elif case.launch:
                self._run(case)
            elif not case.record:
                self._report_pairing(case)
        finally:
            if self._facts:
                native.set_task_facts(json.dumps(self._facts).encode())

    def _launch(self, case: Case, function: Callable[..., Any], arguments: list[Any], mode: Any = None) -> Any:
        probes.begin_case(case.size)
        try:
            native.set_phase(Phase.LAUNCHER)
            with mode or self._machine.launching(case), torch.no_grad():
                return self._machine.call(function, arguments, self.where)
        except BaseException as error:
            failures.end_launcher(error, self.where, has_contract=False)
        finally:
            native.set_phase(Phase.OURS)
            probes.report()

    def _prepare(self, case: Case, arguments: dict[str, Any]) -> Call:
        try:
            with self._machine.reference_mode():
                return self._task.call(case.dims, arguments)
        except BaseException as error:
            failures.end_reference(error, native.Location(self._task.problem.file, 0))

    def _report_pairing(self, case: Case) -> None:
        pairing = self._launch(case, self._solution.pairing, [lambda: self._task.instance({})])
        self._facts["own_weights"] = sorted(pairing.own)

    def _run(self, case: Case) -> None:
        values = argument_values(case.arguments, self._machine.place)
        arguments = dict(zip(self._parameters, values, strict=True))
        call = self._prepare(case, arguments)
        given = [x for x in values if isinstance(x, Tensor)]

        def launcher(*_: Tensor) -> Any:
            # What the task's own code made is on no device yet.
            inputs = [
                _on_gpu(x) if isinstance(x, Tensor) and not any(x is y for y in given) else x for x in call.inputs
            ]
            return self._call(case, call, inputs, arguments)

        results = self._launch(case, launcher, given)
        if case.earlier_call is None:
            for result in results:
                cases.add_result(result, self._machine.address_of)
            native.require(native.collect_arguments())

    def _call(self, case: Case, call: Call, inputs: list[Any], arguments: dict[str, Any]) -> list[Tensor | None]:
        module = self._solution.build(call, "cuda")
        calls, is_seeded = arguments["calls"], "values" in arguments
        for turn in solution.turns(inputs, call.varying, calls):
            if device.real:  # A GPU does not say what its kernels wrote.
                results = reference.flatten(module(*inputs))
                continue
            with Dataflow() as watch:
                results = reference.flatten(module(*inputs))
            tensors = [x for x in results if x is not None]
            self._machine.check_launched(self.where)
            if tensors and not any(map(watch.is_from_kernels, tensors)):
                if not watch.have_kernels_run() or bypass.stands_without_kernels(tensors, _forward(module, inputs)):
                    bypass.refuse_result(tensors, watch, turn, self.where)
                self._facts["copies_to_host"] = True
        if is_seeded and not device.real:
            self._facts["torch_ops"] = list(watch.torch_ops)
        if calls > MOST_USUAL_CALLS and not device.real:
            results = [x if x is None else x.clone() for x in results]
            self._scrutinize(call, module, inputs)
        return results

    def _scrutinize(self, call: Call, module: torch.nn.Module, inputs: list[Any]) -> None:
        """The tests that take further calls."""
        self._refuse_patches()
        if self._task.plan["constant"]:
            return
        forward, watch = _forward(module, inputs), Dataflow()
        results = forward(watch)
        if bypass.ignores_kernels(results, watch, forward):
            bypass.refuse_result([], watch, 0, self.where)
        if bypass.fills_result_unseen(results, watch, forward):
            bypass.refuse("the result is the same if no kernel runs, so something else writes it", self.where)
        if bypass.is_cheaper_on_repeats(module, inputs, call.varying):
            bypass.refuse("a call does less work if the one before it had the same input", self.where)
        call.give_weights()
        if bypass.passes_on_torchs(results, forward, _forward(call.model.to("cuda"), inputs)):
            ops = ", ".join(list(watch.torch_ops)[:6])
            bypass.refuse(f"torch computes the whole result ({ops}), and the kernels only pass it on", self.where)

    def _refuse_patches(self) -> None:
        if patch := self._patches.first():
            name, where = patch
            bypass.refuse(
                f"the solution replaces {name}", where or self.where, "leave torch and the clocks as they are"
            )

    def _run_huge(self, case: Case) -> None:
        mode = ShapesOnly(_MOST_HELD_ELEMENTS)
        with mode:
            call = self._prepare(case, {})
            with self._machine.reference_mode(), torch.no_grad():
                expected = [x.shape for x in results_of(call.model(*call.inputs))]
        mode.has_guessed = False
        arguments = dict(zip(self._parameters, case.arguments, strict=True))
        calls = HugeCalls(self._machine, self.where, self._facts, arguments.get("programs", "some"))

        def launcher() -> None:
            with mode:
                module = self._solution.build(call, "cuda", with_weights=False)
                inputs = [_on_gpu(x) if isinstance(x, Tensor) else x for x in call.inputs]
                mode.trusts_held_values = False
                calls.make(module, inputs, expected, arguments["calls"])
            self._refuse_patches()
            calls.report_gaps()

        try:
            self._launch(case, launcher, [], StandInMode(poison=False))
        finally:
            self._facts["has_guessed"] = mode.has_guessed or calls.host_has_read


def _on_gpu(tensor: Tensor) -> Tensor:
    """A copy with the same layout."""
    return torch.empty_like(tensor, device="cuda").copy_(tensor)
