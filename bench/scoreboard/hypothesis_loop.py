"""A property test as a careful kernel author would write it, for any contract."""

import time
from pathlib import Path

import hypothesis
from hypothesis import strategies as st

from bench.command import Json
from bench.scoreboard.pipe import Ask, numbers_pipe
from bench.scoreboard.run import Run

# Both rtol and atol, by the narrowest type. They are scaled by the largest expected value.
TOLERANCE = 1e-2
LOOSER = {"bf16": 4e-2, "f8e4m3": 0.13, "f8e5m2": 0.26}
MOST_SHRINKING_SECONDS = 5

SIZES = st.integers(0, 8) | st.integers(1, 300) | st.integers(1, 8192)
OPERANDS = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 255),
        "scale": st.sampled_from([1, 0, 10, 1e-3, 100, 1000]),
        "center": st.sampled_from([0, 1, -1, -10, 100, -1000]),
        "share": st.floats(0, 1),
        "transposed": st.booleans(),
        "sliced": st.integers(-1, 3),
        "extras": st.booleans(),
        "absent": st.booleans(),
    }
)


class OutOfTime(BaseException):
    """Hypothesis would take an Exception for a failure."""


def cases(contract: Json) -> st.SearchStrategy[Json]:
    return st.fixed_dictionaries(
        {
            "dims": st.tuples(*[SIZES] * contract["dims"]),
            "types": st.tuples(*(st.integers(0, count - 1) for count in contract["types"])),
            "operands": st.tuples(*[OPERANDS] * contract["parameters"]),
            "luck": st.integers(0, 15),
        }
    )


def search(ask: Ask, contract: Json, seed: int, seconds: float) -> Run:
    failures: list[int] = []
    start = time.perf_counter()

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=10**9,
        deadline=None,
        database=None,
        phases=["generate", "target", "shrink"],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(cases(contract))
    def test(case: Json) -> None:
        nonlocal start
        if time.perf_counter() - start > seconds + MOST_SHRINKING_SECONDS * bool(failures):
            raise OutOfTime
        answer = ask(**case)
        start += answer["compile_seconds"]
        hypothesis.assume("error" in answer)
        if answer["error"] > max([TOLERANCE, *(LOOSER.get(name, 0) for name in answer.get("types", []))]):
            failures.append(answer["elements"])
            raise AssertionError

    try:
        test()
    except (OutOfTime, AssertionError, hypothesis.errors.Flaky):
        pass
    return Run(True, time.perf_counter() - start, min(failures)) if failures else Run(False)


def run_all(files: list[Path], seed: int, seconds: float) -> dict[Path, Run]:
    with numbers_pipe() as ask:
        return {file: search(ask, ask(load=str(file)), seed, seconds) for file in files}
