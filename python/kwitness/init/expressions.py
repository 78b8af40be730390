"""Users' expressions. Each is parsed, held to arithmetic and library calls, and written out again from its tree."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass

_MOST_CHARACTERS = 1000
_NODES = (
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.keyword, ast.Attribute, ast.Name, ast.Constant),
    *(ast.IfExp, ast.Subscript, ast.Slice, ast.Tuple, ast.List, ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)
_BUILTINS = {"abs", "float", "max", "min"}

# The libraries that an expression can name, with the line that imports each.
TORCH_LIBRARIES = {"math": "import math", "torch": "import torch", "F": "import torch.nn.functional as F"}
TRITON_LIBRARIES = {
    "math": "import math",
    "tl": "import triton.language as tl",
    "libdevice": "from triton.language.extra import libdevice",
}


class Refusal(Exception):
    """Bad usage, in words for the user."""


@dataclass(frozen=True)
class Expression:
    text: str
    variables: tuple[str, ...]  # In order of first appearance.
    imports: frozenset[str]

    def line(self, start: str) -> str:
        """As a line that ruff's formatter leaves alone. It has its own ways with long lines, powers and slices."""
        line = start + self.text
        return line + "  # fmt: skip" if len(line) > 88 or re.search(r"\*\*|\de\+|:", self.text) else line


def _parse(text: str, option: str) -> ast.expr:
    if len(text) > _MOST_CHARACTERS:
        raise Refusal(f"{option} has more than {_MOST_CHARACTERS} characters")
    try:
        tree = ast.parse(text.strip(), mode="eval")
        compile(tree, option, "eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Refusal(f"{option} is not a Python expression: {getattr(error, 'msg', error)}") from None
    return tree.body


def _is_plain(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        return isinstance(node.value, str) and re.fullmatch(r"[\w.,>+ -]*", node.value, re.ASCII) is not None
    name = getattr(node, "attr", None) or getattr(node, "id", "")
    return isinstance(node, _NODES) and not name.startswith("_") and name.isascii()


def read_expression(text: str, option: str, libraries: dict[str, str], inputs: Collection[str] | None) -> Expression:
    """With `inputs` None, any name that is not called may be a variable."""
    tree = _parse(text, option)
    for node in ast.walk(tree):
        if not _is_plain(node):
            raise Refusal(f"{option} may hold only arithmetic and calls, not `{ast.unparse(node)}`")
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = sorted((node for node in ast.walk(tree) if isinstance(node, ast.Name)), key=lambda node: node.col_offset)
    variables, imports = {}, set()
    for name in names:
        if name.id in libraries and name.id not in (inputs or ()):
            imports.add(libraries[name.id])
        elif name in called and name.id not in _BUILTINS:
            raise Refusal(f"{option} calls '{name.id}', which is not defined; it can use {', '.join(libraries)}")
        elif name not in called:
            if name.id not in inputs if inputs is not None else name.id in {*TRITON_LIBRARIES, "np", "numpy"}:
                known = ", ".join([*(inputs or ["its inputs"]), *libraries])
                raise Refusal(f"{option} cannot use '{name.id}'; it can use {known}")
            variables[name.id] = name
    try:
        return Expression(ast.unparse(tree).replace("'", '"'), tuple(variables), frozenset(imports))
    except RecursionError:
        raise Refusal(f"{option} is nested too deeply") from None


def import_lines(imports: Collection[str]) -> str:
    """In the order that import sorters want."""
    others = sorted(set(imports) - {"import math"}, key=lambda line: (line.startswith("from"), line))
    groups = ["import math" if "import math" in imports else "", "\n".join(others)]
    return "\n\n".join(filter(None, groups))
