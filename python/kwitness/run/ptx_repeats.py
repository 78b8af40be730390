"""Runs a few programs of each kernel's first launches again, as the PTX that Triton emits for them.

Only that shows a race between the warps of one program. It costs a real compile, so it waits for the end of the test,
on copies of the arguments.
"""

import collections
import os
from typing import Any

import torch

from kwitness import frames
from kwitness.run.copies import Copies
from kwitness.run.description import Launch
from kwitness.standin import inductor_hooks

_MOST_FOR_A_KERNEL = 3
_MOST_BYTES = 64 << 20

_counts = collections.Counter[Any]()
_variants: set[Any] = set()
_waiting: dict[Any, tuple[Launch, tuple[bytes, int]]] = {}  # By variant.


def consider(variant: Any, launch: Launch, tensors: list[torch.Tensor]) -> None:
    """Call it just before the launch, with torch's function modes off. `variant` is its compiled kernel's launcher."""
    function = launch.kernel.fn
    # Addresses that it makes itself would lead to the originals.
    if variant in _variants or _counts[function] == _MOST_FOR_A_KERNEL or variant.makes_pointers or 0 in launch.grid:
        return
    if inductor_hooks.is_generated(launch.kernel):  # There are many, and they are not the user's to mend.
        return
    if sum(tensor.untyped_storage().nbytes() for tensor in tensors) > _MOST_BYTES:
        return
    _variants.add(variant)
    _counts[function] += 1
    values = Copies().of(launch.values)
    site, line = frames.launch_site()
    _waiting[variant] = launch._replace(values=values), (os.path.abspath(site), line)


def take() -> list[tuple[Launch, tuple[bytes, int]]]:
    """Each with the line that made it."""
    taken = list(_waiting.values())
    _waiting.clear()
    return taken


def postpone(only: Any = None) -> None:
    """Leaves those that wait, or `only` one variant's, to a later test which makes the same launches."""
    for variant in [variant for variant in _waiting if only in (None, variant)]:
        _variants.discard(variant)
        _counts[_waiting.pop(variant)[0].kernel.fn] -= 1
