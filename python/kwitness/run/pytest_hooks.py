"""The pytest plugin of a run that is watched: each test is a case, and how that stops is the test's outcome.

The outcome is set in the report, so it holds whatever the test has caught or expects.
"""

from collections.abc import Generator
from typing import Any

import _pytest.fixtures
import pytest

from kwitness import native
from kwitness.run import limits, poison_flow, watch

limits.apply(watch.start())
# Otherwise a fixture that it passes through is left neither set up nor failed.
vars(_pytest.fixtures)["TEST_OUTCOME"] += (native.CaseEnded,)


def _amend(report: Any, stop: watch.Stop, error: BaseException | None, place: tuple[str, int]) -> None:
    vars(report).pop("wasxfail", None)
    if stop.kind and not stop.is_listed:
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
    return (yield)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call() -> Generator[None, Any, Any]:
    limits.reclaim_memory()
    try:
        result = yield
    except AssertionError:
        watch.repeat_as_ptx()
        raise
    finally:
        limits.make_room()
    watch.repeat_as_ptx()
    return result


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[Any]) -> Generator[None, Any, Any]:
    with poison_flow.paused():  # pytest prints the arguments of a test that fails.
        report = yield
    error = call.excinfo.value if call.excinfo is not None and report.failed else None
    if stop := watch.stop_after(error):
        _amend(report, stop, error, (str(item.path), (item.location[1] or 0) + 1))
        watch.begin_test(item.nodeid)
    return report
