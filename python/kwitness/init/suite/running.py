"""Runs a sample of the tests under the tracer: the smallest and most varied of each test function.

Each function runs in a forked process, so a test that crashes, hangs or fills the memory costs only itself.
"""

import builtins
import contextlib
import ctypes
import io
import math
import multiprocessing
import os
import runpy
import signal
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any

import torch

from kwitness import standin
from kwitness.init.expressions import Refusal
from kwitness.init.observer import PYTEST_OPTIONS, is_for_pytest
from kwitness.init.suite import rewriting, slicing, symbols
from kwitness.init.suite.graph import Launch
from kwitness.init.suite.records import Observation
from kwitness.init.suite.tracer import LEAST_HALVED, TooLarge, Tracer, leaves

_MOST_TESTS = 8  # Of one function, not counting those that skip.
_MOST_SKIPS = 40
# In processor time, so that a busy machine sees the same tests.
_FUNCTION_SECONDS = 2
_TEST_SECONDS = 10
# For the product of a test's integer parameters. Those of a test that is too large are halved until it is below this.
_SMALL = 1 << 18
_PR_SET_PDEATHSIG, _M_TRIM_THRESHOLD, _M_MMAP_MAX = 1, -1, -4


@dataclass
class Survey:
    """What the tests showed."""

    observations: dict[object, Observation] = field(default_factory=dict)
    tests: int = 0
    tests_run: int = 0
    functions_left: int = 0  # For lack of time.
    bare_kernels: set[str] = field(default_factory=set)
    troubles: dict[str, str] = field(default_factory=dict)  # By file or function: why it showed no launcher.

    def add(self, other: "Survey") -> None:
        self.observations |= other.observations
        self.tests_run += other.tests_run
        self.bare_kernels |= other.bare_kernels
        self.troubles |= other.troubles


class _OutOfTime(BaseException):
    def __str__(self) -> str:
        return "it takes too long"


@contextlib.contextmanager
def _limit(timer: int, number: int, seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise _OutOfTime

    signal.signal(number, stop)
    signal.setitimer(timer, max(seconds, 0.01))
    try:
        yield
    finally:
        signal.setitimer(timer, 0)


def _cause(error: BaseException) -> str:
    if isinstance(error, TooLarge | _OutOfTime):
        return str(error) or "its tensors are too large"
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:200]}" if lines else type(error).__name__


def _parameters(item: Any) -> dict[str, Any]:
    return getattr(getattr(item, "callspec", None), "params", {})


def _size(item: Any) -> int:
    def of(value: Any) -> int:
        sizes = [leaf for _, leaf in leaves(value) if type(leaf) is int and leaf > 0]
        return max(sizes, default=1) if type(value) is list else math.prod(sizes)

    return math.prod(map(of, _parameters(item).values()))


def _scale_down(item: Any) -> bool:
    parameters, has_changed = _parameters(item), False
    while _size(item) > _SMALL:
        size, name = max(((v, k) for k, v in parameters.items() if type(v) is int), default=(0, ""))
        if size < LEAST_HALVED:
            break
        parameters[name], has_changed = size // 2, True
    return has_changed


def _in_order(items: list[Any]) -> Iterator[Any]:
    """The smallest; and then, in turns, the last one with other sizes, and the one with most that is new for its size.

    Calls that differ in nothing but their sizes tell the dims apart.
    """

    def parameters(item: Any, are_sizes: bool) -> set[tuple[str, str]]:
        pairs = _parameters(item).items()
        return {(k, repr(v)[:80]) for k, v in pairs if any(type(x) is int for _, x in leaves(v)) == are_sizes}

    left = {item: (parameters(item, True), parameters(item, False)) for item in sorted(items, key=_size)[:2000]}
    cost = {item: math.sqrt(max(_size(item) / _SMALL, 1)) for item in left}
    seen: set[tuple[str, str]] = set()
    while left:
        item = max(left, key=lambda x: (len(set.union(*left[x]) - seen) + 0.1) / cost[x]) if seen else next(iter(left))
        sizes, options = left.pop(item)
        seen |= sizes | options
        yield item
        if others := [x for x in left if left[x][0] != sizes]:
            item = max(others, key=lambda x: len(left[x][0] - sizes) / cost[x] / 4 ** len(left[x][1] - options))
            seen = seen.union(*left.pop(item))
            yield item


