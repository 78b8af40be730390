"""Times a corpus kernel's launcher on one input, on kwitness or on a peer."""

import contextlib
import multiprocessing
import os
import runpy
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bench.command import CORPUS

Side = Literal["kwitness", "TRITON_INTERPRET", "ttsem", "launcher alone"]

SECONDS = 0.5
# Of the largest expected value. Wide enough for f16 and tf32 rounding, and for nothing else.
TOLERANCE = 2e-3
# Each input's name and dims, a letter apiece.
INPUTS = {
    "elementwise/bias_gelu.py": {"x": "MN", "bias": "N"},
    "softmax/softmax.py": {"x": "MN"},
    "layernorm/layernorm.py": {"x": "MN", "w": "N", "b": "N", "eps": 1e-5},
    "matmul/matmul.py": {"a": "MK", "b": "KN"},
    "attention/attention.py": {"q": "HLD", "k": "HSD", "v": "HSD"},
}


@dataclass(frozen=True)
class Workload:
    file: str
    bits: int
    dims: dict[str, int]

    def __str__(self) -> str:
        return " ".join([Path(self.file).stem, f"f{self.bits}", *(f"{dim}={size}" for dim, size in self.dims.items())])

    def arguments(self) -> list[Any]:
        import torch

        torch.manual_seed(0)
        dtype = getattr(torch, f"float{self.bits}")
        return [
            torch.randn([self.dims[dim] for dim in form]).to(dtype) if isinstance(form, str) else form
            for form in INPUTS[self.file].values()
        ]

    def contract(self) -> str:
        """The kernel's own contract, but for one shape and type."""
        inputs = (
            f"  in {name}: f{self.bits}{[self.dims[dim] for dim in form]}"
            if isinstance(form, str)
            else f"  in {name}: float range(1e-6, 1e-3)"
            for name, form in INPUTS[self.file].items()
        )
        return "\n".join([f"kwitness: {CORPUS / self.file}:run", *inputs, "  ref reference\n"])


def workloads(rows: tuple[int, ...], matmul: tuple[int, ...], attention: tuple[int, ...]) -> list[Workload]:
    *by_rows, product, heads = INPUTS
    return [
        *(Workload(file, 32, dict(zip("MN", rows, strict=True))) for file in by_rows),
        Workload(product, 16, dict(zip("MNK", matmul, strict=True))),
        Workload(heads, 16, dict(zip("HLSD", attention, strict=True))),
    ]


def _checked(launcher: Callable[..., Any], arguments: list[Any]) -> Callable[[], Any]:
    from kwitness import standin  # Not at the top: a peer's process must not see our hooks.

    # The step budget grows with this, as it does in a search.
    size = sum(value.numel() for value in arguments if not isinstance(value, float))

    def call() -> Any:
        with standin.session(size=size) as seen:
            result = launcher(*arguments)
            if alarm := seen.taint(result) or seen.warnings:
                raise RuntimeError(f"false alarm: {alarm}")
        return result

    return call


def _time_here(workload: Workload, side: Side) -> float:
    import torch
    import triton

    with contextlib.ExitStack() as stack:
        if side == "ttsem":
            from ttsem import sanitize

            stack.enter_context(sanitize.session())
        if side == "launcher alone":
            triton.JITFunction.run = lambda *_, **__: None
        module = runpy.run_path(str(CORPUS / workload.file))
        arguments = workload.arguments()
        call = _checked(module["run"], arguments) if side == "kwitness" else lambda: module["run"](*arguments)

        if side != "TRITON_INTERPRET":
            call()  # Compiles.
        times: list[float] = []
        while sum(times) < SECONDS:
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)

    if side != "launcher alone":
        expected = module["reference"](*[value.double() if torch.is_tensor(value) else value for value in arguments])
        torch.testing.assert_close(result.double(), expected, rtol=0, atol=TOLERANCE * expected.abs().max().item())
    return statistics.median(times)


def _time_all_here(loads: list[Workload], side: Side) -> list[float]:
    return [_time_here(workload, side) for workload in loads]


def seconds_a_call(loads: list[Workload], side: Side) -> list[float]:
    """Raises if an answer is wrong. Triton reads its mode on import, so each side needs a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_set_mode, initargs=(side,)) as child:
        return child.submit(_time_all_here, loads, side).result()


def _set_mode(side: Side) -> None:
    interprets = side == "TRITON_INTERPRET"
    os.environ.update(TRITON_INTERPRET=str(int(interprets)), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
