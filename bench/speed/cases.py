"""Whole cases, generated, run and judged, beside launches alone."""

import statistics
import tempfile
from pathlib import Path

from bench.command import accepted, print_table
from bench.speed.goal import Goal
from bench.speed.ptx import KERNELS
from bench.speed.workload import Side, Workload, seconds_a_call, workloads

SECONDS = 3
MEDIUM = workloads(rows=(16, 256), matmul=(45, 45, 45), attention=(1, 43, 43, 32))
TINY = workloads(rows=(2, 5), matmul=(2, 3, 2), attention=(1, 2, 2, 16))


def seconds_a_case(files: list[Path]) -> list[float]:
    accepted(files, "--seed", 1, "--time", 1)  # Compiles.
    return [result["seconds"] / result["cases"] for result in accepted(files, "--seed", 1, "--time", SECONDS)]


def beside(peer: Side, loads: list[Workload]) -> float:
    """A case's time over the peer's, as a geometric mean."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.kw") for number in range(len(loads))]
        for file, load in zip(files, loads, strict=True):
            file.write_text(load.contract())
        pairs = list(zip(seconds_a_case(files), seconds_a_call(loads, peer), strict=True))
    print_table(
        ["Case", "kwitness, µs", f"{peer}, µs"],
        ([load, *(f"{1e6 * seconds:,.0f}" for seconds in pair)] for load, pair in zip(loads, pairs, strict=True)),
    )
    return statistics.geometric_mean(ours / theirs for ours, theirs in pairs)


def measure() -> list[Goal]:
    return [
        Goal(
            "Cases of 4,096 elements, times TRITON_INTERPRET's launches",
            1 / beside("TRITON_INTERPRET", MEDIUM),
            least=100,
        ),
        Goal("A tiny case's cost, times the launcher's alone", beside("launcher alone", TINY), most=3),
        Goal("Small CUDA cases a second", 1 / seconds_a_case([KERNELS / "small.cu"])[0], least=2000),
    ]
