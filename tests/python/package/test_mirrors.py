"""What is declared twice, because it crosses between languages or compilers, is the same in both places."""

import ctypes
import re
from pathlib import Path
from typing import Any

import pytest
from kwitness import native, probes
from kwitness.case import TYPES
from kwitness.reference import tape

ROOT = Path(__file__).parents[3]

C_TYPES: dict[str, Any] = {
    "void": None,
    "bool": ctypes.c_bool,
    "int": ctypes.c_int,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    "int64_t": ctypes.c_int64,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
}


def _source(header: str) -> str:
    return re.sub(r"//.*", "", (ROOT / header).read_text())


def _members(header: str, enum: str) -> list[str]:
    """In order, with kLessEqual as LESS_EQUAL."""
    [body] = re.findall(rf"enum (?:class )?{enum}\b[^{{]*{{([^}}]*)}}", _source(header))
    assert "=" not in body, "members must be numbered by their order"
    return [re.sub(r"(?<=.)([A-Z])", r"_\1", name).upper() for name in re.findall(r"\bk(\w+)", body)]


def _numbered(names: list[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}


def test_reference_ops() -> None:
    assert {op.name: op.value for op in tape.Op} == _numbered(_members("oracles/graph/graph.h", "Op"))


def test_element_types() -> None:
    names = re.findall(r'^ *{"\w+", "(\w+)"', _source("engine/core/dtype.cc"), re.MULTILINE)
    assert [tape.type_code(TYPES[name]) for name in names] == list(range(len(_members("engine/core/dtype.h", "DType"))))


def test_phases() -> None:
    phases = {name: number for name, number in vars(native.Phase).items() if name.isupper()}
    assert phases == _numbered(_members("engine/protocol/channel.h", "Phase"))


@pytest.mark.parametrize(
    ("enum", "header"),
    [
        ("Worker", "engine/runner/python/torch_streams.h"),
        ("BufferUse", "engine/core/findings/streams.h"),
        ("Pass", "engine/runner/device/run_log.h"),
        ("Content", "engine/runner/device/host_poison.h"),
        ("Doubt", "engine/runner/device/run_log.h"),
    ],
)
def test_enums_that_are_passed_as_numbers(enum: str, header: str) -> None:
    members = {name: number for name, number in vars(getattr(native, enum)).items() if name.isupper()}
    assert members == _numbered(_members(header, enum))


def test_kinds_of_comparison() -> None:
    for name, number in _numbered(_members("engine/core/feedback.h", "Op")).items():
        assert getattr(probes, f"_{name}") == number


def test_the_verbs_of_a_cpp_reference() -> None:
    """nvcc compiles real_support.h into the user's code, without the engine's headers."""
    assert _members("engine/check/runner_client/cuda/real_support.h", "Verb") == _members("engine/core/trace.h", "Verb")


def _fits(declared: str, bound: Any) -> bool:
    if declared.endswith("*"):
        return bound in (ctypes.c_void_p, ctypes.c_char_p)
    return bound is C_TYPES[declared]


def _declarations() -> dict[str, list[str]]:
    """By name without `kw_`: the result's type, and then each parameter's."""
    found = re.findall(r"^(\w[\w *]*) kw_(\w+)\(([^)]*)\);", _source("engine/runner/python/c_api.h"), re.MULTILINE)
    return {
        name: [result, *(parameter.strip().rpartition(" ")[0] for parameter in parameters.split(",") if parameter)]
        for result, name, parameters in found
    }


def _bindings() -> dict[str, Any]:
    values = {name: value for name, value in vars(native).items() if not isinstance(value, type)}
    return {name.lstrip("_"): value for name, value in values.items() if hasattr(value, "argtypes")}


def test_every_c_function_is_bound() -> None:
    # torch loads these two itself, as its allocator.
    assert _declarations().keys() == _bindings().keys() | {"gpu_allocate", "gpu_free"}


@pytest.mark.parametrize("name", _bindings())
def test_c_signature(name: str) -> None:
    function = _bindings()[name]
    for declared, bound in zip(_declarations()[name], [function.restype, *function.argtypes], strict=True):
        assert _fits(declared, bound), f"{declared} is bound as {bound}"
