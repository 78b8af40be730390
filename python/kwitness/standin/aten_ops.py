"""Follows one call of torch's down to its ATen ops: which devices each may mix, and what work it puts on a stream.

It is slow, so it is entered only for a call that mixes devices, or while streams are followed.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tag, Tensor
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_map, tree_map_only

from kwitness.dispatch_mode import DispatchMode
from kwitness.native import BufferUse, Worker
from kwitness.standin import allocator, cuda_ops, gpus, places, storages, work
from kwitness.standin.places import EITHER, GPU, ON_A_GPU, ON_HOST, OTHER_GPU, PINNED, Place, tensors_in
from kwitness.standin.refusals import refusal
from kwitness.standin.work import Access, View

Keywords = dict[str, Any]

# They touch no element.
_PASSIVE = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "is_same_size", "is_set_to", "record_stream"}
_PASSIVE |= {"_has_compatible_shallow_copy_type", "is_pinned", "size", "stride", "numel", "dim", "is_contiguous"}
# They do not read what they overwrite.
OVERWRITING = {"copy_", "fill_", "zero_", "normal_", "uniform_", "random_", "bernoulli_", "_foreach_zero_"}
# They read or write only those elements of their first operand that the others pick.
_GATHERING = {"index", "_unsafe_index", "index_select", "gather", "take", "embedding", "masked_select"}
_SCATTERING = {"index_put_", "_index_put_impl_", "index_copy_", "index_fill_", "scatter_", "put_"}
_SCATTERING |= {"masked_fill_", "masked_scatter_"}
_ATOMIC = {"index_add_", "index_reduce_", "scatter_add_", "scatter_reduce_"}
# Their second argument is a list of indices, which may be on the host.
_INDEXING = {"index", "_unsafe_index", "index_put", "index_put_", "_index_put_impl_", "_unsafe_index_put"}
_MAY_MIX = {"copy_", "copy", "fill_", "bernoulli_", "_ctc_loss", "_pack_padded_sequence"}
# Most ops take a host tensor of rank 0 by value. These do not.
_NO_HOST_SCALARS = {"stack", "clamp", "clamp_", "isin", "index_select", "searchsorted", "normal"}


class Op:
    """What its schema and tags say of an ATen op."""

    def __init__(self, func: Any) -> None:
        self.func = func
        self.name: str = func.overloadpacket.__name__
        has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, func.name())
        is_real = func.namespace == "aten" and torch._C._dispatch_has_kernel(func.name())
        self.is_composite = is_real and has_kernel("CompositeImplicitAutograd") and not has_kernel("CPU")
        self.is_passive = not is_real or func.is_view or Tag.inplace_view in func.tags or self.name in _PASSIVE
        arguments = func._schema.arguments
        self.written = [(i, x.name) for i, x in enumerate(arguments) if x.alias_info and x.alias_info.is_write]
        self.is_factory = any(x.name == "device" for x in arguments)
        self.reads = not (self.name.endswith("_like") or self.name.startswith("new_"))
        self.writes = "empty" not in self.name
        self.is_per_tensor = self.name.startswith(("_foreach_", "_fused_"))
        self.shapes_by_data = Tag.dynamic_output_shape in func.tags
        self.returns_data = Tag.data_dependent_output in func.tags or self.name == "_linalg_check_errors"

    def targets(self, args: Any, kwargs: Keywords) -> list[Tensor]:
        return tensors_in([args[i] if i < len(args) else kwargs.get(name) for i, name in self.written])

    def decompose(self, args: Any, kwargs: Keywords) -> Any:
        """A composite op arrives whole only under inference_mode."""
        return self.func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)

    def makes_host_wait(self, args: Any, kwargs: Keywords) -> bool:
        if self.name == "index":
            return any(index.dtype in (torch.bool, torch.uint8) for index in tensors_in(args[1]))
        return self.returns_data or (self.shapes_by_data and kwargs.get("output_size") is None)


op_of = functools.cache(Op)


class Call(NamedTuple):
    """What is known of the call that the ops belong to."""

    place: Place | None = None  # Of what it makes from nothing. None if its operands are in several.
    moves: bool = False  # Its result is in `place`, wherever its operand is.
    non_blocking: bool = False
    is_autograds: bool = False  # A backward pass, whose tensors have no marks.
    is_assignment: bool = False  # `x[mask] = 1` moves the mask to x's device, which leaves no trace on a CPU.


def _check_devices(op: Op, args: Any, operands: list[Tensor], targets: list[Tensor]) -> None:
    if op.name in _MAY_MIX or op.is_per_tensor:
        return
    if op.name in _INDEXING:
        # A single value is moved to the target, and so is a lone mask along with it.
        values = [value for value in tensors_in(args[2:]) if value.dim()]
        indices = tensors_in(args[1])
        is_fill = len(args) > 2 and not values and [index.dtype for index in indices] == [torch.bool]
        operands = [args[0], *values, *(indices if places.is_on_host(args[0]) and not is_fill else ())]

    def is_passed_by_value(tensor: Tensor) -> bool:
        is_scalar = tensor.dim() == 0 and places.is_on_host(tensor) and op.name not in _NO_HOST_SCALARS
        return is_scalar and not any(tensor is target for target in targets)

    found = {places.of(tensor) for tensor in operands if not is_passed_by_value(tensor)}
    if GPU in found and OTHER_GPU in found:
        gpus.note_fault(f"torch's {op.name} is given tensors on both GPUs")
    elif places.are_mixed(found):
        words = "Expected all tensors to be on the same device, but found at least two devices"
        fix = "make the one on the host with device=x.device, or move it there"
        raise refusal(RuntimeError(f"{words}, {gpus.of_inputs} and cpu!"), fix)


def _bits(tensor: Tensor) -> Tensor:
    """A dense copy, with an axis for the bytes of each element."""
    with _disable_current_modes():
        dense = tensor.detach().clone(memory_format=torch.contiguous_format)
        return dense.view(-1).view(torch.uint8).view(*tensor.shape, tensor.element_size())


def _gathered(op: Op, args: Any, kwargs: Keywords) -> Tensor:
    """Which elements of the first operand were read."""
    count = args[0].numel()
    with _disable_current_modes():
        numbers = op.func(torch.arange(count).view(args[0].shape), *args[1:], **kwargs)
        return torch.zeros(count, dtype=torch.bool).index_fill_(0, numbers.flatten(), True)


def _accesses(op: Op, args: Any, kwargs: Keywords, made: list[Tensor], before: Tensor | None) -> list[Access]:
    """`before` has the bits that a scattering op's target had."""
    targets = op.targets(args, kwargs)
    found = [(tensor, BufferUse.WRITE, None) for tensor in made if op.writes]
    for tensor in tensors_in((*args, *kwargs.values())) if op.reads else ():
        is_first = bool(args) and tensor is args[0]
        if not any(tensor is target for target in targets):
            is_gathered = is_first and op.name in _GATHERING and not targets and work.needs_exact_elements()
            found.append((tensor, BufferUse.READ, _gathered(op, args, kwargs) if is_gathered else None))
        elif is_first and before is not None:
            accumulates = op.name in _ATOMIC or (op.name in _INDEXING and len(args) > 3 and args[3])
            with _disable_current_modes():
                changed = (_bits(tensor) != before).any(-1)
            found.append((tensor, BufferUse.UPDATE if accumulates else BufferUse.WRITE, changed))
        else:
            found.append((tensor, BufferUse.WRITE, None))
            if is_first and op.name not in OVERWRITING and op.name not in _SCATTERING:
                found.append((tensor, BufferUse.READ, None))
    return [Access(View.of(tensor), use, chosen) for tensor, use, chosen in found if work.is_plain(tensor)]


