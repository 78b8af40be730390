"""Reads a compiler's first error, and tells whether the light headers could be its cause."""

import itertools
import re
from typing import NamedTuple

from kwitness.extensions import light_headers

_MOST_LINES = 6
# nvcc's front end writes "file(line)", and the host compiler "file:line:column".
_ERROR = re.compile(r"(.+?)(?:\((\d+)\)|:(\d+)(?::\d+)?): (?:fatal |catastrophic )?error[^:]*: (.*)")
_TORCHS_NAME = re.compile(r"\b(at|c10|caffe2|torch|py|pybind11|kwitness)(::|['\"])|\b(ATen|c10|torch|pybind11)/")
_TORCHS_GLOBAL = re.compile(
    r"\b(_?Py[A-Z_]|TH[CP]?[A-Z_][a-zA-Z]|AT_|C10_|TORCH_(?!CHECK\b|EXTENSION_NAME)|PYBIND11_(?!MODULE)|CUDA_KERNEL"
    r"|gpuAtomic|cusparse|cusolver|cublasLt|fmt\b|LOG\b|CHECK_(EQ|NE|LE|LT|GE|GT)\b)"
)
_MISSING_NAME = re.compile(
    r"""(?:has no member|identifier) "(\w+)"|'(\w+)' (?:is not a member|was not declared|in namespace)"""
)


class CompilerError(NamedTuple):
    file: str  # Empty if the tool named no line, as ptxas and the linker do.
    line: int
    message: str
    details: list[str]  # The lines after it, with the copy of the source.

    def __str__(self) -> str:
        types = [line.strip() for line in self.details if re.match(r"\s*(argument|operand) types are", line)]
        return "; ".join([self.message, *types])


def first_error(output: str) -> CompilerError:
    lines = output.splitlines()
    for number, line in enumerate(lines):
        if (found := _ERROR.fullmatch(line)) and not line.startswith("ptxas"):
            details = itertools.takewhile(lambda detail: detail.startswith(" "), lines[number + 1 :])
            return CompilerError(found[1], int(found[2] or found[3]), found[4], list(details))
    said = [line for line in lines if re.search(r"error|fatal|undefined|multiple", line)] or lines[-_MOST_LINES:]
    return CompilerError("", 0, " ".join(said[:_MOST_LINES]), [])


def _is_in_cuda_header(name: str) -> bool:
    """Whether it comes with one of torch's CUDA headers, none of which torch/extension.h includes."""
    declaration = re.compile(rf"^(#define|class|struct|inline [\w*]+) {name}\b", re.M)
    parts = ("streams", "guards", "context", "events")
    return any(declaration.search((light_headers.OWN_FOLDER / f"kwitness/{part}.h").read_text()) for part in parts)


def may_need_real_headers(error: CompilerError, usage: light_headers.Usage, installed: tuple[str, ...]) -> bool:
    """Asking them takes a minute, so an error that has nothing to do with torch is taken as it is."""
    if not error.file or not usage.headers:
        return False
    if error.file.startswith(installed) or not error.file.startswith("/"):
        return True
    missing = _MISSING_NAME.search(error.message)
    if missing and not usage.unreplaced and _is_in_cuda_header(missing[1] or missing[2]):
        return False
    if missing and usage.has(r"using\s+namespace\s+(at|c10|torch|py|pybind11)\b|namespace\s+(at|c10|torch)\b"):
        return True
    return bool(_TORCHS_NAME.search(str(error)) or _TORCHS_GLOBAL.search(" ".join([error.message, *error.details])))
