"""Notices, while Triton compiles a kernel, whether it would compute something else if a scalar were a constant.

The proof reads one kernel for all values of an argument, but Triton makes a constant of each constexpr and of each
argument that is 1. A constant follows Python's rules, and takes the type of the tensor that it meets. TTIR no longer
shows where that matters, so the front end is watched: see `code_generator.py` and `computation_type_impl` in Triton.
"""

import ast
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.compiler.code_generator import CodeGenerator
from triton.language.semantic import TritonSemantic
from triton.runtime.jit import JITFunction

from kwitness.standin.patching import wrap

_VERSION = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()

# Of the compile in progress.
_values: dict[ast.AST, Any] = {}
_conditions: set[ast.AST] = set()
_matters = False


def matter_in(compiled: Any) -> bool:
    return bool(compiled.metadata.constants_matter)


def _may_be_constant(value: Any) -> bool:
    if isinstance(value, tl.tuple):
        return any(map(_may_be_constant, value.values))
    return isinstance(value, tl.tensor) and not value.type.is_block() and not value.dtype.is_ptr()


def _is_truth(value: Any) -> bool:
    if isinstance(value, tl.tensor):
        return bool(value.dtype.is_int1())
    return value is None or (isinstance(value, int) and value in (0, 1))


def _is_narrow(value: Any) -> bool:
    return isinstance(value, tl.tensor) and value.dtype.is_int() and value.dtype.int_bitwidth in (8, 16)


def _values_of(nodes: Iterable[ast.AST]) -> list[Any]:
    values = (_values.get(node.value if isinstance(node, ast.Starred | ast.keyword) else node) for node in nodes)
    return [value.value if isinstance(value, tl.constexpr) else value for value in values]


def _runs_as_python(function: Any) -> bool:
    function = getattr(function, "__func__", function)
    is_tritons = str(getattr(function, "__module__", "")).startswith("triton.")
    return not is_tritons and not isinstance(function, JITFunction | type)


def _tells_constants(node: ast.AST) -> bool:
    if isinstance(node, ast.BoolOp):
        # `n or 1` is n for a constant, and else 1. Only its truth is the same.
        operands = _values_of(node.values)
        differs = node not in _conditions and not all(map(_is_truth, operands))
    elif isinstance(node, ast.Compare) and any(isinstance(sign, ast.Is | ast.IsNot) for sign in node.ops):
        operands = _values_of([node.left, *node.comparators])
        differs = sum(operand is not None for operand in operands) > 1
    elif isinstance(node, ast.BinOp) and not isinstance(node.op, ast.BitAnd | ast.BitOr | ast.BitXor):
        # Python computes on truth values as on ints, and Triton in one bit.
        operands = _values_of([node.left, node.right])
        differs = all(type(x) is bool or (isinstance(x, tl.tensor) and _is_truth(x)) for x in operands)
    elif isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not):
        operands = _values_of([node.operand])
        differs = isinstance(operands[0], tl.tensor) and _is_truth(operands[0])
    elif isinstance(node, ast.Call):
        function, *operands = _values_of([node.func, *node.args, *node.keywords])
        differs = _runs_as_python(function)  # Such as `isinstance`, or a constexpr function.
    else:
        return False
    return differs and any(map(_may_be_constant, operands))


def _visit(original: Any, generator: Any, node: Any) -> Any:
    global _matters
    if isinstance(node, ast.If | ast.IfExp | ast.While):
        _conditions.add(node.test)
    value = _values[node] = original(generator, node)
    _matters = _matters or _tells_constants(node)
    return value


def _promote(original: Any, semantic: Any, *args: Any, **kwargs: Any) -> Any:
    """A scalar widens a narrow operand. A constant does not, so the result may wrap."""
    global _matters
    if any(map(_is_narrow, args)):
        _matters = _matters or any(_may_be_constant(x) and not _is_narrow(x) for x in args)
    return original(semantic, *args, **kwargs)


def _add_stages(original: Any, backend: Any, stages: dict[str, Any], *args: Any) -> None:
    """Triton calls this before its front end. The answer goes into the metadata, to be cached with the kernel."""
    global _matters
    _matters = False
    original(backend, stages, *args)
    last = stages["cubin"]

    def finish(module: Any, metadata: dict[str, Any]) -> Any:
        metadata["constants_matter"] = _matters
        _values.clear()
        _conditions.clear()
        return last(module, metadata)

    stages["cubin"] = finish


def install() -> None:
    backend = triton.backends.backends["nvidia"].compiler
    wrap(backend, "hash")(lambda original, self: f"{original(self)}-{_VERSION}")
    wrap(backend, "add_stages")(_add_stages)
    wrap(CodeGenerator, "visit")(_visit)
    for name in ("binary_op_type_checking_impl", "ternary_op_type_checking_impl"):
        if hasattr(TritonSemantic, name):
            wrap(TritonSemantic, name)(_promote)
