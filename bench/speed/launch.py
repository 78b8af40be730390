"""One launch with every check on, beside the two other ways to run Triton with no GPU."""

import statistics

from bench.command import print_table
from bench.speed.goal import Goal
from bench.speed.workload import seconds_a_call, workloads

SIDES = ("kwitness", "TRITON_INTERPRET", "ttsem")
SMALL = workloads(rows=(4, 64), matmul=(32, 32, 32), attention=(1, 32, 32, 16))
LARGE = workloads(rows=(256, 1024), matmul=(256, 256, 256), attention=(4, 128, 128, 64))


def measure() -> list[Goal]:
    loads = SMALL + LARGE
    times = list(zip(*(seconds_a_call(loads, side) for side in SIDES), strict=True))
    speedups = [min(peers) / ours for ours, *peers in times]
    print_table(
        ["Launch", *(f"{side}, ms" for side in SIDES), "Times the faster peer"],
        (
            [load, *(f"{1e3 * seconds:,.3f}" for seconds in row), f"{speedup:,.0f}"]
            for load, row, speedup in zip(loads, times, speedups, strict=True)
        ),
    )
    return [
        Goal("A launch, times the faster peer: geometric mean", statistics.geometric_mean(speedups), least=100),
        Goal("The same: worst row", min(speedups), least=20),
    ]
