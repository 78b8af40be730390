"""Observes, drafts, tries and writes, all within `--time`; and says what came of it."""

import json
import os
import re
import shlex
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kwitness import command, standin
from kwitness.init.expressions import Refusal
from kwitness.init.suite import drafting, peers, running
from kwitness.init.suite.contract import Contract, title
from kwitness.init.suite.records import Launcher, Observation
from kwitness.init.suite.trials import SEED, Outcome, Trials, account
from kwitness.standin.device import device

_SHARE_FOR_TESTS = 0.4
_MOST_JOBS = 8
_LEAST_TRIAL_SECONDS = 60  # It is better to try some drafts to the end than all of them halfway.
_MOST_LISTED = 5
_MOST_CHARACTERS = 220
_ORDER = ("reject", "accept", "unknown", "error", "untried", "kept", "skipped")


@dataclass
class _Entry:
    """One launcher."""

    launcher: Launcher
    status: str  # One of _ORDER.
    stem: str = ""
    contract: Contract | None = None
    outcome: Outcome | None = None
    reason: str = ""
    files: list[Path] = field(default_factory=list)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _entry(launcher: Launcher, calls: list[Observation], folder: Path, taken: set[str]) -> _Entry:
    """Finds a free name for its files, or else its draft from an earlier run."""
    short = re.sub(r"\W", "_", launcher.name.removesuffix(".apply"), flags=re.ASCII).strip("_")
    longer = re.sub(r"\W", "_", launcher.module.rpartition(".")[2], flags=re.ASCII) + "_" + short
    for stem in (short, longer, *(f"{longer}_{n}" for n in range(2, len(taken) + 1000))):
        file = folder / f"{stem}.kw"
        if file.is_file() and title(launcher) in file.read_text("utf-8-sig", "replace").splitlines():
            return _Entry(launcher, "kept", stem, reason="it has a draft already")
        is_there = os.path.lexists(file) or os.path.lexists(file.with_suffix(".py"))
        # The Python file's folder goes on the path, where it must not hide a module.
        if not is_there and stem.lower() not in taken and stem not in {*sys.modules, *sys.stdlib_module_names}:
            break
    drafted = drafting.draft(calls)
    if isinstance(drafted, str):
        return _Entry(launcher, "skipped", reason=drafted)
    taken.add(stem.lower())
    return _Entry(launcher, "untried", stem, drafted)


def _remarks(outcome: Outcome) -> list[str]:
    """For the head of the file."""
    contract, result = outcome.contract, outcome.result
    tried = f"Tried with `--cases {outcome.cases} --seed {SEED}`"
    remarks = ["Not tried, for lack of time." if result is None else f"{tried}: {result.verdict}, {account(result)}."]
    if result is not None and result.findings and (line := result.findings[0].excluding_line):
        remarks.append(f"If no caller passes such an input, add `{line}`.")
    if not contract.reference:
        remarks.append(f"It has no reference, so no value is compared: {contract.no_reference}.")
    for mend in outcome.mends:
        doubt = " If callers do what this takes out, that was a bug." if mend.is_for_finding else ""
        remarks.append(f"Mended: it {mend.change}. Before, the trial gave {mend.cause}.{doubt}")
    return [*remarks, *contract.notes]


def _write(entry: _Entry, outcome: Outcome, folder: Path) -> None:
    contract, place = outcome.contract, folder.resolve()
    texts = {".py": contract.python(place), ".kw": contract.text(place, entry.stem, _remarks(outcome))}
    try:
        for suffix, text in texts.items():
            if text is not None:
                with open(file := folder / (entry.stem + suffix), "x", encoding="utf-8") as stream:
                    entry.files.append(file)
                    stream.write(text)
    except OSError as error:
        while entry.files:
            entry.files.pop().unlink()
        entry.status, entry.reason = "skipped", f"cannot write {file}: {error.strerror}"
        return
    entry.outcome, entry.status = outcome, outcome.verdict
    entry.reason = "there was no time to try it" if outcome.result is None else account(outcome.result)


def _try_all(entries: list[_Entry], folder: Path, arch: str, cases: int, jobs: int, deadline: float) -> None:
    todo = sorted((x for x in entries if x.contract), key=lambda x: (x.contract and x.contract.is_heavy, x.stem))
    total, lock = len(todo), threading.Lock()

    def work() -> None:
        trials = Trials(arch, cases)
        try:
            while True:
                with lock:
                    if not todo:
                        return
                    share = 2 * (deadline - time.monotonic()) * jobs / len(todo)
                    entry, number = todo.pop(0), total - len(todo)
                assert entry.contract is not None
                end = min(deadline, time.monotonic() + max(share, _LEAST_TRIAL_SECONDS))
                _write(entry, trials.run(entry.contract, entry.stem, end), folder)
                _say(f"[{number}/{total}] {entry.stem}: {entry.status}")
        finally:
            trials.close()

    with ThreadPoolExecutor(jobs) as pool:
        for job in [pool.submit(work) for _ in range(min(jobs, total))]:
            job.result()


def _cut(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 3] + "..."


def _rows(entry: _Entry, folder: Path) -> list[str]:
    name = str(folder / f"{entry.stem}.kw") if entry.files or entry.status == "kept" else entry.launcher.name
    details = [entry.reason]
    if outcome := entry.outcome:
        contract = outcome.contract
        if entry.status == "accept":
            gradients = " and gradients" * bool(contract.gradients)
            name += f": {entry.reason}" + f", values{gradients} compared" * bool(contract.reference)
            details = []
        details += [f"no reference: {contract.no_reference}"] * (not contract.reference)
        details += [f"mended: it {mend.change}, after {mend.cause}" for mend in outcome.mends]
        details += contract.notes
    return [f"{entry.status:8}{name}", *(f"          {_cut(detail)}" for detail in details)]


