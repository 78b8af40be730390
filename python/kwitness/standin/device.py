"""What the stand-in GPU is, and what it has chosen for the current case."""

import contextlib
import functools
import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch

from kwitness import native
from kwitness.case import Case

CUDA = torch.device("cuda", 0)

# An H100's, whatever the architecture.
CLOCK_KHZ, MEMORY_CLOCK_KHZ, MEMORY_BUS_BITS = 1_980_000, 2_619_000, 5120
DRIVER_VERSION = "580.0.0"
UUID = uuid.UUID(int=0)


@dataclass(frozen=True)
class Gpu:
    """A row of the table in engine/core/gpu_model.h, under the names of torch's device properties."""

    multi_processor_count: int
    max_threads_per_block: int
    max_threads_per_multi_processor: int
    regs_per_multiprocessor: int
    shared_memory_per_block: int
    shared_memory_per_block_optin: int
    shared_memory_per_multiprocessor: int
    total_memory: int
    L2_cache_size: int


@functools.cache
def _gpu_of(capability: int) -> Gpu:
    return Gpu(**json.loads(native.describe_gpu(capability)))


@dataclass
class Device:
    capability: int = 90
    sm_count: int = 132
    case: Case = field(default_factory=lambda: Case({}))
    real: bool = False  # A real GPU replaces the stand-in, and only the case's choices apply.
    loading: bool = True  # No case has begun yet.
    in_reference: bool = False  # The code that runs is the reference, which needs no GPU.
    compiling_for_real: bool = False  # Nothing may be added to the kernel.
    compilers: int = 0  # How many are at work, one inside another.

    @property
    def name(self) -> str:
        """No real GPU's, since tuners save their timings under it."""
        return f"NVIDIA sm_{self.capability}"

    @property
    def gpu(self) -> Gpu:
        return _gpu_of(self.capability)

    @property
    def shared_memory(self) -> int:
        return self.gpu.shared_memory_per_block_optin


device = Device()


@contextlib.contextmanager
def compiler_phase() -> Iterator[None]:
    """The time that is spent here is not the launcher's."""
    device.compilers += 1
    native.set_phase(native.Phase.COMPILER)
    try:
        yield
    finally:
        device.compilers -= 1
        if not device.compilers:
            native.set_phase(native.Phase.LOADING if device.loading else native.Phase.LAUNCHER)
