"""One reproducer, run in Triton's interpreter against a right kernel and many wrong ones."""

import json
import os
import subprocess
import sys

import pytest

RIGHT = """\
import torch
import triton
import triton.language as tl

SIZES = {}
torch.library.define("mine::empty", "(Tensor x) -> Tensor")
torch.library.impl("mine::empty", "default", lambda x: x.new_empty(x.shape))


@triton.autotune([triton.Config({"BLOCK": 4}), triton.Config({"BLOCK": 8})], key=["n"])
@triton.jit
def _scale(x_ptr, y_ptr, n, stride, by, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i * stride, mask=i < n, other=0.0)
    tl.store(y_ptr + i, x * by, mask=n > i)


def scale(x, by):
    y, n = x.new_empty(x.shape), len(x)
    _scale[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, n, x.stride(0), by)
    return y


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, by):
        ctx.by = by
        return scale(x, by)

    @staticmethod
    def backward(ctx, upstream):
        return scale(upstream, ctx.by), None


def reference(x, count, *, factor):
    count += 1
    return x * factor


# kwitness: run
#   in x: f32[N]
#   inout count: i64[1]
#   in by: float range(0, 2)
#   build factor = 3 * by
#   call run(x, count, factor=factor)
#   grad x
#   ref reference
def run(x, count, *, factor):
    count.add_(1)
    return Scale.apply(x, factor)
"""

# What to replace, with what, and what the reproducer then says.
BUGS = {
    "read past the end": ("mask=i < n", "mask=i <= n", "a kernel reaches past the end of a tensor's storage"),
    "write past the end": ("mask=n > i", "mask=n >= i", "memory past the end of the launcher's float32[2] was written"),
    "poison": ("mask=n > i", "mask=n - 1 > i", "y[4] is nan, should be 7.5"),
    "poison in an operator": ("return scale(x, by)", "return torch.ops.mine.empty(x)", "y[0] is nan"),
    "stride": ("x.stride(0), by", "1, by", "y[1] is nan, should be 3 ("),
    "just past the limit": ("x * by,", "x * by * 1.000003,", "y[0] is 1.500004"),
    "gradient": ("scale(upstream, ctx.by)", "scale(upstream, 1.0)", "x.grad[0] is 2.0, should be 3 ("),
    "winning config": ("x * by,", "x * by + (BLOCK == 8),", "y[0] is 2.5, should be 1.5"),
    "earlier call": ("len(x)\n", 'SIZES.setdefault("n", len(x))\n', "y[2] is nan"),
    "large integer": ("count.add_(1)", "count.add_(2)", f"count[0] is {2**60 + 2}, should be {2**60 + 1}"),
    "input": ("count.add_(1)", "count.add_(1), x.detach().neg_()", "of x's storage was changed"),
}

# Importing torch takes seconds, so each run is a fork.
DRIVER = """\
import os, runpy, sys, torch, triton.runtime.interpreter, torch.fx.experimental.symbolic_shapes
reproducer, *sources = sys.argv[1:]
for source in sources:
    if os.fork() == 0:
        sys.argv = [reproducer, *filter(None, [source])]
        runpy.run_path(reproducer, run_name="__main__")
    print("status", os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def tensor(name, dtype, values, stride=1, offset=0):
    layout = {"shape": [len(values)], "strides": [stride], "offset": offset}
    storage = offset + stride * (len(values) - 1) + 1
    return {"name": name, "type": "tensor", "dtype": dtype, **layout, "storage": storage, "values": values}


def call(values):
    by = {"name": "by", "type": "float", "value": 0.5}
    arguments = [tensor("x", "f32", values, stride=2, offset=1), tensor("count", "i64", [2**60]), by]
    return {"dims": {"N": len(values)}, "types": {}, "arguments": arguments}


@pytest.fixture(scope="module")
def runs(kwitness, tmp_path_factory):
    """The last line and the exit status for each source. The witness is of a bug that stops the launcher."""
    folder = tmp_path_factory.mktemp("python") / "a \"'\\ é"
    folder.mkdir()
    sources = {name: RIGHT.replace(old, new) for name, (old, new, _) in BUGS.items()}
    (folder / "scale.py").write_text(sources["read past the end"])
    sources |= {
        "right": RIGHT,
        "within the limit": RIGHT.replace("x * by,", "x * by * 1.0000005,"),
        "losing config": RIGHT.replace("x * by,", "x * by + (BLOCK == 4),"),
        "needs a GPU": RIGHT.replace("count.add_(1)", "assert x.is_cuda"),
        "does not load": "import nowhere",
    }
    for name, text in sources.items():
        (folder / f"{name}.py").write_text(text)
    configs = {"_scale": "BLOCK=8, num_warps=4, num_ctas=1, num_stages=3"}
    witness = {
        "format": "kwitness-witness",
        "version": 1,
        "contract": {"file": "scale.py", "entry": "run", "lines": []},
        "finding": {
            "kind": "out_of_bounds",
            "message": "",
            "marks": [{"file": "scale.py", "line": 1, "column": 0, "label": ""}],
        },
        **call([1.0, 2.0, 3.0, 4.0, 5.0]),
        "upstream": [tensor("y.grad", "f32", [2.0] * 5, stride=0)],
        "earlier_call": call([0.0, 0.0]),
        "platform": {"arch": "sm_90", "sm_count": 132, "schedule_seed": 0, "cold_tuner": False, "configs": configs},
        "calls": 1,
    }
    (folder / "witness.json").write_text(json.dumps(witness))
    done = kwitness.run("report", folder / "witness.json", "-o", "out/repro.py", cwd=folder.parent)
    assert done.returncode == 0, done.stderr
    assert "next    python out/repro.py" in done.stdout

    arguments = {"its own source": ""} | {name: folder / f"{name}.py" for name in sources}
    line = [sys.executable, "-c", DRIVER, folder.parent / "out/repro.py", *arguments.values()]
    environment = os.environ | {"TRITON_INTERPRET": "1", "OMP_NUM_THREADS": "1"}
    lines = subprocess.run(line, cwd="/", env=environment, capture_output=True, text=True).stdout.splitlines()
    ends = [(lines[i - 1], int(text.split()[1])) for i, text in enumerate(lines) if text.startswith("status ")]
    return dict(zip(arguments, ends, strict=True))


def test_it_fails_on_the_source_that_it_names(runs):
    assert runs["its own source"] == runs["read past the end"]


@pytest.mark.parametrize("bug", BUGS)
def test_it_fails_on_a_bug(runs, bug):
    line, status = runs[bug]
    assert (status, line[:4]) == (1, "FAIL") and BUGS[bug][2] in line, line


@pytest.mark.parametrize("source", ["right", "within the limit", "losing config"])
def test_it_passes_where_the_witness_would(runs, source):
    assert runs[source] == ("pass    the call is right on Triton's interpreter", 0)


def test_a_run_that_cannot_tell_neither_passes_nor_fails(runs):
    assert runs["needs a GPU"] == ("unknown the call does not run in Triton's interpreter; it needs a GPU", 3)
    assert runs["does not load"] == ("error   the code does not load: No module named 'nowhere'", 2)