def _gaps(survey: running.Survey) -> list[str]:
    lines = []
    causes = Counter(survey.troubles.values())
    for cause, count in causes.most_common(_MOST_LISTED):
        first = next(name for name, other in survey.troubles.items() if other == cause)
        lines.append(f"{first}{f' and {count - 1} more' * (count > 1)} reached no launcher: {_cut(cause)}")
    if len(causes) > _MOST_LISTED:
        lines.append(f"{sum(n for _, n in causes.most_common()[_MOST_LISTED:])} more reached none, for other reasons")
    if survey.bare_kernels:
        names = _cut(", ".join(sorted(survey.bare_kernels)))
        lines.append(f"The tests launch these kernels themselves, with no launcher: {names}")
    if survey.functions_left:
        lines.append(
            f"{_counted(survey.functions_left, 'test function')} did not run; give a longer --time, or fewer tests"
        )
    return lines


def _summary(entries: list[_Entry], survey: running.Survey, folder: Path) -> str:
    entries = sorted(entries, key=lambda entry: (_ORDER.index(entry.status), entry.stem))
    counts, outcomes = Counter(entry.status for entry in entries), [x.outcome for x in entries if x.outcome]
    totals = ", ".join(f"{count} {status}" for status, count in counts.items())
    lines = [*(row for entry in entries for row in _rows(entry, folder)), "", *_gaps(survey)]
    ran = f"{survey.tests_run} of {_counted(survey.tests, 'test')} ran"
    lines.append(f"{ran}, and reached {_counted(len(entries), 'launcher')}: {totals}.")
    if outcomes:
        references = sum(outcome.contract.reference is not None for outcome in outcomes)
        lines.append(f"Wrote {_counted(len(outcomes), 'draft')}, {references} with a reference.")
    if any(mend.is_for_finding for outcome in outcomes for mend in outcome.mends):
        lines.append("Read each `mended` line: what it took out is a bug if your callers rely on it.")

    def word(path: Path) -> str:
        return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))

    if entries[0].status == "reject" and entries[0].outcome:
        options = f"--cases {entries[0].outcome.cases} --seed {SEED}"
        lines.append(f"  next    kwitness check {word(folder / f'{entries[0].stem}.kw')} {options}")
    if outcomes or counts["kept"]:
        lines.append(f"  {'then' if counts['reject'] else 'next'}    kwitness check {word(folder)}")
    return "\n".join(lines) + "\n"


def _json(entry: _Entry, folder: Path) -> dict[str, Any]:
    outcome = entry.outcome
    return {
        "launcher": f"{entry.launcher.module}:{entry.launcher.name}",
        "file": str(folder / f"{entry.stem}.kw") if outcome or entry.status == "kept" else None,
        "status": entry.status,
        "reason": entry.reason,
        "values_checked": outcome and outcome.contract.reference is not None,
        "mends": [{"change": mend.change, "cause": mend.cause} for mend in (outcome.mends if outcome else ())],
    }


def draft_from_suite(
    output: str, capability: str, seconds: str, cases: str, jobs_given: str, program: str, *observed: str
) -> list[str]:
    """The summary, the launchers as JSON, and then the files that were written."""
    start, folder, home = time.monotonic(), Path(output), os.getcwd()
    jobs = int(jobs_given) or min(len(os.sched_getaffinity(0)), _MOST_JOBS)
    if not os.access(nearest := next(x for x in (folder, *folder.parents) if x.exists()), os.W_OK) or nearest.is_file():
        raise Refusal(f"cannot write files in {folder}")
    device.capability, command.PROGRAM, environment = int(capability), Path(program), dict(os.environ)
    try:
        standin.install()
    except ImportError as error:
        raise Refusal(str(error)) from None
    # The engines that try drafts inherit this, and so end on Ctrl-C too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _say(f"Running a sample of {observed[0]} on the stand-in GPU")
    survey = running.survey(list(observed), start + _SHARE_FOR_TESTS * float(seconds), jobs)
    # A trial must not depend on what the tests changed.
    os.chdir(home)
    os.environ.clear()
    os.environ.update(environment, KWITNESS_PYTHON=sys.executable)

    calls: dict[Launcher, list[Observation]] = {}
    for seen in survey.observations.values():
        calls.setdefault(seen.launcher, []).append(seen)
    if not calls:
        ran = f"{survey.tests_run} of {_counted(survey.tests, 'test')} ran, and none called a launcher"
        raise Refusal("\n".join([ran, *_gaps(survey)]))
    peers.lend_references(calls)
    taken: set[str] = set()
    entries = [_entry(launcher, calls[launcher], folder, taken) for launcher in sorted(calls, key=title)]
    if any(entry.contract for entry in entries):
        folder.mkdir(parents=True, exist_ok=True)
        _say(f"Trying {_counted(sum(entry.contract is not None for entry in entries), 'draft')}")
    _try_all(entries, folder, f"sm_{capability}", int(cases), jobs, start + float(seconds))
    files = [str(file) for entry in entries for file in entry.files]
    listing = json.dumps([_json(entry, folder) for entry in entries], ensure_ascii=False).encode(errors="replace")
    return [_summary(entries, survey, folder), listing.decode(), *files]
