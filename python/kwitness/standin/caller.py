"""Plays the code around a launcher's call, which works on the current stream and waits for no other.

It has written the arguments. Afterwards it reads the results, frees the arguments and fills new tensors.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from kwitness import native
from kwitness.native import BufferUse, Worker
from kwitness.standin import allocator, arrays, gpus, moves, places, work
from kwitness.standin.work import Access, View

_NAME = "the caller"


def _views(values: Any) -> list[View]:
    with torch._C.DisableTorchFunction():
        return [View.of(leaf) for leaf in tree_leaves(values) if work.is_plain(leaf)]


def _call_followed(function: Callable[..., Any], arguments: Sequence[Any], where: native.Location) -> Any:
    site = os.fsencode(where.file), where.line
    given = _views(arguments)
    with work.queued(Worker.OP, work.stream, _NAME, site) as accesses:
        accesses += [Access(view, BufferUse.WRITE) for view in given]
    for view in given:
        allocator.allocate(view.storage, work.stream)
    returned = function(*arguments)
    if work.is_followed and work.capture is None:
        moves.check_exported()
        with work.queued(Worker.OP, work.stream, _NAME, site) as accesses:
            accesses += [Access(view, BufferUse.READ) for view in _views(returned) + given]
        work.reuse(allocator.reusable(work.stream, [view.storage for view in given]), work.stream, site)
    return returned


def call(function: Callable[..., Any], arguments: Sequence[Any], where: native.Location) -> Any:
    function = arrays.returning_tensors(function)
    work.begin_call()
    places.is_strict = True
    try:
        returned = _call_followed(function, arguments, where) if work.is_followed else function(*arguments)
    except Exception:
        if gpus.has_second:
            native.end_case("unjudged", "the launcher refuses inputs on a second GPU")
        raise
    finally:
        places.is_strict = False
        if work.is_followed:
            work.end_call()
    if gpus.has_second:
        gpus.blame()
    return returned
