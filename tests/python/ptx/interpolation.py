"""Finds the coefficients with which a GPU interpolates its approximate instructions, from their results.

On a machine with a GPU, `python -m tests.python.ptx.interpolation FILE` writes approximate_tables.h.
"""

import sys
from pathlib import Path

import numpy as np

HEAD = """\
// Written by tests/python/ptx/interpolation.py from an H200's results. See approximate_lanes.cc.
#pragma once

#include <cstdint>

namespace kwitness::inline machine {

// Three coefficients for each of the segments of a function's domain.
template <int kSegments>
struct Quadratics {
  int32_t bias;
  int32_t coefficients[3 * kSegments + 1];  // A row is read as four words.
};

// clang-format off
"""
TAIL = "// clang-format on\n\n}  // namespace kwitness::inline machine\n"

OFFSETS = np.arange(1 << 17)
TANH_SEGMENTS = (1, 1, 1, 2, 2, 4, 4, 4, 8, 16, 8)  # In each binade from 2^-8 to 8.
TURNS_PER_RADIAN = float(np.float32(0.5 / np.pi))


def square(t):
    return ((t >> 9) ** 2 >> 1) + sum((t >> i & 1) * (t >> 18 - i) for i in range(2, 9))


def segments(start, count, step=1):
    """Equal parts of the binade at `start`, each as its arguments and their offsets."""
    t = OFFSETS[::step]
    return [(start * (1 + (i + t / 2**17) / count), t) for i in range(count)]


def domains():
    """By table: the instruction, and each segment's arguments, offsets and unit of result."""
    two_binades = [(x, t, 1) for x, t in segments(1, 64) + segments(2, 64)]
    yield "kReciprocal", "rcp", [(x, t, 1) for x, t in segments(1, 128, step=2)]
    yield "kRoot", "sqrt", two_binades
    yield "kReciprocalRoot", "rsqrt", two_binades
    yield "kPowerOfTwo", "ex2", [(x, t, 2) for x, t in segments(1, 64)]
    yield "kLogarithm", "lg2", two_binades[:64]
    yield "kSine", "sin", [((x - 1 + 2**-24) / 4 / TURNS_PER_RADIAN, t, 1) for x, t in segments(1, 64)]
    binades = [(2.0**e, count) for e, count in enumerate(TANH_SEGMENTS, -8)]
    yield "kTanh", "tanh", [(x, t, min(2 * low, 1)) for low, n in binades for x, t in segments(low, n)]


def fit(t, results):
    """The range of the constant, and the other two coefficients, with which every result is a truncated sum."""
    low, unit = results.astype(float) * 2**40, np.maximum(np.spacing(results).astype(float) * 2**40, 16)
    terms = np.stack([np.ones_like(t), t, square(t)], 1).astype(float)
    _, linear, guess = np.rint(np.linalg.solve(terms.T @ terms, terms.T @ (low + unit / 2))).astype(int)
    for quadratic in guess + np.array([0, -1, 1, -2, 2]):
        rest = low - linear * t - quadratic * square(t)
        if rest.max() < (rest + unit).min():
            return int(np.ceil(rest.max())), int((rest + unit).min()), linear, quadratic
    raise ValueError("this GPU does not interpolate as expected")


def table(name, fits):
    least, limit, linear, quadratic = np.array(fits).T
    for bias in range(1 << 15):
        constant = -((bias - least) >> 14)
        if ((constant << 14) + bias < limit).all():
            break
    else:
        raise ValueError("the segments share no bias")
    triples = [f"{a},{b},{c}," for a, b, c in zip(constant, linear, quadratic, strict=True)]
    rows = "".join(f"    {' '.join(triples[i : i + 4])}\n" for i in range(0, len(triples), 4))
    return f"inline constexpr Quadratics<{len(fits)}> {name} = {{{bias}, {{\n{rows}}}}};\n"


def on_gpu(opcode, x):
    import torch

    from tests.python.ops.lanewise import launch, ptx

    return launch(ptx(f"{opcode}.approx.f32 $0, $1;", "=r,r"), torch.from_numpy(x).cuda()).cpu().numpy()


def header():
    tables = []
    for name, opcode, parts in domains():
        # Powers of two can be special cases, so each segment's first argument is left out.
        fits = [fit(t[1:], on_gpu(opcode, x[1:].astype(np.float32)) / np.float32(unit)) for x, t, unit in parts]
        tables.append(table(name, fits))
    return HEAD + "\n".join(tables) + TAIL


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(header())
