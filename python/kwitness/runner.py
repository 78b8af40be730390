"""A runner: loads one contract's code, then runs the cases that the engine sends, one at a time."""

import json
from typing import Any, Protocol

from kwitness import case, failures, frames, loader, native, source_log
from kwitness.loaded_launcher import LoadedLauncher
from kwitness.native import Phase
from kwitness.run import saved_launch
from kwitness.snapshots import Offer
from kwitness.standin import nvml, storages
from kwitness.standin.device import device
from kwitness.standin.machine import Machine
from kwitness.tasks.reference_runner import ReferenceRunner
from kwitness.tasks.solution_runner import SolutionRunner


class _Subject(Protocol):
    where: native.Location

    def run(self, case: case.Case, /) -> None: ...


def _subject(setup: dict[str, Any], machine: Machine) -> _Subject:
    if task := setup.get("task"):
        return (ReferenceRunner if task.get("is_reference") else SolutionRunner)(setup, machine)
    if "launch" in setup:
        setup["launcher"] = saved_launch.load(setup)
    return LoadedLauncher(setup, machine)


def _load(setup: dict[str, Any], machine: Machine) -> _Subject:
    device.capability = setup["capability"]
    if not device.real:
        nvml.expose_command()
    source_log.start(setup["source_log"])
    loader.install(setup["folder"])
    try:
        native.set_phase(Phase.LOADING)
        with machine.loading():
            subject = _subject(setup, machine)
    except BaseException as error:
        failures.end_loading(error, native.Location(*setup["launcher"]["where"]))
    finally:
        native.set_phase(Phase.OURS)
    native.set_loaded(json.dumps({"launcher": subject.where, "library_folders": frames.LIBRARY_FOLDERS}).encode())
    return subject


def _exchange() -> bytes | None:
    storages.keep_poison()
    description: bytes | None = native.exchange()
    return description


def serve(machine: Machine, setup: dict[str, Any], doorbell: int, memory: int, offer: Offer | None) -> None:
    device.sm_count = native.attach(doorbell, memory, setup["capability"])
    try:
        subject = _load(setup, machine)
    except native.CaseEnded:
        native.exchange()
        return
    if offer:
        offer.take()
    while description := _exchange():
        try:
            subject.run(case.parse(description))
        except native.CaseEnded:
            continue
