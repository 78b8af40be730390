"""Times every case, then looks for configs that an autotuner would carry from one case to another."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch

from kwitness.bench import tuners
from kwitness.bench.timed_launcher import Arguments, TimedLauncher
from kwitness.bench.timed_solution import TimedSolution
from kwitness.bench.timer import Action, Gpu, describe_error, time_call
from kwitness.native import CaseEnded

_FAILURES = (Exception, SystemExit, CaseEnded)


def _compiled(function: Any) -> Any:
    torch.compiler.reset()  # Past a few shapes it would give up and run eagerly.
    return torch.compile(function, dynamic=False)


class _Session:
    def __init__(self, request: dict[str, Any], gpu: Gpu) -> None:
        self._gpu, self._tuners = gpu, tuners.Tuners()
        self._launcher = (TimedSolution if "task" in request else TimedLauncher)(request, gpu.place)
        self.choices: dict[int, list[tuners.Choice]] = {}

    def _runs_or_failure(self, call: Action, arguments: Arguments) -> list[float] | str:
        try:
            return time_call(self._gpu, call, arguments.restore)
        except _FAILURES as error:
            return describe_error(error)

    def tune(self, number: int) -> tuple[Arguments, dict[str, str]]:
        arguments = self._launcher.arguments(number)
        self.choices[number], configs = self._tuners.tune(self._launcher.kernel(arguments))
        return arguments, configs

    def time_kernel(self, number: int) -> dict[str, Any]:
        if self._launcher.launcher is None:
            return {}
        try:
            arguments, configs = self.tune(number)
            call = self._launcher.kernel(arguments)
            runs = time_call(self._gpu, call, arguments.restore)
            arguments.restore()
            return {"kernel": runs, "configs": configs, "result_bytes": arguments.new_bytes(call())}
        except _FAILURES as error:
            return {"kernel": describe_error(error)}

    def _time_baseline(self, arguments: Arguments, transform: Callable[[Any], Any]) -> list[float] | str:
        runs = self._runs_or_failure(self._launcher.baseline(arguments, transform), arguments)
        if isinstance(runs, list):
            return runs
        # A reference may make tensors without naming a device. This slows every op's dispatch, so it comes second.
        with torch.device(self._gpu.place):
            return self._runs_or_failure(self._launcher.baseline(arguments, transform), arguments)

    def time_baselines(self, number: int) -> dict[str, Any]:
        try:
            arguments = self._launcher.arguments(number)
            eager = self._time_baseline(arguments, lambda function: function)
            return {"eager": eager, "compiled": self._time_baseline(arguments, _compiled)}
        except _FAILURES as error:
            return dict.fromkeys(("eager", "compiled"), describe_error(error))

    def time_rivals(self, number: int) -> list[dict[str, Any]]:
        own = self.choices[number]
        rivals = {
            (best.tuner, best.key, tuners.describe(reused.config)): (other, best, reused)
            for other, theirs in reversed(self.choices.items())  # So a timed case is named, rather than a probe.
            for best, reused in tuners.rivals_of(own, theirs)
        }
        if not rivals:
            return []
        arguments = self._launcher.arguments(number)
        timed = functools.partial(self._runs_or_failure, self._launcher.kernel(arguments), arguments)
        tuners.impose(own)
        best_runs, found = timed(), []
        for other, best, reused in rivals.values():
            tuners.impose([*own, reused])
            configs = {"best_config": tuners.describe(best.config), "reused_config": tuners.describe(reused.config)}
            where = {"kernel": best.kernel, "key": list(best.tuner.keys), "at": number, "tuned_at": other}
            found.append({**where, **configs, "best": best_runs, "reused": timed()})
        return found


def measure(request: dict[str, Any], gpu: Gpu) -> dict[str, Any]:
    session, timed = _Session(request, gpu), range(request["timed"])
    rivals = []
    # After an illegal access nothing more runs in this process, so what matters most comes first.
    with torch.no_grad():
        sizes = [session.time_kernel(number) for number in timed]
        for number in timed:
            sizes[number] |= session.time_baselines(number)
        if any(session.choices.values()):
            for probe in range(len(timed), len(request["cases"])):
                with contextlib.suppress(*_FAILURES):
                    session.tune(probe)
        for number in session.choices:
            with contextlib.suppress(*_FAILURES):
                rivals += session.time_rivals(number)
    return {"sizes": sizes, "rivals": rivals}
