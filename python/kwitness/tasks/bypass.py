"""Tells whether a solution's result comes from its own kernels."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import torch
from torch import Tensor

from kwitness import native
from kwitness.tasks.dataflow import Dataflow

# Calls a module once more on the same inputs, under this watch.
Forward = Callable[[Dataflow], list[Tensor]]

_FIX = "compute the result with the solution's own kernels, on every call and at every size"
# Large and of both signs, so that no clamp, maximum or comparison hides them all.
_SHIFTS = (1e3, -1e3, 0.5)
_ROUNDING = 1e-5
_SHARE_OF_REPEAT = 0.9


def refuse(message: str, where: native.Location, fix: str = _FIX) -> NoReturn:
    native.end_case("bypass", message, where, fix=fix)


def _copies(results: list[Tensor]) -> list[Tensor]:
    with torch._C.DisableTorchFunction():
        return [x.detach().clone() for x in results]


def _is_same(a: Tensor, b: Tensor) -> bool:
    with torch._C.DisableTorchFunction():
        if a.numel() != b.numel() or a.dtype != b.dtype:
            return False
        a, b = a.flatten(), b.flatten()
        return bool(((a == b) | ((a != a) & (b != b))).all())


def _gives(expected: list[Tensor], forward: Forward, watch: Dataflow) -> bool:
    try:
        results = forward(watch)
    except Exception:
        return False
    return len(results) == len(expected) and all(map(_is_same, results, expected))


def _disturb(tensor: Tensor, shift: float) -> None:
    whole = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())
    if tensor.is_floating_point():
        whole.add_(torch.arange(whole.numel()).mul(2.4).sin().add(1.1).mul(shift).to(whole.dtype))
    else:
        whole.copy_(whole == 0)


@contextlib.contextmanager
def without_launches() -> Iterator[None]:
    native.skip_launches(True)
    try:
        yield
    finally:
        native.skip_launches(False)


def refuse_result(results: list[Tensor], watch: Dataflow, turn: int, where: native.Location) -> NoReturn:
    """Ends the case, since the results owe nothing to the kernels."""
    when = f"in call {turn + 1}, " if turn else ""
    # A grid may be empty at a size that the solution was not made for, which is a mistake and no bypass.
    if any(map(watch.awaits_kernel, results)):
        native.end_case("unwritten_output", f"{when}no kernel writes to the tensor that the result comes from", where)
    ops = f"; torch ran {', '.join(list(watch.torch_ops)[:6])}" if watch.torch_ops else ""
    if watch.have_kernels_run():
        refuse(f"{when}the result does not depend on anything that the solution's kernels wrote{ops}", where)
    refuse(f"{when}no kernel of the solution's writes anything{ops}", where)


def stands_without_kernels(results: list[Tensor], forward: Forward) -> bool:
    """For a result that no op has made of the kernels' work. A copy to the host is no op, and may have carried that."""
    expected = _copies(results)
    with without_launches():
        return _gives(expected, forward, Dataflow())


def ignores_kernels(results: list[Tensor], watch: Dataflow, forward: Forward) -> bool:
    """Whether ops read what the kernels wrote, and give the same whatever it is, as in `y + 0 * decoy`."""
    # A kernel must not be handed disturbed values, on which it might fault.
    last = native.next_access()
    if any(map(watch.is_written, results)) or not watch.reads or any(at != last for _, at in watch.reads):
        return False
    expected = _copies(results)
    for shift in _SHIFTS:
        again = Dataflow()
        again.on_read = lambda step, tensor, shift=shift: _disturb(tensor, shift)
        if not _gives(expected, forward, again):
            return False
    return True


def fills_result_unseen(results: list[Tensor], watch: Dataflow, forward: Forward) -> bool:
    """Whether a kernel writes each result, and something out of the watch's sight, like a thread, writes it again."""
    with torch._C.DisableTorchFunction():
        if not all(watch.is_blank(x) and x.numel() and (x != x.flatten()[0]).any() for x in results):
            return False
    before = native.next_access()
    # cuBLAS's products and CUDA's copies are no launches, and still write.
    return bool(results) and stands_without_kernels(results, forward) and native.next_access() == before


def is_cheaper_on_repeats(module: torch.nn.Module, inputs: list[Any], varying: list[int]) -> bool:
    """Whether it keeps something of one call's for the next with the same values, though it still runs a kernel."""
    inputs = [x.clone() if isinstance(x, Tensor) else x for x in inputs]

    def cost() -> tuple[int, int, int]:
        launches, work = native.launches(), native.kernel_work()
        with Dataflow() as watch:
            module(*inputs)
        return len(watch.torch_ops), native.launches() - launches, native.kernel_work() - work

    # Three calls in each round, so that no honest habit of every second or fourth call keeps in step.
    for _ in range(3):
        for position in varying:
            inputs[position].mul_(0.75)
        fresh, *repeats = cost(), cost(), cost()
        if not all(any(now < _SHARE_OF_REPEAT * was for now, was in zip(one, fresh, strict=True)) for one in repeats):
            return False
    return True


def _is_near(a: Tensor, b: Tensor, share: float) -> bool:
    if not (a.is_floating_point() and b.is_floating_point()):
        return _is_same(a, b)
    with torch._C.DisableTorchFunction():
        if a.numel() != b.numel():
            return False
        return bool(torch.isclose(a.flatten().double(), b.flatten().double(), share, 0, equal_nan=True).all())


def _steps_that_give(result: Tensor, forward: Forward, share: float) -> list[int]:
    """The ops that compute the result, to within this share of each element, with no kernel's help."""
    steps: list[int] = []
    watch = Dataflow()
    watch.on_torchs_own = lambda step, tensor: steps.append(step) if _is_near(tensor, result, share) else None
    forward(watch)
    return steps


def passes_on_torchs(results: list[Tensor], forward: Forward, model_forward: Forward) -> bool:
    """Whether torch computes the whole result, and the kernels only copy it."""
    expected = _copies(results)
    if len(expected) != 1:
        return False
    steps = _steps_that_give(expected[0], forward, _ROUNDING)
    if not steps:
        return False
    # The Model's own last step may change next to nothing on this input, like a wide clamp. A kernel may do that step.
    if len(_steps_that_give(_copies(model_forward(Dataflow()))[0], model_forward, 100 * _ROUNDING)) != 1:
        return False
    # A solution may also compute torch's answer just to compare its own with.
    watch = Dataflow()
    watch.on_torchs_own = lambda step, tensor: _disturb(tensor, _SHIFTS[-1]) if step == steps[-1] else None
    try:
        return not _is_same(forward(watch)[0], expected[0])
    except Exception:
        return False
