"""What a GPU gave for each probe: a digest of exact results, and a sample of approximate ones.

On a machine with nvcc and an sm_90 GPU, `python -m tests.python.ptx.recording FILE` records them.
"""

import base64
import hashlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.python.ptx import hopper
from tests.python.ptx.gpu import Gpu
from tests.python.ptx.instructions import instruction_probes
from tests.python.ptx.library import compile_library, library_probes
from tests.python.ptx.operands import bits_of
from tests.python.ptx.probe import HEADER

HOPPER_FAMILIES = hopper.hopper_probes()
FAMILIES = instruction_probes() | {"library": library_probes()} | HOPPER_FAMILIES
SAMPLE = slice(0, None, 67)


def write_ptx(family, folder):
    if family == "library":
        return compile_library(FAMILIES[family], folder)
    path = folder / f"{family}.ptx"
    header = hopper.HEADER if family in HOPPER_FAMILIES else HEADER
    path.write_text(header + "".join(probe.code for probe in FAMILIES[family]))
    return path


def summary(probe, memory):
    results = probe.results(memory)
    if probe.tolerance is None:
        return hashlib.sha256(b"".join(bits.tobytes() for _, bits in results)).hexdigest()[:8]
    sample = np.stack([bits[SAMPLE] for _, bits in results]).astype(f"<u{bits_of(results[0][0]) // 8}")
    return base64.b64encode(sample.tobytes()).decode()


def sample_in(text, element):
    return np.frombuffer(base64.b64decode(text), f"<u{bits_of(element) // 8}").astype(np.uint64)


def fingerprint(probes):
    """Tells a stale recording from a wrong result."""
    return hashlib.sha256(" ".join(probe.name for probe in probes).encode()).hexdigest()[:8]


def record(path):
    gpu = Gpu()
    recording = {"gpu": gpu.name()}
    with tempfile.TemporaryDirectory() as folder:
        for family, probes in FAMILIES.items():
            memories = gpu.run(write_ptx(family, Path(folder)), probes)
            recording[family] = {"probes": fingerprint(probes), "results": " ".join(map(summary, probes, memories))}
    Path(path).write_text(json.dumps(recording, indent=1) + "\n")


if __name__ == "__main__":
    record(sys.argv[1])
