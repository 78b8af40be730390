"""CuTe DSL compiles a function's host code too. That holds a cubin, and loads it through a runtime of the DSL's own.

This puts the PTX in the cubin's place, and the stand-in in the runtime's.
"""

import ctypes
import functools
import re
import struct
import tempfile
from pathlib import Path
from typing import Any

from kwitness import native
from kwitness.standin.patching import wrap

_FORMAT = "cubin-format=bin"
_JUMP = struct.Struct("<Bi")  # x86's, with its distance.
_JUMP_OPCODE = 0xE9


def _past_jump(function: int) -> int:
    """Most exports only jump to the runtime's own function, which the library also calls directly."""
    opcode, distance = _JUMP.unpack(ctypes.string_at(function, _JUMP.size))
    return function + _JUMP.size + distance if opcode == _JUMP_OPCODE else function


@functools.cache
def _replace_runtime(file: str) -> None:
    """It is stripped, but exports CUDA's functions with an underscore before their names."""
    library = ctypes.CDLL(file)
    names = {name.decode() for name in re.findall(rb"\0_(cu(?:da)?[A-Z]\w+)", Path(file).read_bytes())}
    # The first takes other parameters than CUDA's. Where two lead to one function, the shorter name is its own.
    for name in sorted(names - {"cudaLaunchKernel"}, reverse=True):
        if function := getattr(library, "_" + name, None):
            own = "cudaLaunchKernelExC" if name == "cudaLaunchKernelEx" else name
            native.redirect(_past_jump(ctypes.cast(function, ctypes.c_void_p).value or 0), own.encode())


def _embed(ir: Any, module: Any, ptx: bytes) -> None:
    """Where this finds no one cubin, the PTX that lies in each runs, but without the user's lines."""
    variables = (op for op in module.body.operations if op.operation.name == "llvm.mlir.global")
    cubins = [op for op in variables if op.attributes["sym_name"].value.endswith("_binary")]
    if len(cubins) == 1:
        cubins[0].attributes["value"] = ir.StringAttr.get(ptx + b"\0")
        cubins[0].attributes["global_type"] = ir.TypeAttr.get(ir.Type.parse(f"!llvm.array<{len(ptx) + 1} x i8>"))


def set_up(compiler: Any) -> None:
    """`compiler` is the module cutlass.base_dsl.compiler."""

    @wrap(compiler.Compiler, "compile")
    def _(original: Any, self: Any, module: Any, pipeline: str, *args: Any, **options: Any) -> Any:
        with tempfile.TemporaryDirectory(prefix="kwitness-") as folder:
            asked = re.search(r"dump-ptx-path='(.*?)'", pipeline)
            stem = Path(asked[1]) if asked else Path(folder, "kernels")
            if not asked:
                pipeline = pipeline.replace(_FORMAT, f"{_FORMAT} dump-ptx-path='{stem}'", 1)
            compiled = original(self, module, pipeline, *args, **options)
            chip = re.search(r"cubin-chip=(\w+)", pipeline)
            if chip and (dump := Path(f"{stem}.{chip[1]}.ptx")).exists():
                _embed(compiler.ir, module, dump.read_bytes())
        return compiled

    @wrap(compiler.Compiler, "jit")
    def _(original: Any, self: Any, module: Any, opt_level: int = 2, shared_libs: Any = ()) -> Any:
        for file in shared_libs:
            if "cute_dsl_runtime" in file:
                _replace_runtime(file)
        return original(self, module, opt_level, shared_libs)
