"""What the stand-in GPU is, and what it has chosen for the current case."""

import functools
import json
from dataclasses import dataclass, field

import torch

from kwitness import native
from kwitness.case import Case

CUDA = torch.device("cuda", 0)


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

    @property
    def gpu(self) -> Gpu:
        return _gpu_of(self.capability)

    @property
    def shared_memory(self) -> int:
        return self.gpu.shared_memory_per_block_optin


device = Device()
