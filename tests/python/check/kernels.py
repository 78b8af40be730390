"""Builds small source files around one copy kernel, so that each test shows only what differs."""

import textwrap

TEMPLATE = """\
import ctypes
import os
import sys
import time

import torch
import triton
import triton.language as tl


@triton.jit
def _copy(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n, other=0.0)
{kernel}
    tl.store(y_ptr + i, x, mask=i < n)


def reference(x):
{reference}


# kwitness: run
#   in x: f32[M, N] {modifiers}
#   {contract}
#   ref reference
def run(x):
    m, n = x.shape
    y = {output}
{before}
    _copy[(triton.cdiv(m * n, 64),)]({source}, y, {count}, BLOCK=64)
{after}
    return y
"""

DEFAULTS = {
    "kernel": "pass",
    "reference": "return x.clone()",
    "before": "pass",
    "after": "pass",
    "modifiers": "contiguous",
    "contract": "M >= 1",
    "output": "x.new_empty(x.shape)",
    "source": "x",
    "count": "m * n",
}
BLOCKS = ("kernel", "reference", "before", "after")


def source(**parts):
    parts = DEFAULTS | parts
    return TEMPLATE.format(**parts | {name: textwrap.indent(parts[name], "    ") for name in BLOCKS})


def check_all(kwitness, folder, variants, *options):
    """Checks every variant in one run. Each finding also gets the text of its line."""
    for name, parts in variants.items():
        (folder / f"{name}.py").write_text(source(**parts))
    _, results = kwitness.json("check", *(f"{name}.py" for name in variants), "--seed", 1, *options, cwd=folder)
    for result in results.values():
        for finding in result["findings"] + result["warnings"]:
            finding["text"] = (folder / finding["file"]).read_text().splitlines()[finding["line"] - 1].strip()
    return {name: results[f"{name}.py:run"] for name in variants}
