"""A runner: loads one contract's code, then runs the cases that the engine sends, one at a time."""

import contextlib
import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from kwitness import autograd, failures, frames, loader, native, probes, reference
from kwitness.builds import Builds
from kwitness.call import Call
from kwitness.formulas import Formulas, spread_over
from kwitness.native import Phase
from kwitness.standin import cases, hollow
from kwitness.standin.device import device
from kwitness.standin.machine import Machine


def _scalar(value: Any) -> Any:
    return float(value["float"]) if isinstance(value, dict) else value


def _is_tensor(value: Any) -> bool:
    return isinstance(value, dict) and "dtype" in value


def _dense(position: int, layout: dict[str, Any]) -> torch.Tensor:
    tensor = torch.empty(layout["shape"], dtype=getattr(torch, layout["dtype"]))
    native.copy_argument(position, tensor.data_ptr())
    return tensor


def _definition(function: Any) -> native.Location | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return (
        native.Location(code.co_filename, code.co_firstlineno) if code and frames.is_users(code.co_filename) else None
    )


def _values(arguments: list[Any], make: Callable[[int, Any], torch.Tensor], first: int = 0) -> list[Any]:
    return [make(i, value) if _is_tensor(value) else _scalar(value) for i, value in enumerate(arguments, first)]


class _Subject:
    """A launcher and its reference."""

    def __init__(self, setup: dict[str, Any], machine: Machine) -> None:
        self._machine = machine
        self._parameters, self._gradients, self._ignored = setup["parameters"], setup["gradients"], setup["ignored"]
        self._launcher, module = loader.load(setup["launcher"])
        self._reference: Any
        self._reference, beside = loader.load(setup["reference"]) if setup["reference"] else (None, module)
        self._builds = Builds(setup["builds"], self._parameters + setup["sizes"], vars(module) | vars(beside))
        self._call = Call(setup["call"], self._parameters, setup["sizes"] + self._builds.new_names, vars(module))

        named_at = native.Location(*setup["launcher"]["where"])
        self._call.check_fits(self._launcher, setup["launcher"]["name"], named_at)
        self.where = _definition(self._launcher) or named_at
        self._reference_where = named_at
        self._formulas = Formulas(setup["formulas"]) if self._gradients and self._reference is None else None
        if self._reference is not None:
            self._reference_where = native.Location(*setup["reference"]["where"])
            self._call.check_fits(self._reference, setup["reference"]["name"], self._reference_where)

    def run(self, case: dict[str, Any]) -> None:
        self._machine.reset(case)
        torch.default_generator.manual_seed(0)
        reached = self._run_launcher(case)
        if case["record"] and (self._reference is not None or self._formulas):
            expected = self._record_reference(case)
            for result in autograd.differentiable(reached, expected):
                native.add_differentiable(result)

    def _names(self, case: dict[str, Any], arguments: Sequence[Any]) -> dict[str, Any]:
        types = {name: getattr(torch, dtype) for name, dtype in case["types"].items()}
        return {**case["dims"], **types, **dict(zip(self._parameters, arguments, strict=True))}

    def _writable(self, case: dict[str, Any]) -> list[str]:
        return [name for i, name in enumerate(self._parameters) if i in case["inout"] or i in case["overwritten"]]

    @contextlib.contextmanager
    def _launching(self, case: dict[str, Any], backward: bool = False) -> Iterator[None]:
        probes.begin_case(case["size"])
        try:
            native.set_phase(Phase.LAUNCHER)
            with self._machine.launching(case["huge"]):
                yield
        except BaseException as error:
            failures.end_launcher(error, self.where, backward)
        finally:
            native.set_phase(Phase.OURS)
            probes.report()
        if not case["huge"]:
            self._builds.refuse_changes(self.where)

    def _run_launcher(self, case: dict[str, Any]) -> list[set[str]]:
        """Gives the tracked inputs that each result depends on."""
        arguments = _values(case["arguments"], self._machine.place)
        upstream = _values(case["upstream"], self._machine.place, len(arguments))
        # The launcher may swap a tensor's storage, and the runner still has to look at the one it gave.
        given = [value.untyped_storage() for value in (*arguments, *upstream) if isinstance(value, torch.Tensor)]
        tracker = autograd.Tracker(self._gradients)
        with self._launching(case):
            names = self._builds.for_launcher(self._names(case, arguments), tracker, self._writable(case))
            if not case["launch"]:
                return []
            returned = self._call(self._launcher, names)
        try:
            results = reference.flatten(returned, self._ignored)
        except reference.Unsupported as error:
            native.end_case("unsupported", str(error), self.where)
        if case["huge"]:
            with self._launching(case, backward=True):
                tracker.backward(results, [hollow.upstream_for(result) for result in results])
            return []
        for result in results:
            cases.add_result(result, self._machine.address_of)
        native.require(native.collect_arguments())
        if not upstream:
            return [tracker.reached_from(result) for result in results]
        if autograd.fit(results, upstream):
            with self._launching(case, backward=True):
                gradients = tracker.backward(results, upstream)
            for gradient in gradients:
                cases.add_result(gradient, self._machine.address_of)
            native.require(native.refuse_changes())
        del given
        return []

    def _record_reference(self, case: dict[str, Any]) -> list[set[str]]:
        """Gives the tracked inputs that each result depends on."""
        arguments = _values(case["arguments"], _dense)
        upstream = _values(case["upstream"], _dense, len(arguments))
        tracker = autograd.Tracker(self._gradients)
        reached: list[set[str]] = []

        def call(*converted: Any) -> Any:
            with self._machine.reference_mode():
                names = self._builds.for_reference(self._names(case, converted), tracker, self._writable(case))
                returned = self._formulas(names) if self._formulas else self._call(self._reference, names)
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
            recording = reference.record(call, arguments, case["inout"], upstream, backward)
        except BaseException as error:
            failures.end_reference(error, self._reference_where)
        finally:
            native.set_phase(Phase.OURS)
        native.set_recording(recording, len(recording))
        return reached


def _load(setup: dict[str, Any], machine: Machine) -> _Subject:
    device.capability = setup["capability"]
    loader.install(setup["folder"])
    try:
        native.set_phase(Phase.LOADING)
        with machine.loading():
            subject = _Subject(setup, machine)
    except BaseException as error:
        failures.end_loading(error, native.Location(*setup["launcher"]["where"]))
    finally:
        native.set_phase(Phase.OURS)
    native.set_loaded(json.dumps({"launcher": subject.where, "library_folders": frames.LIBRARY_FOLDERS}).encode())
    return subject


def serve(machine: Machine, setup: dict[str, Any], doorbell: int, memory: int) -> None:
    device.sm_count = native.attach(doorbell, memory)
    try:
        subject = _load(setup, machine)
    except native.CaseEnded:
        native.exchange()
        return
    while case := native.exchange():
        with contextlib.suppress(native.CaseEnded):
            subject.run(json.loads(case))
