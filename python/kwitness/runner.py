"""A runner: loads one contract's code, then runs the cases that the engine sends, one at a time."""

import contextlib
import inspect
import json
from typing import Any

import torch

from kwitness import failures, frames, loader, native, probes, reference
from kwitness.call import Call
from kwitness.native import Phase
from kwitness.standin import cases
from kwitness.standin.device import device
from kwitness.standin.torch_hooks import StandInMode


def _scalar(value: Any) -> Any:
    return float(value["float"]) if isinstance(value, dict) else value


def _is_tensor(value: Any) -> bool:
    return isinstance(value, dict) and "dtype" in value


def _strided(position: int, layout: dict[str, Any]) -> torch.Tensor:
    storage = torch.empty(layout["storage"], dtype=getattr(torch, layout["dtype"]))
    native.require(native.place_argument(position, storage.data_ptr()))
    return storage.as_strided(layout["shape"], layout["strides"], layout["offset"])


def _dense(position: int, layout: dict[str, Any]) -> torch.Tensor:
    tensor = torch.empty(layout["shape"], dtype=getattr(torch, layout["dtype"]))
    native.copy_argument(position, tensor.data_ptr())
    return tensor


def _definition(function: Any) -> native.Location | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return (
        native.Location(code.co_filename, code.co_firstlineno) if code and frames.is_users(code.co_filename) else None
    )


class _Subject:
    """A launcher and its reference."""

    def __init__(self, setup: dict[str, Any]) -> None:
        self._launcher, module = loader.load(setup["launcher"])
        self._call = Call(setup["call"], setup["parameters"], setup["sizes"], vars(module))
        named_at = native.Location(*setup["launcher"]["where"])
        self._call.check_fits(self._launcher, setup["launcher"]["name"], named_at)
        self.where = _definition(self._launcher) or named_at

        self._reference: Any = None
        if setup["reference"]:
            self._reference, _ = loader.load(setup["reference"])
            self._reference_where = native.Location(*setup["reference"]["where"])
            self._call.check_fits(self._reference, setup["reference"]["name"], self._reference_where)

    def run(self, case: dict[str, Any]) -> None:
        cases.reset(case)
        sizes = case["dims"] | {name: getattr(torch, dtype) for name, dtype in case["types"].items()}
        self._run_launcher(case, sizes)
        if case["record"] and self._reference is not None:
            self._record_reference(case, sizes)

    def _run_launcher(self, case: dict[str, Any], sizes: dict[str, Any]) -> None:
        arguments = [_strided(i, a) if _is_tensor(a) else _scalar(a) for i, a in enumerate(case["arguments"])]
        # The launcher may swap a tensor's storage, and the runner still has to look at the one it gave.
        given = [argument.untyped_storage() for argument in arguments if isinstance(argument, torch.Tensor)]
        torch.default_generator.manual_seed(0)
        probes.begin_case(case["size"])
        try:
            native.set_phase(Phase.LAUNCHER)
            with StandInMode():
                returned = self._call(self._launcher, arguments, sizes)
        except BaseException as error:
            failures.end_launcher(error, self.where)
        finally:
            native.set_phase(Phase.OURS)
            probes.report()
        try:
            results = reference.flatten(returned)
        except reference.Unsupported as error:
            native.end_case("unsupported", str(error), self.where)
        for result in results:
            cases.add_result(result)
        native.require(native.collect_arguments())
        del given

    def _record_reference(self, case: dict[str, Any], sizes: dict[str, Any]) -> None:
        arguments = [_dense(i, a) if _is_tensor(a) else _scalar(a) for i, a in enumerate(case["arguments"])]

        def call(*converted: Any) -> Any:
            with StandInMode(poison=False):
                return self._call(self._reference, converted, sizes)

        try:
            native.set_phase(Phase.REFERENCE)
            recording = reference.record(call, arguments, case["inout"])
        except BaseException as error:
            failures.end_reference(error, self._reference_where)
        finally:
            native.set_phase(Phase.OURS)
        native.set_recording(recording, len(recording))


def _load(setup: dict[str, Any]) -> _Subject:
    device.capability = setup["capability"]
    loader.install(setup["folder"])
    try:
        native.set_phase(Phase.LOADING)
        with StandInMode():
            subject = _Subject(setup)
    except BaseException as error:
        failures.end_loading(error, native.Location(*setup["launcher"]["where"]))
    finally:
        native.set_phase(Phase.OURS)
    native.set_loaded(json.dumps({"launcher": subject.where, "library_folders": frames.LIBRARY_FOLDERS}).encode())
    return subject


def serve(setup: dict[str, Any], doorbell: int, memory: int) -> None:
    device.sm_count = native.attach(doorbell, memory)
    try:
        subject = _load(setup)
    except native.CaseEnded:
        native.exchange()
        return
    while case := native.exchange():
        with contextlib.suppress(native.CaseEnded):
            subject.run(json.loads(case))
