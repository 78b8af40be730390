"""The pytest plugin of a run that is watched: each test is a case, and how that stops is the test's outcome.

The outcome is set in the report, so it holds whatever the test has caught or expects.
"""

from collections.abc import Generator
from typing import Any

import _pytest.fixtures
import pytest

from kwitness import native
from kwitness.run import limits, poison_flow, ptx_repeats, watch

limits.apply(watch.start())
# Otherwise a fixture that it passes through is left neither set up nor failed.
vars(_pytest.fixtures)["TEST_OUTCOME"] += (native.CaseEnded,)

# While a test's body runs, a report is a subtest's.
_is_in_body = False
_stops_of_subtests: list[watch.Stop] = []


def _amend(report: Any, stop: watch.Stop, error: BaseException | None, place: tuple[str, int]) -> None:
    vars(report).pop("wasxfail", None)
    if stop.fails:
        report.outcome, report.longrepr = "failed", stop.text(error)
        return
    report.outcome, report.longrepr = "skipped", (*place, f"Skipped: kwitness: {stop.message}")
    if stop.is_listed and isinstance(report, pytest.TestReport):
        report.wasxfail = f"kwitness: a known {stop.kind}: {stop.message}"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    name = collector.nodeid or collector.name
    watch.begin_test(name)
    report = yield
    watch.repeat_as_ptx()
    excinfo = getattr(getattr(report, "call", None), "excinfo", None)
    error = excinfo.value if excinfo is not None and report.failed else None
    # pytest puts an error of its own in the place of one that an import raises.
    if stop := watch.stop_after(error and (error.__cause__ or error)):
        _amend(report, stop, error, (str(collector.path), 1))
        watch.begin_test(name)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, Any, Any]:
    watch.begin_test(item.nodeid)
    _stops_of_subtests.clear()
    return (yield)


def _then_repeating_as_ptx() -> Generator[None, Any, Any]:
    try:
        return (yield)
    except KeyboardInterrupt:
        ptx_repeats.postpone()
        raise
    finally:
        limits.make_room()
        watch.repeat_as_ptx()


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call() -> Generator[None, Any, Any]:
    global _is_in_body
    limits.reclaim_memory()
    _is_in_body = True
    try:
        return (yield from _then_repeating_as_ptx())
    finally:
        _is_in_body = False


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_teardown() -> Generator[None, Any, Any]:
    return (yield from _then_repeating_as_ptx())


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[Any]) -> Generator[None, Any, Any]:
    with poison_flow.paused():  # pytest prints the arguments of a test that fails.
        report = yield
    error = call.excinfo.value if call.excinfo is not None and report.failed else None
    place = str(item.path), (item.location[1] or 0) + 1
    if stop := watch.stop_after(error):
        _amend(report, stop, error, place)
        watch.begin_test(item.nodeid)
        _stops_of_subtests.extend([stop] if _is_in_body else [])
    elif _stops_of_subtests and call.when == "call" and report.passed and not _is_in_body:
        _amend(report, max(_stops_of_subtests, key=lambda stop: stop.fails), None, place)
    return report
