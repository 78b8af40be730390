"""From the command to the end of its first case, with warm caches."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from bench.command import CORPUS, accepted
from bench.speed.goal import Goal
from bench.speed.ptx import KERNELS

REPEATS = 5


def median_seconds(action: Callable[[], object]) -> float:
    def timed() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    action()
    return statistics.median(timed() for _ in range(REPEATS))


def measure() -> list[Goal]:
    # Python's own shutdown is left out of the peer, as it comes after the first case.
    imports = median_seconds(lambda: subprocess.run([sys.executable, "-c", "import os, torch, triton; os._exit(0)"]))
    triton, cuda = (
        median_seconds(lambda file=file: accepted([file], "--cases", 1))
        for file in (CORPUS / "softmax/softmax.py", KERNELS / "small.cu")
    )
    return [
        Goal(f"Seconds to start on Triton, past the {imports:.2f} of importing it and torch", triton - imports, most=1),
        Goal("Seconds to start on CUDA", cuda, most=0.3),
    ]
