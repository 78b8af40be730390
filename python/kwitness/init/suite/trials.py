"""Checks a draft, mends it and checks it again, until its verdict is about the launcher."""

import dataclasses
import os
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from kwitness.init.suite.contract import Contract
from kwitness.init.suite.mends import mended, symptom
from kwitness.results import Result
from kwitness.session import Session

SEED = 1
_MOST_TRIALS = 10
_VERDICTS = ("accept", "reject")
# A search takes each dim to a long size only from 626 cases on.
_CASES, _CASES_IF_HEAVY = 640, 40
# For those few cases, should the many not end in time. What they need is compiled by then.
_SHARE_IN_RESERVE = 0.35


@dataclass(frozen=True)
class Change:
    change: str  # What the draft now does.
    cause: str
    is_for_finding: bool


@dataclass
class Outcome:
    contract: Contract
    cases: int
    result: Result | None = None  # None if there was no time.
    mends: list[Change] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        return "untried" if self.result is None else self.result.verdict


def account(result: Result) -> str:
    """A result in a few words."""
    if not result.findings:
        return result.reason or f"{result.cases} cases"
    finding = result.findings[0]
    sizes = ", ".join(f"{dim} = {size}" for dim, size in finding.dims.items())
    place = f" ({os.path.basename(finding.file)}:{finding.line})" if finding.file else ""
    return f"{finding.bug_class or finding.kind}{sizes and ' at '}{sizes}: {finding.message}{place}"


class Trials:
    """One job's trials. They share an engine, so that torch is imported once."""

    def __init__(self, arch: str, cases: int) -> None:
        self._arch, self._cases = arch, cases
        self._session = Session()

    def close(self) -> None:
        self._session.close()

    def _check(self, folder: Path, stem: str, cases: int, deadline: float) -> Result | None:
        if (seconds := deadline - time.monotonic()) <= 0:
            return None
        timer = threading.Timer(seconds, self._session.close)
        timer.start()
        try:
            corpus = tempfile.mkdtemp(dir=folder)
            report = self._session.check(folder / f"{stem}.kw", cases=cases, seed=SEED, arch=self._arch, corpus=corpus)
        except (RuntimeError, OSError, ValueError):
            return None
        finally:
            timer.cancel()
        result = report.results[0]
        reason = result.reason and result.reason.replace(f"{folder}/", "")
        return dataclasses.replace(result, reason=reason)

    def run(self, contract: Contract, stem: str, deadline: float) -> Outcome:
        cases = self._cases or (_CASES_IF_HEAVY if contract.is_heavy else _CASES)
        with tempfile.TemporaryDirectory(prefix="kwitness-draft-", ignore_cleanup_errors=True) as name:
            folder, trials_left = Path(name).resolve(), _MOST_TRIALS

            def attempt(draft: Contract) -> Result | None:
                nonlocal cases, trials_left
                if (trials_left := trials_left - 1) < 0:
                    return None
                (folder / f"{stem}.kw").write_text(draft.text(folder, stem, []), "utf-8")
                (folder / f"{stem}.py").write_text(draft.python(folder) or "", "utf-8")
                if cases > _CASES_IF_HEAVY:
                    end = deadline - _SHARE_IN_RESERVE * (deadline - time.monotonic())
                    if (result := self._check(folder, stem, cases, end)) is not None:
                        return result
                    cases = _CASES_IF_HEAVY
                return self._check(folder, stem, cases, deadline)

            first = attempt(contract)
            steps = [Outcome(contract, cases, first)]
            while (last := steps[-1]).result is not None:
                for draft, change in mended(last.contract, last.result, last.contract.text(folder, stem, [])):
                    result = attempt(draft)
                    if result is not None and result.verdict == "error" and last.verdict != "error":
                        continue
                    if result is None or symptom(result) != symptom(last.result):
                        made = Change(change, account(last.result), last.verdict == "reject")
                        steps.append(Outcome(draft, cases, result, [*last.mends, made]))
                        break
                else:
                    break
        # What was given up for a verdict is taken back if none came of it.
        while len(steps) > 1 and steps[-1].verdict not in _VERDICTS and steps[-2].verdict not in _VERDICTS:
            steps.pop()
        return steps[-1]
