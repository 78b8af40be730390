"""Runs the `interpreter`-marked language tests of a Triton checkout on kwitness's interpreter, with every check on.

    PYTHONPATH=python python tests/conformance/triton_suite.py CHECKOUT [--sample N] [pytest's options]

The checkout must match the installed Triton. With TRITON_INTERPRET=1 the same tests run on Triton's own interpreter.
"""

import argparse
import collections
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest


class OnStandIn:
    def pytest_configure(self) -> None:
        from kwitness import standin

        standin.install()
        from triton import _internal_testing  # It asks the driver for its target.

        # The tests then have the same parameters and skips as on Triton's interpreter, and ask for no PTX.
        _internal_testing.is_interpreter = lambda: True

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Iterator[None]:
        from kwitness import standin

        with standin.session():
            return (yield)

    @pytest.fixture(autouse=True)
    def stand_in(self) -> Iterator[None]:
        from kwitness import standin

        with standin.session():
            yield


class Sample:
    """Keeps a seeded sample of each test function's parametrisations."""

    def __init__(self, size: int) -> None:
        self._size = size

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        functions = collections.defaultdict(list)
        for item in items:
            functions[item.function].append(item)
        draw = random.Random(0).sample
        items[:] = [item for group in functions.values() for item in draw(group, min(self._size, len(group)))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--sample", type=int, metavar="N", help="run at most N parametrisations of each function")
    options, for_pytest = parser.parse_known_args()
    plugins: list[object] = [] if os.environ.get("TRITON_INTERPRET") == "1" else [OnStandIn()]
    if options.sample:
        plugins.append(Sample(options.sample))
    tests = options.checkout / "python/test"
    files = [file for file in sorted(tests.glob("unit/language/test_*.py")) if "mark.interpreter" in file.read_text()]
    return pytest.main(
        [
            *map(str, files),
            f"--rootdir={tests}",
            f"--confcutdir={tests}",
            "-m",
            "interpreter",
            "--device",
            "cpu",
            *for_pytest,
        ],
        plugins,
    )


if __name__ == "__main__":
    sys.exit(main())