def _place_of(access: Access) -> Place:
    return places.marked.get(access.view.storage._cdata, GPU)


def _new_tensors(results: Any, operands: list[Tensor]) -> list[Tensor]:
    known = set(map(places.key_of, operands))
    return [tensor for tensor in tensors_in((results,)) if places.key_of(tensor) not in known]


class _Task:
    """One op with its arguments."""

    def __init__(self, op: Op, args: Any, kwargs: Keywords, call: Call) -> None:
        self.op, self.args, self.kwargs, self.call = op, args, kwargs, call
        self.operands = tensors_in((*args, *kwargs.values()))
        sources = list(map(places.of, self.operands))
        if call.place is places.HOST and not (call.moves or op.is_factory or op.returns_data):
            # What has no mark is a number or a list that torch has wrapped.
            sources = [PINNED if place is PINNED else places.HOST for place in sources]
        is_told = call.place is not None and (call.moves or op.is_factory or not sources)
        self.place = call.place if is_told and call.place else places.joined(sources) if sources else EITHER
        if op.name == "copy_":
            self.place = sources[0]
        sides = {place in ON_HOST for place in (self.place, *(sources if op.reads else ()))}
        self.is_on_gpu = False in sides
        self.is_transfer = len(sides) == 2 and (op.name == "copy_" or call.moves or op.is_factory)
        self.uses_pinned = PINNED in sources or self.place is PINNED
        self.is_direct = self.is_transfer and self.uses_pinned and self._needs_no_staging()

    def _needs_no_staging(self) -> bool:
        """Otherwise torch converts on the host, in pageable memory: see copy_requires_temporaries in Copy.cu."""
        if self.op.name != "copy_":
            return True
        target, source = self.operands[:2]
        host = target if self.place in ON_HOST else source
        return target.dtype is source.dtype and target.shape == source.shape and host.is_contiguous()

    def makes_host_wait(self) -> bool:
        if not self.is_transfer:
            return self.is_on_gpu and self.op.makes_host_wait(self.args, self.kwargs)
        if self.op.name == "copy_" and self.operands[1].dim() == 0 and places.of(self.operands[1]) is places.HOST:
            return False  # It may be a fill.
        asked = self.args[2] if self.op.name == "copy_" and len(self.args) > 2 else self.kwargs.get("non_blocking")
        return not (asked or self.call.non_blocking) or (self.place in ON_HOST and not self.is_direct)

    def compute(self, args: Any, kwargs: Keywords) -> Any:
        if self.place in ON_HOST or self.op.name not in cuda_ops.DIFFERENT:
            return self.op.func(*args, **kwargs)
        return cuda_ops.run(self.op.name, self.op.func, args, kwargs, self.place in ON_A_GPU and places.refuses())

    def run(self) -> tuple[Any, list[Tensor]]:
        """Gives its results, and the new tensors among them."""
        results = self.compute(self.args, self.kwargs)
        return results, self.place_results(results, self.operands)

    def place_results(self, results: Any, operands: list[Tensor]) -> list[Tensor]:
        made = _new_tensors(results, operands)
        models = tensors_in(self.args[:1]) if self.op.is_per_tensor else []
        for number, tensor in enumerate(() if self.call.is_autograds else made):
            places.mark(tensor, places.joined([places.of(models[number])]) if len(models) == len(made) else self.place)
        return made

    def queue(self, handle: int, outputs: list[Tensor] | None = None) -> Any:
        """Runs it as work on a stream, or as the host's. In a replay its results go to `outputs`."""
        op, args, kwargs = self.op, self.args, self.kwargs
        scatters = (op.name in _SCATTERING or op.name in _ATOMIC) and work.is_plain(args[0])
        before = _bits(args[0]) if scatters and work.needs_exact_elements() else None
        worker = Worker.OP if self.is_on_gpu else Worker.HOST
        with work.queued(worker, handle, f"torch's {op.name}") as accesses:
            results, made = self.run()
            if outputs is not None:
                made = [output.copy_(tensor) for output, tensor in zip(outputs, made, strict=True)]
            for access in _accesses(op, args, kwargs, made, before):
                place = _place_of(access)
                if place not in ON_HOST or (place is PINNED and (self.is_direct or not self.is_on_gpu)):
                    accesses.append(access)
        if work.is_followed and self.is_on_gpu:
            for tensor in made if outputs is None and self.place not in ON_HOST else ():
                if work.is_plain(tensor):
                    allocator.allocate(tensor.untyped_storage(), handle)
            work.check_reuse([access.view for access in accesses if access.use != BufferUse.READ], handle)
        return results

    def capture(self, capture: work.Capture) -> Any:
        """Adds it to a graph. Its operands may hold anything yet, so harmless values say what results it has."""
        harmless = {id(x): x.new_full(x.shape, x.is_floating_point()) for x in self.operands}
        harmless |= {id(x): torch.empty_like(x).copy_(harmless[id(x)]) for x in self.operands}
        results = self.compute(*tree_map_only(Tensor, lambda x: harmless[id(x)], (self.args, self.kwargs)))
        targets = {id(harmless[id(x)]): x for x in self.op.targets(self.args, self.kwargs)}
        for target in targets.values():
            if target.shape != harmless[id(target)].shape:
                target.resize_(harmless[id(target)].shape)
        results = tree_map_only(Tensor, lambda x: targets.get(id(x), x), results)
        made = self.place_results(results, self.operands)
        for tensor in made:
            tensor.untyped_storage().in_graph_pool = True
            storages.poison(tensor)
        if not self.op.writes:
            return results

        def freeze(tensor: Tensor) -> Any:
            if places.is_on_host(tensor) and not self.is_direct:
                places.mark(copy := tensor.detach().clone(), places.HOST)
                return copy
            view = View.of(tensor)
            capture.views.extend([view] if self.op.reads else ())
            return _Frozen(view)

        frozen = tree_map_only(Tensor, freeze, (self.args, self.kwargs))
        capture.add(work.stream, functools.partial(_replay, self.op, frozen, self.call, list(map(View.of, made))))
        return results


