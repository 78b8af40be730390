"""The PTX interpreter, with every check on, beside scalar host loops."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from bench.command import KWITNESS, print_table
from bench.speed.goal import Goal

KERNELS = Path(__file__).with_name("kernels")
CASES = 9


def times_printed_by(line: list[object], folder: str) -> dict[str, float]:
    """The median of the lines `seconds NAME TIME`, by name."""
    done = subprocess.run([*map(str, line)], cwd=folder, check=True, capture_output=True, text=True)
    times: dict[str, list[float]] = {}
    for words in map(str.split, (done.stdout + done.stderr).splitlines()):
        if words[:1] == ["seconds"]:
            times.setdefault(words[1], []).append(float(words[2]))
    return {name: statistics.median(samples) for name, samples in times.items()}


def measure() -> list[Goal]:
    with tempfile.TemporaryDirectory() as folder:
        compiler = ["g++", "-std=c++20", "-O2", "-fno-tree-vectorize"]
        subprocess.run([*compiler, KERNELS / "host_loops.cc", "-o", "loops"], cwd=folder, check=True)
        loops = times_printed_by(["./loops"], folder)
        files = KERNELS / "timed.cu", KERNELS / "tensor_cores.cu"
        ours = times_printed_by([KWITNESS, "check", *files, "--seed", 1, "--cases", CASES], folder)
    print_table(
        ["CUDA launch", "kwitness, ms", "Host loop, ms"],
        ([name, f"{1e3 * ours[name]:.2f}", f"{1e3 * loops[name]:.2f}"] for name in loops),
    )
    print_table(["Tensor cores", "kwitness, ms"], ([name, f"{1e3 * ours[name]:.2f}"] for name in ("mma", "wgmma")))
    goals = [Goal(f"A CUDA {name}, times the host loop", ours[name] / loops[name], most=30) for name in loops]
    return [*goals, Goal("A matmul with wgmma, times one with mma", ours["wgmma"] / ours["mma"], most=3)]
