"""`init --op`: an elementwise operator, with its kernel, launcher, reference and contract in one file."""

import keyword
import re
import sys

from kwitness.init.expressions import TORCH_LIBRARIES, TRITON_LIBRARIES, Refusal, import_lines, read_expression

_MOST_INPUTS = 8
_MOST_NAME_LENGTH = 32
_MOST_INPUT_LENGTH = 16  # So that every line fits the formatter's width.

_TEMPLATE = '''\
"""An elementwise operator in Triton. `kwitness check` holds it to its reference."""

{imports}


@triton.autotune(
    configs=[
        triton.Config({{"BLOCK": 256}}, num_warps=2),
        triton.Config({{"BLOCK": 1024}}, num_warps=4),
        triton.Config({{"BLOCK": 2048}}, num_warps=4),
        triton.Config({{"BLOCK": 4096}}, num_warps=8),
    ],
    key=["n_cols"],
)
@triton.jit
def _{name}_kernel(
{parameters}
    result_ptr,
    n_cols,
    BLOCK: tl.constexpr,
):
    # Offsets are 64 bits wide, because a tensor can have more than 2^31 elements.
    program = tl.program_id(0).to(tl.int64)
    row_blocks = (n_cols - 1) // BLOCK + 1
    row = program // row_blocks
    cols = program % row_blocks * BLOCK + tl.arange(0, BLOCK)
    live = cols < n_cols
{loads}
{body}
    tl.store(result_ptr + row * n_cols + cols, result, mask=live)


{reference_header}
{reference}


# kwitness: {name}
{declarations}
#   T in f16 f32
#   N >= 0
#   ref reference
{header}
    """Takes tensors of one shape and dtype, with any strides."""
{tensors}
    like = tensors[0]
    if any(t.shape != like.shape for t in tensors):
        raise ValueError("the inputs differ in shape")
    result = like.new_empty(like.shape)
    if result.numel() == 0:
        return result
    # Dense tensors are one long row. Others keep their last axis, with its stride.
    dense = all(t.is_contiguous() for t in tensors)
    n_cols = result.numel() if dense else like.shape[-1]
    n_rows = result.numel() // n_cols
{reshapes}

    def grid(meta):
        return (n_rows * triton.cdiv(n_cols, meta["BLOCK"]),)

    _{name}_kernel[grid](
{arguments}
        result,
        n_cols,
    )
    return result
'''

# The template's lines that are repeated for each input, which is {0}.
_FOR_EACH_INPUT = {
    "parameters": "    {0}_ptr,\n    {0}_row_stride,\n    {0}_col_stride,",
    "loads": "    offsets = row * {0}_row_stride + cols * {0}_col_stride\n"
    "    {0} = tl.load({0}_ptr + offsets, mask=live).to(tl.float32)",
    "declarations": "#   in {0}: T[M, N]",
    "reshapes": "    {0} = {0}.reshape(n_rows, n_cols)",
    "arguments": "        {0},\n        {0}.stride(0),\n        {0}.stride(1),",
}

_GLOBALS = {*TORCH_LIBRARIES, *TRITON_LIBRARIES, "triton", "reference", "all", "any", "float", "ValueError"}
_LOCALS = {"program", "row", "row_blocks", "cols", "live", "offsets", "result", "n_cols", "n_rows", "BLOCK"}
_LOCALS |= {"tensors", "like", "dense", "grid", "abs", "min", "max"}
_UNFIT_FOR_CONTRACTS = {"M", "N", "T", "inf", "nan", "pi"}
_AMBIGUOUS = {"l", "I", "O"}  # To a linter.


def _check_name(name: str) -> None:
    if not re.fullmatch(rf"[a-z][a-z0-9_]{{0,{_MOST_NAME_LENGTH - 1}}}", name) or keyword.iskeyword(name):
        raise Refusal(f"--op should be a lower-case Python name of at most {_MOST_NAME_LENGTH} characters")
    if name in {*_GLOBALS, *_AMBIGUOUS, "kwitness", "numpy"} or name in sys.stdlib_module_names:
        raise Refusal(f"--op {name} would hide Python's or a library's '{name}'; try {name}_op")


def _check_inputs(inputs: tuple[str, ...]) -> None:
    if not 1 <= len(inputs) <= _MOST_INPUTS:
        raise Refusal(f"--reference should name 1 to {_MOST_INPUTS} inputs, as 'torch.abs(x)' names x")
    for name in inputs:
        if name in _GLOBALS | _LOCALS | _UNFIT_FOR_CONTRACTS | _AMBIGUOUS or name.endswith(("_ptr", "_stride")):
            raise Refusal(f"an input cannot be called '{name}'; choose another name")
        if len(name) > _MOST_INPUT_LENGTH:
            raise Refusal(f"the input '{name}' has more than {_MOST_INPUT_LENGTH} characters")


def _listing(start: str, names: tuple[str, ...], end: str) -> str:
    """On one line if the formatter's width allows."""
    line, indent = start + ", ".join(names) + end, start.removesuffix(start.lstrip())
    return line if len(line) <= 88 else "\n".join([start, *(f"{indent}    {name}," for name in names), indent + end])


def scaffold(name: str, reference_text: str, body_text: str) -> str:
    _check_name(name)
    reference = read_expression(reference_text, "--reference", TORCH_LIBRARIES, None)
    _check_inputs(reference.variables)
    body = read_expression(body_text, "--body", TRITON_LIBRARIES, reference.variables)
    if unused := [name for name in reference.variables if name not in body.variables]:
        raise Refusal(f"--reference has the input '{unused[0]}', and --body does not use it")
    if any(re.search(rf"(?<![\w.]){name}\(", expression.text) for expression in (reference, body)):
        raise Refusal(f"--op {name} would hide the {name}() that an expression calls; try {name}_op")
    return _TEMPLATE.format(
        name=name,
        imports=import_lines({"import triton", TRITON_LIBRARIES["tl"], *reference.imports, *body.imports}),
        header=_listing(f"def {name}(", reference.variables, "):"),
        reference_header=_listing("def reference(", reference.variables, "):"),
        tensors=_listing("    tensors = [", reference.variables, "]"),
        body=body.line("    result = "),
        reference=reference.line("    return "),
        **{key: "\n".join(map(lines.format, reference.variables)) for key, lines in _FOR_EACH_INPUT.items()},
    )