class _Frozen:
    """A view that pytree does not take for a tuple."""

    def __init__(self, view: View) -> None:
        self.view = view


def _replay(op: Op, frozen: Any, call: Call, outputs: list[View], handle: int) -> None:
    args, kwargs = tree_map(lambda x: x.view.tensor() if type(x) is _Frozen else x, frozen)
    with torch._C.DisableTorchFunction(), torch.no_grad(), torch.autocast("cpu", enabled=False), _suspended():
        _Task(op, args, kwargs, call).queue(handle, [view.tensor() for view in outputs])


class _Mode(DispatchMode):
    call: Call | None = None

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Keywords | None = None) -> Any:
        op, kwargs, call = op_of(func), kwargs or {}, self.call
        if op.name == "resize_" and work.is_plain(args[0]):
            with torch._C.DisableTorchFunction():
                storages.make_room(args[0], torch.Size(args[1]))
        if call is None or (op.is_passive and not op.is_composite):
            return func(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            if op.is_composite:
                with self:
                    return op.decompose(args, kwargs)
            task = _Task(op, args, kwargs, call)
            is_exempt = call.is_autograds or (call.is_assignment and op.name == "masked_fill_")
            if call.place is None and not is_exempt and places.refuses():
                _check_devices(op, args, task.operands, op.targets(args, kwargs))
            if not work.is_followed or not (task.is_on_gpu or task.uses_pinned):
                return task.run()[0]
            waits = task.makes_host_wait()
            if work.capture is not None and task.is_on_gpu and work.is_captured(work.stream) and not waits:
                return task.capture(work.capture)
            if waits:
                work.refuse_wait_in_capture(work.stream)
            results = task.queue(work.stream)
            if waits:
                work.host_waits_for_stream(work.stream)
            return results


_mode = _Mode()


@contextlib.contextmanager
def _suspended() -> Iterator[None]:
    before, _mode.call = _mode.call, None
    try:
        yield
    finally:
        _mode.call = before


def run(call: Call, func: Any, args: Any, kwargs: Keywords) -> Any:
    before, _mode.call = _mode.call, call
    try:
        if before is not None and _mode.is_entered():  # In a backward pass.
            return func(*args, **kwargs)
        with _mode:
            return func(*args, **kwargs)
    finally:
        _mode.call = before
