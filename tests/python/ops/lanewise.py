"""Runs an expression of `a`, `b` and `c` on each lane of some tensors, through the real Triton front end."""

import functools
import linecache
import sys
import types

import torch
import triton

_SOURCE = """
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def kernel(out_ptr, a_ptr, b_ptr, c_ptr, n, BLOCK: tl.constexpr):
    i = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), n - 1)
    a, b, c = tl.load(a_ptr + i), tl.load(b_ptr + i), tl.load(c_ptr + i)
    tl.store(out_ptr + i, {expression})
"""


@functools.cache
def _kernel(expression):
    module = types.ModuleType(f"lanewise_{_kernel.cache_info().currsize}")
    module.__file__ = f"/{module.__name__}.py"
    source = _SOURCE.format(expression=expression)
    # Triton reads a kernel's source, and this is where `inspect` looks for it.
    linecache.cache[module.__file__] = (len(source), None, source.splitlines(keepends=True), module.__file__)
    sys.modules[module.__name__] = module
    exec(compile(source, module.__file__, "exec"), module.__dict__)
    return module.kernel


def launch(expression, *operands, out=None):
    """On whichever device the operands are. The result has the first one's dtype, unless `out` gives another."""
    a, b, c = (operands * 3)[:3]
    result = torch.empty(a.shape, dtype=out or a.dtype, device=a.device)
    _kernel(expression)[(triton.cdiv(a.numel(), 256),)](result, a, b, c, a.numel(), BLOCK=256)
    return result


def ptx(assembly, constraints, operands="a", dtype="tl.float32", pack=1):
    return f"tl.inline_asm_elementwise({assembly!r}, {constraints!r}, [{operands}], {dtype}, True, {pack})"
