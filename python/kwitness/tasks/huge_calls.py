"""Calls a solution on tensors with no values, at a shape where only a few programs of each launch can run."""

from typing import Any

import torch
from torch import Tensor

from kwitness import native, reference
from kwitness.standin import storages
from kwitness.standin.machine import Machine
from kwitness.tasks import bypass
from kwitness.tasks.calls import MOST_USUAL_CALLS
from kwitness.tasks.dataflow import Dataflow
from kwitness.tasks.gaps import Extents, Gap, host_has_read
from kwitness.tasks.weights import weights_of

# Further calls stop once they have made this many ops and launches.
_MOST_FURTHER_STEPS = 600


def results_of(returned: Any) -> list[Tensor]:
    return [x for x in reference.flatten(returned) if x is not None]


class HugeCalls:
    def __init__(self, machine: Machine, where: native.Location, facts: dict[str, Any], programs: str) -> None:
        """`facts` are for engine/check/task/seeded_runs.cc. `programs` is "some", "all" or "none"."""
        self._machine, self._where, self._facts = machine, where, facts
        self._runs_all, self._runs_none = programs == "all", programs == "none"
        self._gaps: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._has_written = False
        self._has_read = False
        native.follow_extents(self._runs_all)

    @property
    def host_has_read(self) -> bool:
        return self._has_read or host_has_read()

    def make(self, module: torch.nn.Module, inputs: list[Any], shapes: list[torch.Size], calls: int) -> None:
        if self._runs_none:
            with bypass.without_launches():
                module(*inputs)
            return
        for turn in range(min(calls, MOST_USUAL_CALLS)):
            before = native.launches()
            steps = self._call(module, inputs, shapes, turn)
            launches = native.launches() - before
        # A cache may wait until a benchmark has warmed up. It takes no kernel's run to see that.
        with bypass.without_launches():
            for turn in range(MOST_USUAL_CALLS, min(calls, _MOST_FURTHER_STEPS // (steps + launches + 1))):
                before = native.launches()
                module(*inputs)
                if launches and native.launches() == before:
                    bypass.refuse(f"in call {turn + 1}, no kernel of the solution's is launched", self._where)

    def report_gaps(self) -> None:
        """Smaller shapes may have the same gaps, so the engine decides what they mean."""
        gaps = self._facts["gaps"] = list(self._gaps.values())
        if not self._runs_all and any(gap["matters"] for gap in gaps):
            native.end_case("unjudged", "its kernels were not seen to reach the ends of their tensors")

    def _call(self, module: torch.nn.Module, inputs: list[Any], shapes: list[torch.Size], turn: int) -> int:
        """Gives the number of torch's ops."""
        self._has_read, before = self.host_has_read, native.launches()
        extents, watch = Extents(self._runs_all), Dataflow()
        watch.on_op = extents.note_op
        with watch:
            results = results_of(module(*inputs))
        self._machine.check_launched(self._where)
        with torch._C.DisableTorchFunction():
            gaps = list(extents.gaps(inputs, weights_of(module), results))
            if any(map(watch.is_from_kernels, results)):
                self._has_written |= turn == 0
            elif results:
                gaps.append(self._unwritten(results, watch, turn, native.launches() > before))
            if [x.shape for x in results] != shapes:
                actual, wanted = ", ".join(str(list(x.shape)) for x in results), ", ".join(map(str, map(list, shapes)))
                message = f"the result has shape {actual}, and should have {wanted}"
                native.end_case("wrong_signature", message, self._where)
        for gap in gaps:
            if self._runs_all and gap.writes:
                self._refuse(gap, turn)
            entry = {key: getattr(gap, key) for key in ("tensor", "writes", "share", "matters")}
            self._gaps.setdefault(tuple(entry.values()), entry | {"call": turn + 1})
        return watch.steps

    def _unwritten(self, results: list[Tensor], watch: Dataflow, turn: int, has_launched: bool) -> Gap:
        """A program that did not run may write a tensor that its kernel was given, and so may one on other values."""
        was_given = any(watch.awaits_kernel(x) or storages.is_reachable(x.untyped_storage()) for x in results)
        if self._has_written or self._runs_all or not (has_launched and was_given):
            self._facts["kernels_ran"] = watch.have_kernels_run()
            bypass.refuse_result(results, watch, turn, self._where)
        return Gap("the result", True, 1.0, True)

    def _refuse(self, gap: Gap, turn: int) -> None:
        when = f"in call {turn + 1}, " if turn else ""
        native.end_case(
            "unwritten_output",
            f"{when}every program has run, and none has written {100 * gap.share:.3g}% of the result, at one end",
            gap.where or self._where,
            fix="launch enough programs, or loop over the rest in steps of the grid's size",
        )
