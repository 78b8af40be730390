"""What `torch.cuda` says of the GPU's memory in use. Nothing is counted until the user's code first asks.

Tensors are seen as torch's calls return them, so a peak leaves out what an op, or a backward pass in C++, holds only
while it runs. No memory is cached: what is reserved is what is allocated.
"""

import collections
import gc
import sys
import weakref
from typing import Any

import torch
from torch import Tensor

from kwitness import frames
from kwitness.standin import allocator, places, timing
from kwitness.standin.device import device

is_counting = False
_blocks: dict[int, tuple[weakref.ref[torch.UntypedStorage], int]] = {}
_bytes = 0  # Of `_blocks`, some of which may have been freed.
_peak = 0


def _sweep() -> int:
    global _bytes
    for key, (reference, size) in list(_blocks.items()):
        if (storage := reference()) is None or allocator.is_freed(storage):
            del _blocks[key]
            _bytes -= size
    return _bytes


def note(results: Any) -> None:
    """Counts the new tensors among a call's results."""
    global _bytes, _peak
    with torch._C.DisableTorchFunction():
        for tensor in places.tensors_in((results,)):
            if type(tensor) not in (Tensor, torch.nn.Parameter) or not torch._C._has_storage(tensor):
                continue
            if not tensor.is_cpu or places.is_on_host(tensor):
                continue
            storage = tensor.untyped_storage()
            reference, size = _blocks.get(storage._cdata, (lambda: None, 0))
            if reference() is not storage:
                _blocks[storage._cdata] = weakref.ref(storage), allocator.block_bytes(storage)
                _bytes += allocator.block_bytes(storage) - size
    if _bytes > _peak:
        _peak = max(_peak, _sweep())


def note_all() -> None:
    """Counts the tensors that no call has returned: those from before counting began, and gradients."""
    tensors = [value for value in gc.get_objects() if type(value) in (Tensor, torch.nn.Parameter)]
    with torch._C.DisableTorchFunction():
        note([*tensors, *(tensor.grad for tensor in tensors if tensor.is_leaf)])


def _begin_counting() -> None:
    global is_counting
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(frames.OWN_FOLDER):
        frame = frame.f_back
    if frames.is_users(frame.f_code.co_filename):  # Inductor's tuner asks too.
        timing.made_up.add("the memory in use")
        if not is_counting:
            is_counting = True
            note_all()


def forget_all() -> None:
    global is_counting, _bytes, _peak
    is_counting, _bytes, _peak = False, 0, 0
    _blocks.clear()


def allocated(*args: Any, **kwargs: Any) -> int:
    _begin_counting()
    return _sweep()


def peak(*args: Any, **kwargs: Any) -> int:
    _begin_counting()
    return _peak


def reset_peak(*args: Any, **kwargs: Any) -> None:
    global _peak
    _peak = allocated()


def free_and_total(*args: Any, **kwargs: Any) -> tuple[int, int]:
    return device.gpu.total_memory - allocated(), device.gpu.total_memory


def nested(*args: Any, **kwargs: Any) -> dict[str, Any]:
    counts = {"current": allocated(), "peak": peak()}
    return {f"{kind}_bytes": {"all": dict(counts)} for kind in ("allocated", "active", "requested", "reserved")}


def flat(*args: Any, **kwargs: Any) -> dict[str, int]:
    """Any other of torch's statistics is 0."""
    counts = {f"{kind}.all.{when}": count for kind, pool in nested().items() for when, count in pool["all"].items()}
    return collections.defaultdict(int, counts)
