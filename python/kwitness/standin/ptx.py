"""Holds a compiled kernel to what the real compiler makes of it: whether it fits the GPU, and the PTX that it runs as.

If that has instructions which the PTX interpreter lacks, the kernel is compiled once more, for an older GPU.
"""

import functools
import math
import os
import re
from typing import Any

from kwitness import frames, native
from kwitness.standin import gluon, real_compiler
from kwitness.standin.device import device
from kwitness.standin.real_compiler import Build, Depth

# LLVM unrolls each op over a thread's lanes, and beyond this it takes many seconds.
_MOST_LANES_FOR_A_THREAD = 256
_STEPS_FOR_A_BYTE_OF_PTX = 8000


class RealKernel:
    """The real compiler's side of one of the stand-in's compiled kernels."""

    def __init__(self, source: Any, metadata: Any, ttir: bytes) -> None:
        self._source = source
        self._metadata = metadata
        self._ttir = ttir
        self.is_only_code = gluon.needs_ptx(source, ttir)  # Its TTIR cannot run.
        self._own: Build | None = None
        self._gap: str | None = None  # Why it has no PTX to run as, once that has been tried.

    @functools.cached_property
    def _is_quick_to_build(self) -> bool:
        shapes = set(re.findall(rb"tensor<((?:\d+x)+)", self._ttir))
        lanes = max((math.prod(map(int, shape.split(b"x")[:-1])) for shape in shapes), default=1)
        return bool(lanes <= _MOST_LANES_FOR_A_THREAD * 32 * self._metadata.num_warps)

    def _build(self, capability: int, depth: Depth) -> Build:
        built = real_compiler.build(self._source, self._metadata, capability, depth)
        native.add_build(_STEPS_FOR_A_BYTE_OF_PTX * len(built.ptx), built.gap.encode())
        return built

    def measure(self) -> Build:
        """Raises what the compiler would. A kernel that is about to run as PTX is built to the end."""
        whole = self.is_only_code or (device.case.ptx and self._is_quick_to_build)
        self._own = self._build(device.capability, Depth.CUBIN if whole else Depth.ALLOCATION)
        self._own.raise_if_refused()
        return self._own

    def listing(self, stage: str) -> str:
        """What the kernel's `asm` holds on a GPU, for a stage after TTIR."""
        if stage == "ptx":
            built = self._own if self._own and self._own.ptx else self._build(device.capability, Depth.PTX)
            built.raise_if_refused()
            if built.ptx:
                return built.ptx
        native.end_case("unsupported", f"a kernel's asm[{stage!r}] is not modelled", frames.caller())

    def load(self, kernel: int) -> None:
        """Gives the TTIR `kernel` PTX to run as, if there is any that the interpreter can run."""
        if self._gap is None:
            self._gap = self._load(kernel)
        if self._gap and self.is_only_code:
            native.end_case("unsupported", f"{self._source.name}: {self._gap}", frames.caller())
        if self._gap:
            native.add_build(0, f"{self._source.name} ran as TTIR: {self._gap}".encode())

    def _load(self, kernel: int) -> str:
        if not (self._is_quick_to_build or self.is_only_code):
            return "its blocks are too large to compile in time"
        own = self._own if self._own and self._own.ptx else self.measure()
        # sm_89 is sm_80 with 8-bit floats.
        older = [] if self.is_only_code else [90, 89 if b"f8E" in self._ttir else 80]
        notes = f"\n// kwitness.partitions {gluon.partition_starts(self._ttir)}\n// kwitness.only_code"
        gap = ""
        for capability in [device.capability, *(other for other in older if other < device.capability)]:
            is_own = capability == device.capability
            built = own if is_own else self._build(capability, Depth.PTX)
            if not built.ptx:
                gap = gap or built.gap or built.refusal
                continue
            unmodelled = native.load_ptx(
                kernel,
                (built.ptx + (notes if self.is_only_code else "")).encode(),
                built.name.encode(),
                os.fsencode(frames.TRITON_FOLDER),
                built.warps,
                built.shared_bytes,
                0 if is_own else capability,
            )
            if not unmodelled:
                return ""
            gap = gap or unmodelled.decode()
        return gap

    def check_assumptions(self, values: tuple[Any, ...]) -> None:
        """Warns if a kernel that the launcher kept was compiled for a multiple of 16, and is given something else."""
        for (place, *inner), attributes in self._source.attrs.items():
            if inner:
                continue
            value, multiple = values[place], dict(attributes).get("tt.divisibility", 1)
            number = value.data_ptr() if hasattr(value, "data_ptr") else value
            if isinstance(number, int) and number % multiple:
                name = self._source.fn.arg_names[place]
                native.warn_of_stale_kernel(name.encode(), multiple, number is not value, *frames.launch_site())
