"""Times one launch on kwitness, with every check on, beside Triton's own interpreter. See docs/benchmarks.md."""

import argparse
import functools
import multiprocessing
import os
import platform
import runpy
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
TARGET_SPEEDUP = 30
MIN_CALLS = 3
# Of the largest expected value. Wide enough for f16 and tf32 rounding, and for nothing else.
TOLERANCE = 2e-3

Launcher = Callable[..., torch.Tensor]


@dataclass(frozen=True)
class Workload:
    family: str
    kernel: str
    dtype: torch.dtype
    dims: dict[str, int]
    tensors: str  # Each input's dims, a letter apiece.
    scalars: tuple[float, ...] = ()

    def arguments(self) -> list[Any]:
        generator = torch.Generator().manual_seed(0)
        shapes = [[self.dims[name] for name in names] for names in self.tensors.split()]
        return [*(torch.randn(shape, generator=generator).to(self.dtype) for shape in shapes), *self.scalars]

    def describe(self) -> str:
        dims = " ".join(f"{name}={size}" for name, size in self.dims.items())
        return f"f{torch.finfo(self.dtype).bits} {dims}"


ROWS = ({"M": 4, "N": 64}, {"M": 256, "N": 1024})
MATRICES = ({"M": 32, "N": 32, "K": 32}, {"M": 256, "N": 256, "K": 256})
HEADS = ({"H": 1, "L": 32, "S": 32, "D": 16}, {"H": 4, "L": 128, "S": 128, "D": 64})
WORKLOADS = [
    *(Workload("elementwise", "bias_gelu", torch.float32, dims, "MN N") for dims in ROWS),
    *(Workload("reduction", "row_sum", torch.float32, dims, "MN") for dims in ROWS),
    *(Workload("softmax", "softmax", torch.float32, dims, "MN") for dims in ROWS),
    *(Workload("layernorm", "layernorm", torch.float32, dims, "MN N N", (1e-5,)) for dims in ROWS),
    *(Workload("matmul", "matmul", torch.float16, dims, "MK KN") for dims in MATRICES),
    *(Workload("attention", "attention", torch.float16, dims, "HLD HSD HSD") for dims in HEADS),
]


def on_kwitness(launcher: Launcher, arguments: list[Any]) -> torch.Tensor:
    from kwitness import standin  # Not at the top: the peer's process must not see our hooks.

    # The step budget grows with `size`, as it does in a search.
    with standin.session(size=sum(value.numel() for value in arguments if torch.is_tensor(value))) as seen:
        result = launcher(*arguments)
        taint = seen.taint(result)
    if taint or seen.warnings:
        raise RuntimeError(f"false alarm: {taint or seen.warnings}")
    return result


def on_triton(launcher: Launcher, arguments: list[Any]) -> torch.Tensor:
    return launcher(*arguments)


def measure(workload: Workload, peer: bool, seconds: float) -> float:
    """The median processor time of a call. Raises if the answer is wrong."""
    torch.set_num_threads(1)
    module = runpy.run_path(str(CORPUS / workload.family / f"{workload.kernel}.py"))
    arguments = workload.arguments()
    expected = module["reference"](*[value.double() if torch.is_tensor(value) else value for value in arguments])
    call = functools.partial(on_triton if peer else on_kwitness, module["run"], arguments)

    result = call()  # Compiles.
    times: list[float] = []
    deadline = time.process_time() + seconds
    while len(times) < MIN_CALLS or time.process_time() < deadline:
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)

    torch.testing.assert_close(result.double(), expected, rtol=0, atol=TOLERANCE * expected.abs().max().item())
    return statistics.median(times)


def try_measure(workload: Workload, peer: bool, seconds: float) -> float | str:
    try:
        return measure(workload, peer, seconds)
    except BaseException as error:  # A fault in a kernel is no Exception, and not every error can be pickled.
        return f"{type(error).__name__}: {' '.join(str(error).split())}"


def measure_in_child(workload: Workload, peer: bool, seconds: float) -> float | str:
    """The time, or why there is none. Triton reads its mode on import, so each side needs its own process."""
    # Idle BLAS threads spin, which would be charged to the peer.
    os.environ.update(TRITON_INTERPRET=str(int(peer)), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        outcome = child.submit(try_measure, workload, peer, seconds)
        return "the process died" if outcome.exception() else outcome.result()


def describe_machine() -> str:
    models = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    processor = models[0].partition(": ")[2] if models else platform.machine()
    packages = ", ".join(f"{name} {version(name)}" for name in ("torch", "triton", "numpy"))
    return (
        f"{processor}, {len(os.sched_getaffinity(0))} cores, load average {os.getloadavg()[0]:.1f}\n"
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Python {platform.python_version()}, {packages}"
    )


def print_row(*cells: str) -> None:
    print("| {:<11} | {:<24} | {:>11} | {:>19} | {:>8} |".format(*cells), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", choices=sorted({workload.family for workload in WORKLOADS}), help="only this one")
    parser.add_argument("--seconds", type=float, default=1.0, help="least time per row and side (default: 1)")
    options = parser.parse_args()

    print(describe_machine(), end="\n\n")
    print_row("Family", "Input", "kwitness ms", "TRITON_INTERPRET ms", "Speed-up")
    print_row("---", "---", "--:", "--:", "--:")
    speedups, failures = [], []
    for workload in WORKLOADS:
        if options.family not in (None, workload.family):
            continue
        ours, theirs = (measure_in_child(workload, peer, options.seconds) for peer in (False, True))
        cells = [f"{1e3 * outcome:.3f}" if isinstance(outcome, float) else "failed" for outcome in (ours, theirs)]
        ratio = "none"
        if isinstance(ours, float) and isinstance(theirs, float):
            speedups.append(theirs / ours)
            ratio = f"{speedups[-1]:.1f}"
        print_row(workload.family, workload.describe(), *cells, ratio)
        for side, outcome in (("kwitness", ours), ("TRITON_INTERPRET", theirs)):
            if isinstance(outcome, str):
                failures.append(f"{side} failed on {workload.family} {workload.describe()}: {outcome}")

    print("", *failures, sep="\n")
    if not speedups:
        return 1
    mean = statistics.geometric_mean(speedups)
    scope = f"the {len(speedups)} rows that ran" if failures else f"{len(speedups)} rows"
    print(f"Geometric mean of {scope}: {mean:.1f} times faster (target: at least {TARGET_SPEEDUP})")
    return 1 if failures or mean < TARGET_SPEEDUP else 0


if __name__ == "__main__":
    sys.exit(main())
