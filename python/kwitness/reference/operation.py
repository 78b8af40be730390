"""What the recorder needs to know about an ATen op: what its schema and tags say, and how large its result is."""

from collections.abc import Callable, Sequence
from functools import cache
from math import prod
from typing import Any

import torch
from torch import Tag, Tensor
from torch._decomp import decomposition_table

from .tape import Unsupported
from .term import broadcast

_DECOMPOSITIONS = "torch._decomp.decompositions"

# Ops whose results share their operand's storage, though their schemas do not say so.
_UNDECLARED_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "lift_fresh"}

# Ops whose results do not depend on their operands' values.
_FACTORIES = {
    *"arange linspace logspace eye scalar_tensor tril_indices triu_indices empty_strided new_empty_strided".split(),
    *[form.format(fill) for fill in ("empty", "zeros", "ones", "full") for form in ("{}", "new_{}", "{}_like")],
}

# Ops that also return their rows' statistics, which a GPU keeps in f32 and uses unrounded.
_NORMS = {"native_layer_norm", "native_group_norm", "native_batch_norm"}

# Ops that turn values into Python objects or into shapes.
_ESCAPES = {"_local_scalar_dense", "equal", "allclose", "nonzero", "_unique2", "unique_dim", "unique_consecutive"}

_CLOSED_OVER_INTEGERS = set(
    "add sub rsub mul neg abs pow floor_divide remainder fmod sign sgn maximum minimum clamp clamp_min clamp_max "
    "floor ceil round trunc relu gcd lcm where masked_fill clone eq ne lt le gt ge isnan isinf signbit "
    "nan_to_num hardtanh threshold".split()
)


def tensors_in(args: Sequence[Any], kwargs: dict[str, Any]) -> list[Tensor]:
    tensors = []
    for value in (*args, *kwargs.values()) if kwargs else args:
        if isinstance(value, Tensor):
            tensors.append(value)
        elif isinstance(value, (tuple, list)):
            tensors += [item for item in value if isinstance(item, Tensor)]
    return tensors


def _has_kernel(func: Any, key: str) -> bool:
    # The op's own method also counts Python kernels, which the dispatcher cannot call.
    return torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), key)


class Operation:
    def __init__(self, func: Any) -> None:
        if not hasattr(func, "_schema"):
            raise Unsupported(f"the reference calls {func}")
        schema = func._schema
        written = [argument for argument in schema.arguments if argument.alias_info and argument.alias_info.is_write]
        self.func = func
        self.out_names = [argument.name for argument in written if argument.kwarg_only]
        self.in_place = bool(written) and written[0].name == schema.arguments[0].name
        name: str = func.overloadpacket.__name__
        self.name = name.removesuffix("_") if self.in_place and not name.endswith("__") else name
        if func.namespace != "aten":
            self.name = f"{func.namespace}::{self.name}"
        if func is torch.ops.aten.view.dtype:
            self.name = "view_dtype"
        self.is_composite = _has_kernel(func, "CompositeImplicitAutograd") and not _has_kernel(func, "CPU")
        reshapes = func.is_view or Tag.inplace_view in func.tags or name in _UNDECLARED_VIEWS
        self.is_view = reshapes and not self.is_composite and self.name != "view_dtype"
        self.only_checks = not schema.returns and not written
        self.is_pointwise = Tag.pointwise in func.tags
        # Attention is tagged for its dropout, which its decomposition draws only if asked to.
        self.is_random = Tag.nondeterministic_seeded in func.tags and "attention" not in name
        self.is_factory = self.name in _FACTORIES
        self.saves_statistics = self.name in _NORMS
        self.escapes = self.name in _ESCAPES
        # The table's other entries, from torch._refs, import torch._dynamo when they run.
        decomposition = decomposition_table.get(func)
        self.decomposition = decomposition if getattr(decomposition, "__module__", "") == _DECOMPOSITIONS else None

    @property
    def plain(self) -> Any:
        """The same op, with a fresh result."""
        return getattr(getattr(torch.ops, self.func.namespace), self.name.rpartition(":")[2])

    def gives_floats(self, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
        """For operands with no float tensor among them: whether the op still computes in floats."""
        if not self.is_pointwise or "bitwise" in self.name or "logical" in self.name or "shift" in self.name:
            return False
        if any(isinstance(value, float) for value in args):
            return True
        return self.name not in _CLOSED_OVER_INTEGERS and not kwargs.get("rounding_mode")


operation_of = cache(Operation)


def _broadcast_size(values: Sequence[Any]) -> int:
    shape: tuple[int, ...] = ()
    for value in values:
        if isinstance(value, Tensor):
            shape = broadcast(shape, tuple(value.shape))
    return prod(shape)


def _indexed(source: Tensor, indices: Sequence[Tensor | None]) -> int:
    if any(index is not None and index.element_size() == 1 for index in indices):
        return 0  # A mask only selects.
    kept = [extent for axis, extent in enumerate(source.shape) if axis >= len(indices) or indices[axis] is None]
    return prod(kept) * _broadcast_size(indices)


def _arange(*bounds: float) -> int:
    start, end, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    return int((end - start) / step)


# The ops whose results can dwarf their operands.
_SIZES: dict[str, Callable[..., int]] = {
    **dict.fromkeys(["empty", "zeros", "ones", "full"], lambda shape, *_: prod(shape)),
    **dict.fromkeys(["new_empty", "new_zeros", "new_ones", "new_full"], lambda _, shape, *__: prod(shape)),
    **dict.fromkeys(["mm", "bmm", "_int_mm"], lambda a, b: prod(a.shape[:-1]) * b.shape[-1]),
    "arange": _arange,
    "eye": lambda rows, columns=None: rows * (columns or rows),
    "repeat": lambda x, times: x.numel() * prod(times),
    "index": _indexed,
    "index_select": lambda x, axis, index: x.numel() // x.shape[axis] * index.numel(),
    "embedding": lambda table, index, *_: table.shape[1] * index.numel(),
    "diag_embed": lambda x, *_: x.numel() * x.shape[-1],
    "cat": lambda parts, *_: sum(part.numel() for part in parts),
}


def untracked_size(op: Operation, args: Sequence[Any]) -> int:
    """The result's size, estimated before the op runs. 0 for arguments that PyTorch is about to refuse."""
    try:
        if op.name in _SIZES:
            return max(0, _SIZES[op.name](*args))
        if op.is_pointwise:
            return _broadcast_size(args)
    except (ValueError, IndexError, ArithmeticError):
        return 0
    return args[0].numel() if args and isinstance(args[0], Tensor) and not op.in_place else 0
