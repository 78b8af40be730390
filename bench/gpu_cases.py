"""Cases a second with --device cuda, beside a plain PyTorch loop on the same small shapes. See docs/gpu.md."""

import random
import runpy
import time
from pathlib import Path

import torch

from bench.command import accepted

SOURCES = Path(__file__).resolve().with_name("gpu")
TARGETS = ("softmax.py:with_reference", "softmax.py:with_formula", "softmax.cu:run")
SECONDS = 5


def plain_loop() -> float:
    module = runpy.run_path(str(SOURCES / "softmax.py"))

    def case() -> None:
        x = torch.randn(random.randint(1, 4), random.randint(1, 64), device="cuda")
        assert torch.allclose(module["with_reference"](x).double(), module["reference"](x.double()), rtol=1e-4)

    for _ in range(500):
        case()
    start, cases = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        case()
        cases += 1
    return cases / SECONDS


def rates(jobs: int) -> list[float]:
    results = accepted([SOURCES / target for target in TARGETS], "--device=cuda", "--seed=1", f"--jobs={jobs}", f"--time={SECONDS}")
    return [result["cases"] / result["seconds"] for result in results]


def main() -> None:
    peer = plain_loop()  # It also compiles the kernel.
    print(f"{torch.cuda.get_device_name()}; the plain loop makes {peer:,.0f} cases a second\n")
    print("| Target | Jobs | Cases a second | Times the plain loop |\n| --- | --: | --: | --: |")
    for jobs in (1, 4):
        for target, rate in zip(TARGETS, rates(jobs), strict=True):
            print(f"| {target} | {jobs} | {rate:,.0f} | {rate / peer:.2f} |")


if __name__ == "__main__":
    main()
