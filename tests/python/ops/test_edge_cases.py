"""Holds the interpreter to what a real GPU gave at the edges of each operation's domain."""

import json
import math
import os
import re
from pathlib import Path

import pytest

from tests.python.ops.edge_cases import EDGE_CASES, as_text

RECORDINGS = Path(os.environ.get("KWITNESS_RECORDINGS", Path(__file__).parent))
RECORDED = json.loads((RECORDINGS / "edge_results.json").read_text())["results"]

# Given a subnormal, the hardware's versions of these return anything from a zero of the wrong sign to NaN.
ERRATIC = re.compile(r"libdevice\.(pow|expm1|log1p|logb|r?cbrt|ldexp)\(")


def is_subnormal(text):
    return 0 < abs(float(text)) < 2.0**-126


def agrees(ours, theirs, tolerance):
    if ours == theirs or not tolerance:
        return ours == theirs
    # One unit of a subnormal is more than any relative tolerance. A zero must be matched exactly.
    slack = 2.0**-148 if float(ours) and float(theirs) else 0
    return float(ours) != float(theirs) and math.isclose(float(ours), float(theirs), rel_tol=tolerance, abs_tol=slack)


@pytest.mark.parametrize("name", EDGE_CASES)
def test_agrees_with_the_gpu(gpu, name):
    run, operands, tolerance = EDGE_CASES[name]
    inputs = zip(*(as_text(operand).split() for operand in operands), strict=True)
    lanes = zip(inputs, as_text(run(*operands)).split(), RECORDED[name].split(), strict=True)
    if ERRATIC.match(name):
        lanes = [lane for lane in lanes if not any(map(is_subnormal, lane[0]))]
    wrong = [f"{lane}: {ours}, not {theirs}" for lane, ours, theirs in lanes if not agrees(ours, theirs, tolerance)]
    assert not wrong, "; ".join(wrong)
