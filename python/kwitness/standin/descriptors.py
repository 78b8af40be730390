"""The rules of tensor descriptors. The interpreter sees them as plain masked accesses, which have none.

From sm_90 on a copy engine serves them, and it needs the base, the strides and the last offset to be multiples of 16
bytes. Triton checks the first two only for a descriptor made on the host, so the rest become assertions in the kernel.
The engine also writes whole units of 16 bytes, and refuses to write at a negative offset.
"""

from collections.abc import Iterator
from typing import Any

import triton.language as tl
from triton._C.libtriton import ir, passes
from triton.language.semantic import TritonSemantic
from triton.tools.tensor_descriptor import TensorDescriptor

from kwitness.standin.device import device
from kwitness.standin.patching import wrap

_ALIGNMENT = 16
# The hardware's description of one descriptor, which a kernel builds in memory from `triton.set_allocator`.
_SCRATCH_BYTES = 128
_ATOMICS = ("add", "min", "max", "and", "or", "xor")
# How many flags TTIR takes with a descriptor from the host: its padding, and in later releases its rounding.
FLAGS = 1 + hasattr(TensorDescriptor, "round_f32_to_tf32")


def parameters_of(source: Any) -> Iterator[tuple[str, str]]:
    """The name and the type of each parameter that is no constant, and of each such item of a tuple."""

    def leaves(kind: Any) -> list[str]:
        return [leaf for inner in kind for leaf in leaves(inner)] if isinstance(kind, tuple) else [kind]

    return ((name, leaf) for name, kind in source.signature.items() for leaf in leaves(kind) if leaf != "constexpr")


def rank_of(kind: str) -> int:
    """For a type such as "tensordesc<fp16[64, 32]>"."""
    return kind[kind.index("[") : kind.index("]")].count(",") + 1


def notes_for_ptx(source: Any, tensor_maps: list[dict[str, Any]]) -> Iterator[str]:
    """Tells engine/machine/ptx/triton_interface.h of the tensor maps that the compiler has asked for."""
    remaining, argument = list(tensor_maps), 0
    for _, kind in parameters_of(source):
        if not kind.startswith("tensordesc"):
            argument += 1
            continue
        if remaining:
            wanted = remaining.pop(0)
            numbers = argument, FLAGS, wanted["elem_type"], wanted["swizzle"], *wanted["block_size"]
            yield "descriptor " + " ".join(map(str, numbers))
        argument += 1 + 4 * rank_of(kind) + FLAGS


def _has_copy_engine() -> bool:
    return device.capability >= 90 and not device.compiling_for_real


def _require_aligned(semantic: Any, value: Any, unit: int, what: str, unless: Any = None) -> None:
    """`value` counts in units of `unit` bytes."""
    if not _has_copy_engine():
        return
    low_bits = semantic.to_tensor(_ALIGNMENT // unit - 1)
    holds = semantic.equal(
        semantic.and_(semantic.cast(semantic.to_tensor(value), tl.int64), low_bits), semantic.to_tensor(0)
    )
    if unless is not None:
        holds = semantic.or_(holds, unless)
    # The prefix is kAlignmentRule in engine/machine/ttir/control_ops.cc.
    semantic.builder.create_assert(holds.handle, f"kwitness.misaligned: {what} is not a multiple of {_ALIGNMENT} bytes")


def _element_bytes(descriptor: Any) -> int:
    return descriptor.dtype.primitive_bitwidth // 8


def _check_offsets(method: str, position: int) -> None:
    @wrap(TritonSemantic, method)
    def _(original: Any, semantic: Any, descriptor: Any, *args: Any) -> Any:
        result = original(semantic, descriptor, *args)
        offsets = args[position]
        last = offsets[-1] if isinstance(offsets, list | tuple | tl.tuple) else offsets
        _require_aligned(semantic, last, _element_bytes(descriptor), "the last offset into a tensor descriptor")
        return result


def _mark_write(method: str) -> None:
    @wrap(TritonSemantic, method)
    def _(original: Any, semantic: Any, descriptor: Any, value: Any, offsets: Any) -> Any:
        if not _has_copy_engine():
            return original(semantic, descriptor, value, offsets)
        builder, where = semantic.builder, semantic.builder.get_loc()
        for offset in offsets:
            holds = semantic.greater_equal(semantic.to_tensor(offset), semantic.to_tensor(0))
            # The message is kNegativeOffsetRule in engine/machine/ttir/control_ops.cc.
            builder.create_assert(holds.handle, "kwitness.negative_offset")
        # The masked access inherits the location, whose name is kMarker in engine/machine/ttir/tma_writes.cc.
        builder.set_loc(builder.create_name_loc("TMA write", where))
        result = original(semantic, descriptor, value, offsets)
        builder.set_loc(where)
        return result


def scratch_bytes(module: Any) -> int:
    """The scratch memory of each program. Unused descriptors take none, so dead code is removed first."""
    manager = ir.pass_manager(module.context)
    passes.common.add_inliner(manager)
    passes.common.add_canonicalizer(manager)
    manager.run(module, "count_descriptors")
    return _SCRATCH_BYTES * module.str_nodebug().count("tt.make_tensor_descriptor")


def install() -> None:
    @wrap(TritonSemantic, "make_tensor_descriptor")
    def _(original: Any, semantic: Any, base: Any, *args: Any) -> Any:
        descriptor = original(semantic, base, *args)
        _require_aligned(semantic, base, 1, "the address of a tensor descriptor's base")
        for size, stride in list(zip(descriptor.shape, descriptor.strides, strict=True))[:-1]:
            unused = semantic.less_equal(size, semantic.to_tensor(1))
            _require_aligned(semantic, stride, _element_bytes(descriptor), "a tensor descriptor's stride", unused)
        return descriptor

    _check_offsets("descriptor_load", 0)
    for method in ("store", *(f"atomic_{name}" for name in _ATOMICS)):
        _mark_write(f"descriptor_{method}")
        _check_offsets(f"descriptor_{method}", 1)
    _check_offsets("descriptor_gather", 1)
    _check_offsets("descriptor_scatter", 2)
