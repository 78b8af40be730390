"""Gluon kernels that use shared memory, asynchronous copies or warp specialisation. They always run as their PTX.

Such a kernel's TTIR is only a signature, so that it is launched as any other is.
"""

import contextlib
import functools
import operator
import re
from typing import Any

from triton._C.libtriton import ir, passes
from triton.backends.compiler import Language

from kwitness.standin import descriptors

# The TTIR interpreter has these, as they only say which thread holds each lane.
_BEYOND_TTIR = re.compile(r'"(?:ttng|ttg)\.(?!convert_layout|barrier|local_barrier)\w+"\(|tensordesc')
_FLOATS = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "fp64": "f64"}


def needs_ptx(source: Any, text: bytes) -> bool:
    """`text` is the kernel's IR."""
    return bool(source.language == Language.GLUON and _BEYOND_TTIR.search(text.decode()))


def place_partitions(module: Any) -> None:
    """Gives each partition its warps, as Triton's next stage would."""
    if "ttg.warp_specialize" not in module.str_nodebug():
        return
    manager = ir.pass_manager(module.context)
    try:
        passes.ttgpuir.add_allocate_warp_groups(manager)
    except TypeError:  # Later releases ask whether a sanitizer is on.
        passes.ttgpuir.add_allocate_warp_groups(manager, False)
    with contextlib.suppress(RuntimeError):  # The real compile says why.
        manager.run(module, "place_partitions")


def partition_starts(text: bytes) -> int:
    """A bit for each warp that starts a partition in every `warp_specialize` of the kernel."""
    lists = re.findall(rb"warpGroupStartIds = array<i32: ([\d, ]+)>", text)
    masks = [sum(1 << int(warp) for warp in starts.split(b",")) for starts in lists]
    return 1 | (functools.reduce(operator.and_, masks) if masks else 0)


def _types_of(kind: str) -> list[str]:
    if kind.startswith("tensordesc"):
        rank = descriptors.rank_of(kind)
        return ["!tt.ptr<i8>", *["i64"] * 2 * rank, *["i1"] * descriptors.FLAGS, *["i32"] * rank, *["i64"] * rank]
    if kind[0] == "*":
        return ["!tt.ptr<i8>"]
    return [_FLOATS.get(kind, "i" + kind[1:])]


def signature_ttir(source: Any, name: str) -> bytes:
    types = [(parameter, one) for parameter, kind in descriptors.parameters_of(source) for one in _types_of(kind)]
    arguments = ", ".join(f'%arg{i}: {one} loc("{parameter}"(unknown))' for i, (parameter, one) in enumerate(types))
    return f""""builtin.module"() ({{
  "tt.func"() <{{sym_name = "{name}"}}> ({{
  ^bb0({arguments}):
    "tt.return"() : () -> () loc(unknown)
  }}) : () -> () loc(unknown)
}}) : () -> () loc(unknown)
""".encode()
