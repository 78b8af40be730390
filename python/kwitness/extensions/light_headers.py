"""Writes the folder that puts the light headers, which are in include/, in the place of torch's for one file."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kwitness.extensions import aten_declarations, cache, toolchain

OWN_FOLDER = Path(__file__).parent / "include"
# As KWITNESS_LEVEL in include/kwitness/errors.h.
FULLEST = 2

# Which of ours stand for which of torch's. Any other is used as it is, and finds ours beneath it.
_REPLACED = {
    header: parts.split()
    for parts, headers in {
        "errors": "c10/util/Exception.h c10/util/Optional.h c10/util/StringUtil.h c10/util/string_view.h",
        "values": "c10/core/ScalarType.h c10/core/Device.h c10/core/DeviceType.h c10/core/Scalar.h c10/core/Layout.h "
        "c10/core/MemoryFormat.h c10/core/TensorOptions.h c10/util/ArrayRef.h c10/util/accumulate.h ATen/ScalarType.h",
        "accessors": "ATen/core/TensorAccessor.h",
        "tensor": "ATen/ATen.h ATen/Tensor.h ATen/core/Tensor.h ATen/core/TensorBase.h ATen/core/TensorBody.h "
        "ATen/Functions.h ATen/Operators.h ATen/NativeFunctions.h ATen/TensorUtils.h ATen/TensorIndexing.h "
        "ATen/Context.h ATen/DeviceGuard.h c10/core/DeviceGuard.h",
        "tensor library": "torch/types.h torch/library.h ATen/core/dispatch/Dispatcher.h",
        "tensor library autograd": "torch/all.h torch/script.h torch/autograd.h torch/csrc/autograd/custom_function.h",
        "tensor library autograd pybind": "torch/extension.h torch/torch.h",
        "tensor pybind": "torch/python.h torch/csrc/utils/pybind.h pybind11/pybind11.h pybind11/stl.h",
        "streams": "c10/cuda/CUDAStream.h c10/cuda/CUDAException.h c10/cuda/CUDAFunctions.h",
        "guards": "c10/cuda/CUDAGuard.h",
        "context": "ATen/cuda/CUDAContext.h ATen/cuda/CUDAContextLight.h ATen/cuda/Exceptions.h",
        "events": "ATen/cuda/CUDAEvent.h c10/cuda/CUDAEvent.h",
    }.items()
    for header in headers.split()
}
# These of torch's own need no more than level 1.
_PLAIN = re.compile(
    r"c10/(macros/\w+|util/(Half|BFloat16|Float8_\w+|irange)|cuda/CUDAMathCompat)\.h|torch/version\.h"
    r"|ATen/(Dispatch|Dispatch_v2|AccumulateType|OpMathType|ceil_div|cuda/detail/KernelUtils)\.h"
)
_STABLE_ABI = ("torch/csrc/stable/", "torch/csrc/inductor/")

# These only save time: a file that does not compile without a part is compiled again with all of them.
_PART_IS_USED = {"library": r"TORCH_LIBRARY|Dispatcher", "autograd": r"autograd", "pybind": r"PYBIND11|pybind11|\bpy\b"}
_NEEDS_LEVEL = {
    2: r"complex|__nv_fp8|using\s+namespace\s+(at|c10|torch)\b|std::(\w*map|\w*set|mutex|\w+_ptr|atomic|chrono)\b",
    1: r"\b(Half|BFloat16|Float8_\w+|half2?|__h\w+|AT_DISPATCH\w+|irange|cout|cerr|\w*stringstream|ostream)\b"
    r"|bfloat16|2half|std::(accumulate|function|sort|clamp|reverse|iota|find\w*)\b",
}
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"\n]+)', re.M)


@dataclass
class Usage:
    """What a file and its own headers take from torch."""

    code: str = ""  # All their text, without comments.
    headers: set[str] = field(default_factory=set)  # Those of torch's that they include.
    files: set[str] = field(default_factory=set)

    def has(self, pattern: str) -> bool:
        return re.search(pattern, self.code) is not None

    @property
    def unreplaced(self) -> set[str]:
        return {header for header in self.headers if header not in _REPLACED and not header.startswith("ATen/ops/")}

    @property
    def uses_stable_abi(self) -> bool:
        return any(header.startswith(_STABLE_ABI) for header in self.headers)

    @property
    def level(self) -> int:
        """The least that it seems to need."""
        if not all(map(_PLAIN.fullmatch, self.unreplaced)):
            return FULLEST
        return next((level for level, words in _NEEDS_LEVEL.items() if self.has(words)), 1 if self.unreplaced else 0)


def scan(text: str, folders: Sequence[str]) -> Usage:
    usage = Usage()
    waiting = [(text, "")]
    while waiting:
        text, beside = waiting.pop()
        code = _COMMENT.sub(" ", _INCLUDE.sub("", text))
        usage.code += re.sub(r"(?m)^#line .*", "", code) + "\n"
        for mark, name in _INCLUDE.findall(text):
            places = [os.path.join(folder, name) for folder in [beside] * (mark == '"') + list(folders)]
            file = next((place for place in places if os.path.isabs(place) and os.path.isfile(place)), None)
            if file is None or file.startswith(str(toolchain.torch_folder())):
                if any((folder / name).is_file() for folder in toolchain.torch_includes()):
                    usage.headers.add(name)
            elif (real := os.path.realpath(file)) not in usage.files:
                usage.files.add(real)
                waiting.append((Path(file).read_text("utf-8-sig", "replace"), os.path.dirname(file)))
    return usage


def are_available() -> bool:
    """They build on torch's header-only types, which older releases lack."""
    return (toolchain.torch_includes()[0] / "torch/headeronly/core/MemoryFormat.h").is_file()


