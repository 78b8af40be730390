"""A launcher and its reference, and how one case runs through them.

A small case takes only a few times as long as its launcher, so the usual path here is kept short.
"""

import contextlib
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import torch

from kwitness import autograd, failures, frames, loader, native, probes, reference
from kwitness.builds import Builds, Names
from kwitness.call import Call
from kwitness.case import TYPES, Case, Layout
from kwitness.formulas import Formulas, spread_over
from kwitness.held_results import HeldResults
from kwitness.native import Phase
from kwitness.reference import transcript
from kwitness.result_order import ResultOrder
from kwitness.standin import cases, places, unbacked, wide
from kwitness.standin.machine import Machine


def dense_argument(position: int, layout: Layout) -> torch.Tensor:
    tensor = torch.empty(layout[1], dtype=TYPES[layout[0]])
    native.copy_argument(position, tensor.data_ptr())
    return tensor


def _definition(function: Any) -> native.Location | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return (
        native.Location(code.co_filename, code.co_firstlineno) if code and frames.is_users(code.co_filename) else None
    )


def argument_values(arguments: Sequence[Any], make: Callable[[int, Any], torch.Tensor], first: int = 0) -> list[Any]:
    return [
        make(position, value) if type(value) is list else float(value["float"]) if type(value) is dict else value
        for position, value in enumerate(arguments, first)
    ]


def _in_new_storage(value: Any) -> Any:
    """A copy of an argument that the launcher may change, since its case may run again."""
    if not isinstance(value, torch.Tensor):
        return value
    storage = value.untyped_storage().clone()
    return value.new_empty(0).set_(storage, value.storage_offset(), value.shape, value.stride())


