"""Which freed tensors torch's caching allocator may give a new one's memory from.

It keeps a pool for each stream, and puts a freed block back into its own at once, whatever other streams are doing
with it, unless `record_stream` has named one. Here no memory is reused: a write to the new tensor is only checked as
if it were one to each block that fits.
"""

from dataclasses import dataclass, field

import torch

_ROUNDING = 512  # kMinBlockSize in c10/core/AllocatorConfig.h.
# Only the newest blocks are followed, so that a long loop takes no quadratic time.
_MOST_FOLLOWED = 64


@dataclass
class _Pool:
    live: list[torch.UntypedStorage] = field(default_factory=list)
    freed: list[torch.UntypedStorage] = field(default_factory=list)


_pools: dict[int, _Pool] = {}
_streams: dict[int, int] = {}
_recorded: set[int] = set()
_candidates: dict[int, list[torch.UntypedStorage]] = {}  # For each storage that has not been written yet.
_kept: list[torch.UntypedStorage] = []  # So that no key is used twice.


def forget_all() -> None:
    for table in (_pools, _streams, _recorded, _candidates, _kept):
        table.clear()


def is_freed(storage: torch.UntypedStorage) -> bool:
    """Whether no tensor is left in it. The one use that remains is its Python object's."""
    return torch._C._storage_Use_Count(storage._cdata) == 1


def block_bytes(storage: torch.UntypedStorage) -> int:
    return -(-storage.nbytes() // _ROUNDING) * _ROUNDING


def reusable(stream: int, released: list[torch.UntypedStorage] | None = None) -> list[torch.UntypedStorage]:
    """What the stream's pool can hand out, once the `released` storages are freed too."""
    pool = _pools.setdefault(stream, _Pool())
    keys = {storage._cdata for storage in released or ()}
    live = []
    for storage in pool.live:
        if not (is_freed(storage) or storage._cdata in keys):
            live.append(storage)
        elif storage._cdata not in _recorded:
            pool.freed.append(storage)
    pool.live, pool.freed = live[-_MOST_FOLLOWED:], pool.freed[-_MOST_FOLLOWED:]
    return pool.freed


def allocate(storage: torch.UntypedStorage, stream: int) -> None:
    if storage._cdata in _streams or not storage.nbytes():
        return
    size = block_bytes(storage)
    _candidates[storage._cdata] = [block for block in reusable(stream) if block_bytes(block) >= size]
    _streams[storage._cdata] = stream
    _pools[stream].live.append(storage)
    _kept.append(storage)


def record_stream(storage: torch.UntypedStorage, stream: int) -> None:
    if _streams.get(storage._cdata, stream) != stream:
        _recorded.add(storage._cdata)


def overwritten_by(storage: torch.UntypedStorage) -> list[torch.UntypedStorage]:
    """The blocks that the first write to a storage may land on."""
    return _candidates.pop(storage._cdata, [])