@functools.cache
def version() -> str:
    """It changes with anything that decides what the headers are."""
    files = [*sorted(OWN_FOLDER.rglob("*.h")), Path(__file__), Path(aten_declarations.__file__)]
    return cache.digest(b"".join(file.read_bytes() for file in [*files, toolchain.torch_folder() / "version.py"]))


def _texts(usage: Usage, level: int, with_python: bool) -> dict[str, str]:
    everything = level == FULLEST
    # Found through their arguments, or by `using namespace`, functions need no prefix.
    prefix = r"\b" if everything else r"\b(?:at|torch)\s*::\s*"
    called = set(re.findall(rf"{prefix}([a-z_]\w*)", usage.code))
    declared, defined = aten_declarations.methods(set(re.findall(r"(?:\.|->)\s*(\w+)\s*\(", usage.code)))
    types = " ".join(f"_({name})" for name in aten_declarations.scalar_types())
    settings = f"#pragma once\n#define KWITNESS_LEVEL {level}\n"
    settings += f"#define KWITNESS_USES_CUBLAS {int(usage.has(r'(?i)cublas|CUDABlas'))}\n"
    texts = {
        "kwitness/generated/settings.h": settings + ("" if with_python else "#define KWITNESS_WITHOUT_PYTHON\n"),
        "kwitness/generated/scalar_types.h": f"#define KWITNESS_SCALAR_TYPES(_) {types}\n",
        "kwitness/generated/methods.h": declared,
        "kwitness/generated/ops.h": defined + aten_declarations.functions(called),
    }
    ops = {header: ["tensor"] for header in usage.headers if header.startswith("ATen/ops/")}
    unused = {part for part, words in _PART_IS_USED.items() if not everything and not usage.has(words)}
    for header, parts in (_REPLACED | ops).items():
        texts[header] = "".join(f"#include <kwitness/{part}.h>\n" for part in parts if part not in unused)
    if not everything:  # torch's own includes Thrust.
        texts["torch/headeronly/util/complex.h"] = (
            "#pragma once\nnamespace c10 { template <typename T> struct complex { T real_, imag_; }; }\n"
        )
    return texts


def write(folder: Path, usage: Usage, level: int, with_python: bool = True) -> list[Path]:
    """Gives the folders to search, in order."""
    for name, text in _texts(usage, level, with_python).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    if level == FULLEST:
        (folder / "torch/headeronly/util/complex.h").unlink(missing_ok=True)
    return [folder, OWN_FOLDER, *toolchain.torch_includes()]


def main(descriptor: int, *paths: str) -> None:
    """Answers engine/check/runner_client/cuda/torch_headers.cc. The paths are files, and folders for their headers."""
    includes = "".join(f'#include "{path}"\n' for path in paths if os.path.isfile(path))
    try:
        usage = scan(includes, [path for path in paths if os.path.isdir(path)])
        search = toolchain.torch_includes()
        if are_available() and not usage.uses_stable_abi:
            key = ["headers", version(), _texts(usage, FULLEST, with_python=False)]
            search = cache.product(key, lambda at: {"found": [*map(str, write(at, usage, FULLEST, False))]})[1]["found"]
        answer = "\n".join(map(str, [*search, toolchain.python_includes()]))
    except toolchain.Unavailable as gap:
        answer = str(gap)
    os.write(descriptor, os.fsencode(answer))