class LoadedLauncher:
    def __init__(self, setup: dict[str, Any], machine: Machine) -> None:
        self._machine = machine
        self._parameters, self._gradients, self._ignored = setup["parameters"], setup["gradients"], setup["ignored"]
        if setup["setup"]:
            loader.load(setup["setup"])[0]()
        self._launcher, module = loader.load(setup["launcher"])
        self._reset = loader.load(setup["reset"])[0] if setup["reset"] else None
        self._reset_where = native.Location(*setup["reset"]["where"]) if setup["reset"] else None
        self._reference: Any
        self._reference, beside = loader.load(setup["reference"]) if setup["reference"] else (None, module)
        self._builds = Builds(setup["builds"], self._parameters + setup["sizes"], vars(module) | vars(beside))
        self._call = Call(setup["call"], self._parameters, setup["sizes"] + self._builds.new_names, vars(module))
        self._is_plain = not (setup["call"] or setup["builds"] or self._gradients)
        names = [name for name, _ in setup["formulas"]]
        self._results = HeldResults(machine, names, setup["overwritten_outputs"])
        self._earlier_results = HeldResults(machine, names, setup["overwritten_outputs"])
        self._order = ResultOrder(names, self._ignored)
        self._interleaved: list[tuple[Case, list[Any]]] = []

        named_at = native.Location(*setup["launcher"]["where"])
        self._call.check_fits(self._launcher, setup["launcher"]["name"], named_at)
        self.where = _definition(self._launcher) or named_at
        self._reference_where = named_at
        self._checks_values: bool = setup["checks_values"]
        needs_formulas = self._gradients and self._checks_values and self._reference is None
        self._formulas = Formulas(setup["formulas"]) if needs_formulas else None
        if self._reference is not None:
            self._reference_where = native.Location(*setup["reference"]["where"])
            self._reference_call = self._call.for_reference(self._reference)
            self._reference_call.check_fits(self._reference, setup["reference"]["name"], self._reference_where)

    def run(self, case: Case) -> None:
        self._machine.reset(case)
        if not (case.earlier_call or case.after_earlier_call):
            self._earlier_results.clear()
            self._interleaved.clear()
        if not (case.launch or case.record):
            return self._show_builds(case)
        reached = self._run_launcher(case)
        if case.second_gpu and self._machine.restart_on_second_gpu(case):
            reached = self._run_launcher(case)
        if case.record and (self._reference is not None or self._formulas):
            expected = self._record_reference(case)
            for result in autograd.differentiable(reached, expected):
                native.add_differentiable(result)
        elif not self._checks_values:
            for result in autograd.differentiable(reached, reached):
                native.add_differentiable(result)

    def _names(self, case: Case, arguments: Sequence[Any]) -> Names:
        types = {name: TYPES[dtype] for name, dtype in case.types.items()}
        return {**case.dims, **types, **dict(zip(self._parameters, arguments, strict=True))}

    def _writable(self, case: Case) -> list[str]:
        return [name for i, name in enumerate(self._parameters) if i in case.inout or i in case.overwritten]

    def _launch(
        self, case: Case, function: Callable[..., Any], arguments: Sequence[Any], backward: bool = False
    ) -> Any:
        """Calls `function` on the machine in the launcher's phase, so that a failure is blamed on the user's code."""
        probes.begin_case(case.size)
        try:
            native.set_phase(Phase.LAUNCHER)
            with self._machine.launching(case):
                returned = self._machine.call(function, arguments, self.where)
        except BaseException as error:
            failures.end_launcher(error, self.where, backward)
        finally:
            native.set_phase(Phase.OURS)
            probes.report()
        if not self._is_plain and not case.huge:
            self._builds.refuse_changes(self.where)
        return returned

    def _reset_state(self, case: Case, reset: Callable[[], object], where: native.Location) -> None:
        try:
            native.set_phase(Phase.LAUNCHER)
            with self._machine.launching(case):
                reset()
        except BaseException as error:
            failures.end_reset(error, where)
        finally:
            native.set_phase(Phase.OURS)

    def _call_reference(self, names: Names) -> Any:
        return self._order.arrange(self._reference_call(self._reference, names), is_launchers=False)

    def _show_builds(self, case: Case) -> None:
        names = self._names(case, argument_values(case.arguments, self._machine.place))
        for result in self._launch(case, places.strictness(False)(self._builds.for_report), (names,)):
            cases.add_result(result, self._machine.address_of)

    def _build_and_call(self, case: Case, arguments: list[Any], tracker: autograd.Tracker) -> Any:
        # The contract's own Python need not name a device.
        with places.strictness(False):
            with wide.suspended():
                names = self._builds.for_launcher(self._names(case, arguments), tracker, self._writable(case))
            wide.mark_exact(names.values())
            return self._call(places.strictness(True)(self._launcher), names) if case.launch else None

    def _run_launcher(self, case: Case) -> list[set[str]]:
        """Gives the tracked inputs that each result depends on."""
        machine = self._machine
        arguments = argument_values(case.arguments, machine.place)
        upstream = argument_values(case.upstream, machine.place, len(arguments)) if case.upstream else ()
        tracker = autograd.Tracker(self._gradients)
        if self._reset and self._reset_where and case.launch:
            self._earlier_results.clear()  # It may clear the buffers that they are in.
            self._reset_state(case, self._reset, self._reset_where)
        if self._is_plain and case.launch:
            returned = self._launch(case, self._launcher, arguments)
        else:
            returned = self._launch(case, self._build_and_call, (case, arguments, tracker))
        if not case.launch:
            if case.earlier_call is not None:
                self._interleaved.append((case, arguments))
            return []
        machine.check_launched(self.where)
        if type(returned) is not torch.Tensor:
            returned = self._order.arrange(returned, is_launchers=True)
        try:
            results = reference.flatten(returned, self._ignored)
        except reference.Unsupported as error:
            native.end_case("unsupported", str(error), self.where)
        if case.huge:
            self._launch(case, lambda: tracker.backward(results, [*map(unbacked.upstream_for, results)]), (), True)
            return []
        if case.earlier_call is not None:
            if self._gradients:
                self._launch(case, tracker.backward_with_ones, (results,), backward=True)
            self._earlier_results.hold(results, arguments, "the earlier call's ")
            return []
        for result in results:
            cases.add_result(result, machine.address_of)
        native.require(native.collect_arguments())
        self._earlier_results.refuse_changes("this call")
        if not upstream:
            return [tracker.reached_from(result) for result in results] if self._gradients else []
        if autograd.fit(results, upstream):
            try:
                self._results.hold(results, arguments)
                self._run_backward(case, tracker, results, upstream)
            finally:
                self._results.clear()
        return []

    def _run_backward(
        self, case: Case, tracker: autograd.Tracker, results: autograd.Tensors, upstream: autograd.Tensors
    ) -> None:
        # Their graphs stay alive, as those of a network's later layers do.
        others = [
            self._launch(case, self._call_forward, (other, [*map(_in_new_storage, arguments)]))
            for other, arguments in (self._interleaved if case.interleaved else ())
        ]
        if others:
            self._results.refuse_changes("another call")
        backward = tracker.backward_twice if case.second_backward else tracker.backward
        for gradient in self._launch(case, backward, (results, upstream), backward=True):
            cases.add_result(gradient, self._machine.address_of)
        native.require(native.refuse_changes())
        self._results.refuse_changes("the backward pass")
        self._earlier_results.refuse_changes("this call's backward pass")

    def _call_forward(self, case: Case, arguments: list[Any]) -> Any:
        """Makes an interleaved call."""
        tracker = autograd.Tracker(self._gradients)
        with places.strictness(False):
            with wide.suspended():
                names = self._builds.plainly(self._names(case, arguments))
                names = {name: tracker.track(name, value, writable=True) for name, value in names.items()}
            wide.mark_exact(names.values())
            return self._call(places.strictness(True)(self._launcher), names)

    def _record_reference(self, case: Case) -> list[set[str]]:
        """Gives the tracked inputs that each result depends on."""
        arguments = argument_values(case.arguments, dense_argument)
        upstream = argument_values(case.upstream, dense_argument, len(arguments))
        tracker = autograd.Tracker(self._gradients)
        reached: list[set[str]] = []
        steps: transcript.Steps = []

        def call(*converted: Any) -> Any:
            with self._machine.reference_mode():
                names = self._builds.for_reference(self._names(case, converted), tracker, self._writable(case))
                with transcript.following(steps) if case.transcribe else contextlib.nullcontext():
                    returned = self._formulas(names) if self._formulas else self._call_reference(names)
            if not self._gradients and not any(self._ignored):
                return returned
            results = reference.flatten(returned, self._ignored)
            if not upstream:
                reached.extend(map(tracker.reached_from, results))
            return results

        def backward(results: list[Any], flowing: list[Any]) -> Any:
            if self._formulas:
                flowing = list(map(spread_over, results, flowing))
            if not autograd.fit(results, flowing) or any(
                g is not None and not y.requires_grad for y, g in zip(results, flowing, strict=True)
            ):
                native.end_case("unjudged", "the upstream gradients do not fit what the reference returns now")
            with self._machine.reference_mode():
                return tracker.backward(results, flowing, missing_as_zeros=True)

        try:
            native.set_phase(Phase.REFERENCE)
            recording = reference.record(call, arguments, case.inout, upstream, backward, case.sampled_work)
            if case.transcribe:
                names = self._names(case, arguments)
                text = transcript.transcribe(self._call_reference, names, self._ignored, steps)
                native.set_transcript(text.encode())
        except BaseException as error:
            failures.end_reference(error, self._reference_where)
        finally:
            native.set_phase(Phase.OURS)
        native.set_recording(recording, len(recording))
        return reached
