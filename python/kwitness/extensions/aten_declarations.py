"""Declares ATen's ops for the light headers, with the signatures that torch's own headers give them.

Each body hands its arguments to the op in Python. Only the ops that a file names are declared, since all of them would
take nvcc half a minute.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from kwitness.extensions import toolchain

_DEFINITION = re.compile(r"^// aten::([\w.]+)\(.*\ninline (.+?) (?:Tensor::)?(\w+)\((.*)\)(?: const)? \{$", re.M)
_DECLARATION = re.compile(r"^  \S.*? (\w+)\((.*)\) const;$", re.M)
# The words in the types that the light headers can convert.
_KNOWN = set(
    "const std at c10 void bool int64_t double string_view optional array tuple vector Tensor Scalar ScalarType "
    "MemoryFormat Layout Device TensorOptions Generator ArrayRef IntArrayRef OptionalIntArrayRef TensorList "
    "ITensorListRef".split()
)
_WRITTEN_BY_HAND = {"item"}
# torch adds an overload for `int dim`, which would otherwise be taken for `bool unbiased`.
_BY_ONE_AXIS = {"std", "var", "std_mean", "var_mean"}


class _Parameter(NamedTuple):
    type: str
    name: str


def _parameters(text: str) -> tuple[_Parameter, ...]:
    items = re.findall(r'(?:[^,<{("]|<[^<>]*(?:<[^<>]*>[^<>]*)*>|\{[^}]*\}|\([^)]*\)|"[^"]*")+', text)
    return tuple(_Parameter(*item.partition("=")[0].strip().rsplit(" ", 1)) for item in items)


def _is_supported(result: str, parameters: tuple[_Parameter, ...]) -> bool:
    words = re.findall(r"[A-Za-z_]\w*", " ".join([result, *(parameter.type for parameter in parameters)]))
    # An overload with `pin_memory` only spells out another's TensorOptions.
    return _KNOWN.issuperset(words) and "pin_memory" not in (parameter.name for parameter in parameters)


def _body(op: str, result: str, parameters: tuple[_Parameter, ...], is_method: bool) -> str:
    names = ["self"] * is_method + [parameter.name for parameter in parameters]
    values = ["*this"] * is_method + [parameter.name for parameter in parameters]
    arguments = ", ".join(f"::kwitness::To({value})" for value in values)
    call = f'::kwitness::Aten("{op}", "{" ".join(names)}", {{{arguments}}})'
    if result == "void":
        return f"{{ {call}; }}"
    if "&" not in result:
        return f"{{ return ::kwitness::From<{result}>({call}); }}"
    # It gives back what it has changed.
    changed = [parameter.name for parameter in parameters if parameter.type == "at::Tensor &"] or values[:1]
    returned = "const_cast<Tensor&>(*this)" if is_method else ", ".join(changed)
    return f"{{ {call}; return {{{returned}}}; }}" if "tuple" in result else f"{{ {call}; return {returned}; }}"


def _definitions(header: str, names: Collection[str]) -> Iterator[tuple[str, str, str, str]]:
    for op, result, name, parameters in _DEFINITION.findall(header):
        if name in names and name not in _WRITTEN_BY_HAND and _is_supported(result, _parameters(parameters)):
            yield op, result, name, parameters


def methods(names: Collection[str]) -> tuple[str, str]:
    """Their declarations in Tensor, and their definitions."""
    header = (toolchain.torch_includes()[0] / "ATen/core/TensorBody.h").read_text()
    defaults = {(name, _parameters(text)): text for name, text in _DECLARATION.findall(header) if name in names}
    declared, defined = "", ""
    for op, result, name, text in _definitions(header, names):
        parameters = _parameters(text)
        declared += f"{result} {name}({defaults[name, parameters]}) const;\n"
        defined += f"inline {result} Tensor::{name}({text}) const {_body(op, result, parameters, True)}\n"
    for name in sorted({"std", "var"}.intersection(names)):
        declared += f"Tensor {name}(int dim) const {{ return {name}(IntArrayRef{{dim}}); }}\n"
    return declared, defined


def functions(names: Collection[str]) -> str:
    folder = toolchain.torch_includes()[0] / "ATen/ops"
    defined = ""
    for stem in sorted({re.sub(r"(_outf?|_)$", "", name) for name in names}):
        if len(stem) < 100 and (file := folder / f"{stem}.h").is_file():
            for op, result, name, text in _definitions(file.read_text(), names):
                defined += f"inline {result} {name}({text}) {_body(op, result, _parameters(text), False)}\n"
    for name in sorted(_BY_ONE_AXIS.intersection(names)):
        defined += (
            f"inline auto {name}(const Tensor& self, int dim) {{ return at::{name}(self, IntArrayRef{{dim}}); }}\n"
        )
    return defined


def scalar_types() -> list[str]:
    """The names of ScalarType, in order."""
    header = (toolchain.torch_includes()[0] / "torch/headeronly/core/ScalarType.h").read_text()
    table = header.partition("#define AT_FORALL_SCALAR_TYPES_WITH_COMPLEX_AND_QINTS(_)")[2].partition("\n\n")[0]
    return re.findall(r"_\([^,]+, (\w+)\)", table)
