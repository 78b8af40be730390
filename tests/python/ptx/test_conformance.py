"""Holds the PTX interpreter to what a real GPU gave: bit for bit, but where a probe has a tolerance."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.python.ptx import hopper
from tests.python.ptx.library import NVCC
from tests.python.ptx.operands import FLOATS, THREADS, WARP, as_numbers, parts_of
from tests.python.ptx.probe import HEADER, probe_of
from tests.python.ptx.recording import FAMILIES, fingerprint, sample_in, summary, write_ptx

RECORDED = Path(os.environ.get("KWITNESS_RECORDINGS", Path(__file__).parent)) / "hardware_results.json"
PIPE = Path(__file__).parents[3] / "build" / "ptx_pipe"


def numbers_of(tensor):
    """As ReadMap in ptx_pipe.cc takes them."""
    if tensor is None:
        return [0]
    numbers = [len(tensor.sizes), hopper.MAP_TYPES.index(tensor.element), hopper.SWIZZLES.index(tensor.swizzle)]
    numbers += int(tensor.fills_nan), int(bool(tensor.corners))
    lists = tensor.sizes, tensor.strides, tensor.box, tensor.steps, *(tensor.corners or [(), ()])
    for values, length in zip(lists, [5, 4, 5, 5, 3, 3], strict=True):
        numbers += [*values, *[0] * length][:length]
    return numbers


def interpret(ptx, probes):
    """Gives the memory of each probe's results, or the reason that it has none."""
    requests = io.BytesIO()
    for probe in probes:
        inputs = probe.input_bytes()
        is_block = isinstance(probe, hopper.BlockProbe)
        shape = (probe.blocks, hopper.THREADS) if is_block else (THREADS // WARP, WARP)
        words = (
            probe.name,
            *shape,
            len(inputs),
            probe.result_size(),
            *numbers_of(probe.tensor_map if is_block else None),
        )
        requests.write(" ".join(map(str, words)).encode() + b"\n" + inputs)
    replies = io.BytesIO(subprocess.run([PIPE, ptx], input=requests.getvalue(), capture_output=True, check=True).stdout)
    return [replies.readline().decode().strip() or replies.read(probe.result_size()) for probe in probes]


@np.errstate(all="ignore")
def are_close(probe, ours, theirs):
    element, _ = parts_of(probe.result_types[0])
    exponent, mantissa = FLOATS[element]
    a, b = as_numbers(element, ours), as_numbers(element, theirs)
    unit = np.maximum(abs(b), 2.0 ** (2 - 2 ** (exponent - 1))) * 2.0**-mantissa
    close = np.isfinite(b) & (abs(a - b) <= probe.tolerance.ulps * unit)
    return close | (ours == theirs)


def agrees(probe, memory, recorded):
    ours = summary(probe, memory)
    if probe.tolerance is None:
        return ours == recorded
    element, _ = parts_of(probe.result_types[0])
    return are_close(probe, sample_in(ours, element), sample_in(recorded, element)).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_results_match_the_hardware(family, tmp_path):
    if family == "library" and not NVCC:
        pytest.skip("nvcc is not installed")
    probes, recorded = FAMILIES[family], json.loads(RECORDED.read_text())[family]
    assert recorded["probes"] == fingerprint(probes), "the probes have changed: see recording.py"
    memories = interpret(write_ptx(family, tmp_path), probes)
    wrong = [
        memory if isinstance(memory, str) else probe.title
        for probe, memory, theirs in zip(probes, memories, recorded["results"].split(), strict=True)
        if isinstance(memory, str) or not agrees(probe, memory, theirs)
    ]
    assert not wrong


@pytest.mark.parametrize(
    "text",
    [
        "add.relu.s32 =T, $T, $T",
        "add.rn.f64.f16 =D, $T, $D",
        "max.f32 =T, $T, $T, $T, $T",
        "fma.rn.oob.f16 =T, $T, $T, $T",
        "cvt.rs.f16x2.f32 =D, $T, $T, $b32",
        "cvt.rn.satfinite.e3m2x2.f32 =b16, $T, $T",
        "mul.lo.hi.u32 =T, $T, $T",
        "vmad.s32.s32.s32 =T, $T, $T, $T",
        "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8x16.b4x16_p64 {=b32, =b32}, [$b32]",
        "mma.sync.aligned.m8n8k4.row.col.rz.f64.f64.f64.f64 {=T, =T}, {$T}, {$T}, {$T, $T}",
    ],
)
def test_what_is_not_modelled_is_refused_by_name(text, tmp_path):
    probe, ptx = probe_of(text), tmp_path / "probe.ptx"
    ptx.write_text(HEADER + probe.code)
    assert interpret(ptx, [probe]) == [f"the PTX instruction {text.split()[0]} is not modelled"]