class _Recorder:
    """Runs code under the tracer, and reports what it saw."""

    def __init__(self, report: Callable[[Survey], None]) -> None:
        self.report = report
        self._tracer = Tracer(lambda launch: self._send([launch]))
        self._test, self._has_smaller_parameters = "", False
        setattr(builtins, rewriting.TRACER, self._tracer)

    def _send(self, launches: list[Launch]) -> None:
        """A launch is sent at once, in case the test never ends, and again with its comparisons."""
        tracer, survey = self._tracer, Survey(bare_kernels=set(self._tracer.bare_kernels))
        for launch in launches:
            try:
                with torch._C.DisableTorchFunction():
                    seen = slicing.observation_of(launch, self._test, tracer.gradients_read, tracer.has_failed)
            except Exception as error:  # It must not reach the test, whose other launchers may still be of use.
                problem = f"its call could not be followed ({_cause(error)})"
                seen = Observation(symbols.launcher_of(launch.callee), self._test, problem=problem)
            seen.is_scaled = self._has_smaller_parameters or tracer.has_scaled
            survey.observations[self._test, tracer.launches.index(launch)] = seen
        self.report(survey)

    @contextlib.contextmanager
    def tracing(self, test: str, item: Any = None, is_second_try: bool = False) -> Iterator[Tracer]:
        self._test, self._has_smaller_parameters = test, is_second_try and _scale_down(item)
        self._tracer.begin_test(is_lenient=item is None or is_second_try, halves_sizes=is_second_try)
        torch.default_generator.manual_seed(0)  # So that the same tests give the same drafts.
        try:
            with standin.session(size=1 << 20):
                yield self._tracer
        finally:
            self._send(self._tracer.launches)


class _Plugin:
    def __init__(self, survey: Survey, deadline: float, jobs: int) -> None:
        self._survey, self._deadline, self._jobs = survey, deadline, jobs
        self.recorder = _Recorder(survey.add)
        self._error: BaseException | None = None
        self._skip = ""  # Its reason.

    def pytest_ignore_collect(self) -> bool | None:
        return time.monotonic() > self._deadline or None

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        self._error = call.excinfo.value
        if call.when == "collect":
            self._survey.troubles[node.nodeid] = _cause(call.excinfo.value.__cause__ or call.excinfo.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.skipped and isinstance(report.longrepr, tuple):
            self._skip = report.longrepr[2]

    def _run(self, item: Any, is_second_try: bool = False) -> bool:
        """Whether it reached a launcher."""
        self._error, self._skip = None, ""
        with self.recorder.tracing(item.nodeid, item, is_second_try) as tracer:
            with contextlib.suppress(_OutOfTime), _limit(signal.ITIMER_PROF, signal.SIGPROF, _TEST_SECONDS):
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return bool(tracer.launches or tracer.bare_kernels)

    def _run_function(self, name: str, items: list[Any], pipe: Connection) -> None:
        os.setpgid(0, 0)
        libc = ctypes.CDLL(None)
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # Large tensors then reuse pages, which saves a test that makes many a good part of its time.
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        self.recorder.report = pipe.send
        start, counts, trouble = time.process_time(), Counter[str](), ""
        for item in _in_order(items):
            has_reached = self._run(item)
            if isinstance(self._error, TooLarge) or (isinstance(self._error, _OutOfTime) and not has_reached):
                has_reached |= self._run(item, is_second_try=True)
            counts["reached" if has_reached else "skipped" if self._skip else "idle"] += 1
            trouble = trouble or (_cause(self._error) if self._error else self._skip)
            pipe.send(Survey(tests_run=int(has_reached or not self._skip)))
            is_done = counts["reached"] == _MOST_TESTS or counts["idle"] == 2 or counts["skipped"] == _MOST_SKIPS
            if is_done or time.process_time() - start > _FUNCTION_SECONDS:
                break
        pipe.send(Survey(troubles={name: trouble} if trouble and not counts["reached"] else {}))
        os._exit(0)

    def pytest_runtestloop(self, session: Any) -> bool:
        self.end_collection()
        functions: dict[str, list[Any]] = {}
        for item in session.items:
            functions.setdefault(item.nodeid.partition("[")[0], []).append(item)
        self._survey.tests = len(session.items)
        # Each file's first function comes before any second one, so that a short run still meets most launchers.
        in_file, turns = Counter[str](), {}
        for name in functions:
            turns[name] = in_file[name.partition("::")[0]]
            in_file[name.partition("::")[0]] += 1
        todo = sorted(functions, key=turns.__getitem__)
        running: dict[Any, tuple[str, Any, float]] = {}
        context = multiprocessing.get_context("fork")
        while running or (todo and time.monotonic() < self._deadline):
            while todo and len(running) < self._jobs and time.monotonic() < self._deadline:
                name, (ours, theirs) = todo.pop(0), context.Pipe(duplex=False)
                # A daemon may start no processes, so tests of several GPUs end at once.
                child = context.Process(target=self._run_function, args=(name, functions[name], theirs), daemon=True)
                child.start()
                theirs.close()
                running[ours] = name, child, min(self._deadline, time.monotonic() + 12 * _TEST_SECONDS)
            self._collect(running)
        self._survey.functions_left = len(todo)
        return True

    def _collect(self, running: dict[Any, tuple[str, Any, float]]) -> None:
        ready = wait(list(running), max(0, min((end for _, _, end in running.values()), default=0) - time.monotonic()))
        for pipe, (name, child, end) in list(running.items()):
            with contextlib.suppress(EOFError, OSError):
                if pipe in ready:
                    self._survey.add(pipe.recv())
                    continue
                if time.monotonic() < end:
                    continue
            child.join(1 if pipe in ready else 0)
            if child.exitcode != 0:
                self._survey.troubles[name] = "its process crashes" if child.exitcode else "it takes too long"
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.kill()
            child.join()
            del running[pipe]

    def run(self, line: list[str]) -> None:
        import pytest

        seconds = self._deadline - time.monotonic()
        options = ["--assert=plain", "--continue-on-collection-errors", "--tb=no", "--capture=sys"]
        with contextlib.ExitStack() as stack:
            self.end_collection = stack.close
            stack.enter_context(self.recorder.tracing("the tests' modules"))
            stack.enter_context(_limit(signal.ITIMER_REAL, signal.SIGALRM, seconds))
            said = io.StringIO()
            with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
                status = pytest.main([*PYTEST_OPTIONS, *options, *line], plugins=[self])
        if status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR):
            raise Refusal(f"pytest did not run the tests:\n{said.getvalue().strip()[-2000:]}")


