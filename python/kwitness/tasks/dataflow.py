"""Follows what a solution's kernels wrote through torch's ops, one storage at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from kwitness import native
from kwitness.dispatch_mode import DispatchMode
from kwitness.reference.operation import Operation, operation_of, tensors_in
from kwitness.standin import storages

_MOVES = {"clone", "_to_copy", "copy", "fill", "zero", "resize", "_local_scalar_dense", "record_stream"}


@dataclass
class _Entry:
    storage: torch.UntypedStorage  # Kept alive, so that no address is used twice.
    is_from_kernels: bool
    since: int  # A kernel's write counts from this access on.
    is_blank: bool  # It was only allocated or filled.
    awaits_kernel: bool


def _storage_of(tensor: Tensor) -> tuple[int, torch.UntypedStorage | None]:
    try:
        storage = tensor.untyped_storage()
        return storage.data_ptr(), storage
    except (RuntimeError, NotImplementedError):  # It is sparse, or a wrapper.
        return 0, None


def _fills(op: Operation, target: Tensor) -> bool:
    """Whether nothing that the target's storage held is left."""
    overwrites = bool(op.out_names) or op.name in ("copy", "fill", "zero")
    return overwrites and target.nbytes == target.untyped_storage().nbytes()


class Dataflow(DispatchMode):
    """Watches one call. What the kernels of an earlier call wrote does not count."""

    def __init__(self) -> None:
        super().__init__()
        self._start = native.next_access()
        self._entries: dict[int, _Entry] = {}
        self._has_escaped = False  # Python has read a value that came from a kernel.
        self.steps = 0
        self.torch_ops: dict[str, None] = {}
        # For each op that reads what a kernel has just written: its number, and the next access at that time.
        self.reads: list[tuple[int, int]] = []
        # These two see each op's number, with an operand that a kernel wrote or a result that none had a part in.
        self.on_read: Callable[[int, Tensor], None] | None = None
        self.on_torchs_own: Callable[[int, Tensor], None] | None = None
        # It sees what each op reads, and what it writes in place.
        self.on_op: Callable[[list[Tensor], list[Tensor]], None] | None = None

    def have_kernels_run(self) -> bool:
        return bool(native.next_access() != self._start)

    def is_written(self, tensor: Tensor) -> bool:
        """Whether a kernel has written to its storage since torch last filled that."""
        base, storage = _storage_of(tensor)
        since = entry.since if (entry := self._entries.get(base)) else self._start
        return storage is not None and native.next_access() != since and bool(native.is_written_since(base, since))

    def is_blank(self, tensor: Tensor) -> bool:
        """Whether torch has allocated it in this call, and at most filled it with a constant."""
        entry = self._entries.get(_storage_of(tensor)[0])
        return entry is not None and entry.is_blank

    def is_from_kernels(self, tensor: Tensor) -> bool:
        entry = self._entries.get(_storage_of(tensor)[0])
        return bool(entry and entry.is_from_kernels) or self.is_written(tensor)

    def awaits_kernel(self, tensor: Tensor) -> bool:
        """Whether it comes from a tensor that a kernel was given to fill, or to change, and did not."""
        entry = self._entries.get(_storage_of(tensor)[0])
        if entry is None or entry.awaits_kernel:
            return entry is not None
        return (entry.is_blank or not self.have_kernels_run()) and storages.is_reachable(entry.storage)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace not in ("aten", "prim", "prims", "profiler"):
            with self:  # A custom operator's body is more of the solution.
                return func.redispatch(torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), *args, **kwargs)
        if func.namespace != "aten" or (op := operation_of(func)).is_view or op.name == "view_dtype":
            return func(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            if op.is_composite:
                with self:
                    return func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
            return self._follow(op, args, kwargs)

    def _follow(self, op: Operation, args: Any, kwargs: dict[str, Any]) -> Any:
        self.steps += 1
        targets = tensors_in([kwargs[name] for name in op.out_names] or args[: op.in_place], {})
        operands = [] if op.is_factory else tensors_in(args[op.in_place :], {**kwargs, **dict.fromkeys(op.out_names)})
        operands += [target for target in targets if not _fills(op, target)]
        if self.on_op:
            self.on_op(operands, targets)
        written = list(filter(self.is_written, operands))
        for tensor in written:
            self.reads.append((self.steps, native.next_access()))
            if self.on_read:
                self.on_read(self.steps, tensor)
        is_from_kernels = bool(written) or any(map(self.is_from_kernels, operands))
        self._has_escaped |= is_from_kernels and op.escapes
        is_from_kernels |= self._has_escaped and not (op.is_factory and "empty" in op.name)
        awaits = any(map(self.awaits_kernel, operands))

        made = op.func(*args, **kwargs)
        computes = not (op.is_factory or op.only_checks or op.name in _MOVES)
        if computes:
            self.torch_ops[op.name] = None
        for tensor in targets or tensors_in((made,), {}):
            base, storage = _storage_of(tensor)
            if storage is not None:
                self._entries[base] = _Entry(storage, is_from_kernels, native.next_access(), not operands, awaits)
            if computes and not is_from_kernels and self.on_torchs_own:
                self.on_torchs_own(self.steps, tensor)
        return made
