"""Tells host code the case's SM count, and keeps it from going on with that of an earlier case.

`functools.cache` is the usual way to keep the count, and such caches are emptied when it changes. Every other read is
reported, and the engine gives each count a runner of its own if the code turns out to keep it.
"""

import functools
import gc
import sys
from types import CodeType, FrameType
from typing import Any

from kwitness import frames, native
from kwitness.standin.device import device

_caches: dict[CodeType, list[Any]] = {}  # By the user's function that they wrap.
_seen: set[CodeType] = set()
_is_cached = False


def _find_caches() -> None:
    _caches.clear()
    for candidate in gc.get_objects():
        if type(candidate) is functools._lru_cache_wrapper:
            code = getattr(candidate.__wrapped__, "__code__", None)
            if code is not None and frames.is_users(code.co_filename):
                _caches.setdefault(code, []).append(candidate)


def read() -> int:
    global _is_cached
    callers = set()
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        callers.add(frame.f_code)
        frame = frame.f_back
    if not callers <= _seen:
        _seen.update(callers)
        _find_caches()
    if callers.isdisjoint(_caches) or device.loading:
        native.add_sm_count_read()
    else:
        _is_cached = True
    return device.sm_count


def change(count: int) -> None:
    if _is_cached and count != device.sm_count:
        # All of them, since one cache may hold what was worked out from another.
        for caches in _caches.values():
            for cache in caches:
                cache.cache_clear()
    device.sm_count = count