def _run_script(survey: Survey, line: list[str], deadline: float) -> None:
    sys.argv = line
    sys.path.insert(0, os.path.dirname(os.path.abspath(line[0])))
    survey.tests = survey.tests_run = 1
    file = os.path.abspath(line[0])
    with runpy._TempModule("__main__") as main, _Recorder(survey.add).tracing(line[0]):
        main.module.__file__ = file
        try:
            with _limit(signal.ITIMER_REAL, signal.SIGALRM, deadline - time.monotonic()):
                exec(rewriting.compile_traced(file), vars(main.module))
        except SystemExit:
            pass
        except BaseException as error:
            survey.troubles[line[0]] = _cause(error)


def _stay_eager(model: Any = None, **options: Any) -> Any:
    """A compiled reference would pass for a launcher, and compiling would take most of the time."""
    return _stay_eager if model is None else model


def survey(line: list[str], deadline: float, jobs: int) -> Survey:
    """`line` is a folder, a test or a script, and then its arguments."""
    path = line[0].partition("::")[0]
    if not os.path.exists(path):
        raise Refusal(f"--observe: there is no file {path}")
    symbols.plain_path += map(os.path.abspath, sys.path)
    sys.path.insert(0, os.getcwd())  # As `python -m pytest` does.
    rewriting.named_files.add(os.path.abspath(path))
    rewriting.install()
    torch.compile = _stay_eager
    found = Survey()
    try:
        if is_for_pytest(line[0]):
            _Plugin(found, deadline, jobs).run(line)
        else:
            _run_script(found, line, deadline)
    except _OutOfTime:
        raise Refusal("the tests were not even imported in time; give a longer --time") from None
    except ModuleNotFoundError as error:
        raise Refusal(f"{sys.executable} cannot run the tests: {traceback.format_exception_only(error)[-1]}") from None
    return found
