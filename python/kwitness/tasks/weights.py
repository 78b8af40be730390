"""Finds a module's weights, and pairs those of a solution with those of its `Model`.

Both are built from the same random numbers, so most weights pair by value, whatever their names and layouts. The rest
pair by name, and then in order of creation.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from kwitness.dispatch_mode import DispatchMode
from kwitness.reference.operation import operation_of, tensors_in

Weights = dict[str, Tensor]
_Fingerprint = tuple[int, float]

# A batch norm in training mode writes these, and its result does not depend on them.
_STATISTICS = ("running_mean", "running_var")
_COPIES = ("clone", "_to_copy", "copy")
_MOST_PERMUTED_AXES = 5


def slots(module: torch.nn.Module) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each float tensor's path, the table that holds it, and its key there."""
    for prefix, part in module.named_modules():
        for table in (part._parameters, part._buffers, vars(part)):
            for key, value in list(table.items()):
                if isinstance(value, Tensor) and value.is_floating_point():
                    yield f"{prefix}.{key}".lstrip("."), table, key


def weights_of(module: torch.nn.Module) -> Weights:
    """In order of creation, and each only once."""
    idle = {
        f"{path}.{key}".lstrip(".") for path, part in module.named_modules() if part.training for key in _STATISTICS
    }
    found: dict[int, tuple[str, Tensor]] = {}
    for path, table, key in slots(module):
        if path not in idle and table[key].numel():
            found.setdefault(id(table[key]), (path, table[key].detach()))
    return dict(found.values())


def constant_in(weight: Tensor) -> float | None:
    low, high = map(float, weight.aminmax())
    return low if low == high else None


def _fingerprint(tensor: Tensor) -> _Fingerprint:
    count = tensor.untyped_storage().nbytes() // tensor.element_size()
    return count, tensor.as_strided((), (), 0).item()


class _Uses(DispatchMode):
    """Notes the tensors that a constructor computes with. What it makes of them would not follow a new value."""

    def __init__(self) -> None:
        super().__init__()
        self.used: set[_Fingerprint] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        op, kwargs = operation_of(func), kwargs or {}
        overwrites = op.in_place and (op.is_random or op.name in ("fill", "zero", "copy"))
        with torch._C.DisableTorchFunction():
            for tensor in () if op.is_view or op.is_factory else tensors_in(args[overwrites:], kwargs):
                if tensor.is_floating_point() and tensor.numel():
                    count, first = _fingerprint(tensor)
                    if op.name not in _COPIES or tensor.numel() != count:
                        self.used.add((count, first))
        return func(*args, **kwargs)


@dataclass
class Pairing:
    # For each of the solution's weights: the Model's, and the order in which it holds that one's axes.
    sources: dict[str, tuple[str, tuple[int, ...] | None]] = field(default_factory=dict)
    own: set[str] = field(default_factory=set)  # The Model's weights that must keep their values.

    def copy(self, theirs: Weights, solution: torch.nn.Module) -> None:
        for path, target in weights_of(solution).items():
            source, order = self.sources.get(path, ("", None))
            if source in theirs and theirs[source].numel() == target.numel():
                value = theirs[source] if order is None else theirs[source].permute(order)
                target.copy_(value.reshape(target.shape))


def _pair_by_value(theirs: Weights, ours: Weights, pairing: Pairing) -> None:
    by_sample = defaultdict(list)
    for source, weight in theirs.items():
        if constant_in(weight) is None:
            by_sample[weight.numel()].append(source)
    for path, target in ours.items():
        flat = target.flatten()
        for source in by_sample[target.numel()]:
            weight = theirs[source]
            if weight[(0,) * weight.dim()].to(target.dtype) != flat[0]:
                continue
            axes = range(weight.dim())
            for order in itertools.permutations(axes) if len(axes) <= _MOST_PERMUTED_AXES else [tuple(axes)]:
                if torch.equal(weight.permute(order).flatten().to(target.dtype), flat):
                    pairing.sources[path] = source, order
                    break


def _pair_the_rest(theirs: Weights, ours: Weights, pairing: Pairing) -> None:
    constants = {id(weight): constant_in(weight) for weight in (*theirs.values(), *ours.values())}

    def run(is_named: Callable[[str, str], bool], alike: bool, fit: Callable[[Tensor, Tensor], bool]) -> None:
        taken = pairing.own | {source for source, _ in pairing.sources.values()}
        for source, weight in theirs.items():
            for path, target in () if source in taken else ours.items():
                if path in pairing.sources or not is_named(source, path) or not fit(weight, target):
                    continue
                values = constants[id(weight)], constants[id(target)]
                if values[0] == values[1] or (None in values and not alike):
                    pairing.sources[path] = source, (1, 0) if fit is transposed else None
                    break

    def same(a: Tensor, b: Tensor) -> bool:
        return bool(a.shape == b.shape)

    def reshaped(a: Tensor, b: Tensor) -> bool:
        return bool(a.squeeze().shape == b.squeeze().shape or (a.numel() == b.numel() and a.dim() != b.dim()))

    def transposed(a: Tensor, b: Tensor) -> bool:
        return bool(a.dim() == 2 and a.shape == b.shape[::-1])

    def spelt_alike(a: str, b: str) -> bool:
        return a.replace(".", "_") == b.replace(".", "_")

    passes = ((spelt_alike, False), (lambda a, b: True, True), (lambda a, b: True, False))
    for (is_named, alike), fit in itertools.product(passes, (same, reshaped, transposed)):
        run(is_named, alike, fit)


def _keep_doubtful_constants(theirs: Weights, ours: Weights, pairing: Pairing) -> None:
    """Equal constants are told apart only by their names, and a solution may hold one as a plain number."""
    paths = {source: path for path, (source, _) in pairing.sources.items()}
    spare = {x.numel() for path, x in ours.items() if path not in pairing.sources and constant_in(x) is not None}
    groups = defaultdict(list)
    for source, weight in theirs.items():
        if (value := constant_in(weight)) is not None:
            groups[weight.numel(), value].append(source)
    for (count, value), sources in groups.items():
        is_guess = len(sources) > 1 and any(paths.get(source, source) != source for source in sources)
        for source in sources:
            is_folded = source not in paths and (count == 1 or value not in (0, 1))
            if is_guess or is_folded or count in spare:
                pairing.own.add(source)


def pair(model: torch.nn.Module, build_solution: Callable[[], torch.nn.Module]) -> Pairing:
    with _Uses() as uses:
        solution = build_solution()
    with torch._C.DisableTorchFunction():
        theirs, ours = ({path: x.cpu() for path, x in weights_of(module).items()} for module in (model, solution))
        pairing = Pairing(own={source for source, weight in theirs.items() if _fingerprint(weight) in uses.used})
        _pair_by_value(theirs, ours, pairing)
        _pair_the_rest(theirs, ours, pairing)
        _keep_doubtful_constants(theirs, ours, pairing)
    return pairing
