"""Runs the `interpreter`-marked language tests of a Triton checkout on kwitness's interpreter, with every check on.

    PYTHONPATH=python python tests/conformance/triton_suite.py CHECKOUT [--sample N] [--ptx] [pytest's options]

The checkout must match the installed Triton, and its tests need scipy. With TRITON_INTERPRET=1 the same tests run on
Triton's own interpreter.
"""

import argparse
import collections
import functools
import os
import random
import runpy
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import pytest


def _run_in_process(command: list[str], **options: object) -> subprocess.CompletedProcess[bytes]:
    """A new process would have no stand-in GPU. Here an error fails the test by being raised."""
    with mock.patch.object(sys, "argv", command[1:]):
        runpy.run_path(command[1], run_name="__main__")
    return subprocess.CompletedProcess(command, 0, b"", b"")


class OnStandIn:
    def __init__(self, ptx: bool) -> None:
        from kwitness import standin

        standin.install()
        self._session = functools.partial(standin.session, ptx=ptx)
        self._ran_as_ptx = 0
        self._skips: collections.Counter[str] = collections.Counter()

    def pytest_configure(self) -> None:
        from triton import _internal_testing

        # The tests then have the same parameters and skips as on Triton's interpreter, and ask for no PTX. But their
        # way of rewriting a kernel has to be the compiler's.
        _internal_testing.is_interpreter = lambda: sys._getframe(1).f_code.co_name != "patch_kernel"

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        with self._session():
            return (yield)

    @pytest.fixture(autouse=True)
    def stand_in(self, request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
        if request.path.name == "test_subprocess.py":
            monkeypatch.setattr(request.module, "subprocess", mock.Mock(run=_run_in_process))
        with self._session() as seen:
            yield
        self._ran_as_ptx += seen.ptx_launches > 0
        self._skips.update(filter(None, [seen.ptx_skip]))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.line(f"{self._ran_as_ptx} tests launched PTX")
        for skip, count in self._skips.most_common():
            terminalreporter.line(f"{count:5} {skip}")


class Sample:
    """Takes one parametrisation of each test function in turn, in a seeded order, for `size` rounds or to the end."""

    def __init__(self, size: int | None) -> None:
        self._size = size

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        random.Random(0).shuffle(items)
        taken: collections.Counter[object] = collections.Counter()
        rounds = {}
        for item in items:
            taken[item.function] += 1
            rounds[item] = taken[item.function]
        items[:] = [
            item for item in sorted(items, key=rounds.__getitem__) if rounds[item] <= (self._size or len(items))
        ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--sample", type=int, metavar="N", help="run at most N parametrisations of each function")
    parser.add_argument("--ptx", action="store_true", help="run the PTX that Triton emits, in place of its TTIR")
    options, for_pytest = parser.parse_known_args()
    on_triton = os.environ.get("TRITON_INTERPRET") == "1"
    plugins = [Sample(options.sample)] + ([] if on_triton else [OnStandIn(options.ptx)])
    device = "cpu" if on_triton else "cuda"
    tests = options.checkout.resolve() / "python/test"
    files = [file for file in sorted(tests.glob("unit/language/test_*.py")) if "mark.interpreter" in file.read_text()]
    place = [f"--rootdir={tests}", f"--confcutdir={tests}"]
    return pytest.main([*map(str, files), *place, "-m", "interpreter", "--device", device, *for_pytest], plugins)


if __name__ == "__main__":
    sys.exit(main())
