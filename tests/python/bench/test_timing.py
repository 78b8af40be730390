"""`kwitness bench`, with a mock driver and a mock clock. tests/python/gpu holds it to a real one."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

DRIVER = """
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDeviceGet(int* device, int number) { return *device = 0; }
int cuDeviceGetName(char* name, int size, int device) { strcpy(name, "Mock <GPU> & co"); return 0; }
int cuDeviceGetAttribute(int* value, int which, int device) { *value = which == 75 ? 9 : 0; return 0; }
"""

PYTHON = f"""#!{sys.executable} -S
import os, sys
del os.environ["LD_LIBRARY_PATH"]
if "kwitness.bench" in sys.argv[2]:
    mock = "import runpy; runpy.run_path({str(Path(__file__).with_name("mock_gpu.py"))!r}); main(int"
    sys.argv[2] = sys.argv[2].replace("main(int", mock)
os.execv({sys.executable!r}, [{sys.executable!r}, *sys.argv[1:]])
"""

KERNEL = """
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": b}) for b in (64, 1024)], key=[], restore_value=["count_ptr"])
@triton.jit
def _pick(x_ptr, at_ptr, y_ptr, count_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    at = tl.load(at_ptr + i, mask=i < n, other=0)
    tl.store(y_ptr + i, tl.load(x_ptr + at) + i % 2, mask=i < n)
    if tl.program_id(0) == 0:
        tl.store(count_ptr, tl.load(count_ptr) + 1)


# kwitness: run
#   in x: T[P] contiguous range(1, 2)
#   in at: i32[N] contiguous range(0, P - 1)
#   inout count: i32[1] contiguous range(0, 0) = count + 1
#   in rate: float range(0, 1)
#   out y: T[N] = x[at] + arange(N) % 2
#   T in f16 f32
#   P <= 4096
def run(x, at, count, rate):
    assert 1 <= x.min() and x.max() <= 2 and 0 <= at.min() and at.max() < len(x)
    y = x.new_empty(len(at))
    _pick[lambda meta: (triton.cdiv(len(at), meta["BLOCK"]),)](x, at, y, count, len(at))
    return y
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", folder / "libcuda.so.1"], input=DRIVER.encode(), check=True)
    (folder / "python").write_text(PYTHON)
    (folder / "python").chmod(0o755)
    (folder / "pick.py").write_text(KERNEL)
    return folder


@pytest.fixture(scope="module")
def bench(kwitness, folder):
    def bench(*arguments, **environment):
        line = [kwitness.path, "bench", *arguments, "--cases", "20", "--seed", "1", "--python", folder / "python"]
        environment = os.environ | {"LD_LIBRARY_PATH": str(folder)} | environment
        return subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)

    return bench


@pytest.fixture(scope="module")
def timed(kwitness, bench):
    done = bench("pick.py", "--dims", " N = 2048, P=100,T=float32", "--json", "--plot", "out/plot.svg")
    assert done.returncode == 0, done.stdout + done.stderr
    return kwitness.parse("bench", done.stdout)["results"][0]["bench"]


def test_each_run_is_timed_alone_after_a_flush_and_on_fresh_inputs(timed):
    [size] = timed["sizes"]
    assert (size["dims"], size["types"], size["scalars"]) == ({"N": 2048, "P": 100}, {"T": "f32"}, {"rate": 0.5})
    assert size["configs"]["_pick"].startswith("BLOCK=1024,")
    assert [size["kernel"][key] for key in ("p20_ms", "median_ms", "p80_ms")] == [2 + 16 + 0.5] * 3
    assert size["bytes"] == 4 * (100 + 2048 + 2 + 2048)
    assert size["kernel"]["gb_per_s"] == pytest.approx(size["bytes"] / 18.5e6, abs=1e-6)


def test_formulas_are_the_baselines_and_compile_to_one_graph(timed):
    [size] = timed["sizes"]
    assert [(size[key]["failure"], size[key]["median_ms"]) for key in ("eager", "compiled")] == [(None, 0.5)] * 2


def test_a_key_that_omits_a_size_is_reported_from_one_size(timed):
    [clash] = timed["key_clashes"]
    assert (clash["kernel"], clash["key"]) == ("_pick", [])
    assert (clash["at"]["dims"]["N"], clash["tuned_at"]["dims"]["N"]) == (64, 2048)
    assert (clash["best"]["median_ms"], clash["reused"]["median_ms"]) == (1 + 1 + 0.5, 1 + 16 + 0.5)


def test_the_plot_has_a_bar_for_each_contender_and_keeps_text_as_text(timed, folder):
    plot = ElementTree.parse(folder / "out/plot.svg")
    assert plot.find("{*}text").text == "pick.py:run on Mock <GPU> & co"
    kernel, eager, compiled = (float(bar.get("width")) for bar in plot.findall("{*}rect")[1:])
    assert eager == compiled == pytest.approx(kernel * 37, rel=0.01)


def test_without_a_gpu_it_is_unknown_and_a_broken_kernel_is_rejected_untimed(bench, kwitness):
    good, bad = (kwitness.root / "corpus/reduction" / f"{name}.cu" for name in ("histogram", "histogram_early_adds"))
    done = bench(good, LD_LIBRARY_PATH="", CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 3 and "GPU" in done.stdout.splitlines()[-1]
    done = bench(bad, "--json")
    assert (done.returncode, json.loads(done.stdout)["results"][0]["bench"]) == (1, None)


@pytest.mark.parametrize(
    ("dims", "cause"),
    [
        ("P=5000", "the contract says P <= 4096"),
        ("N=0", "--dims: the contract"),
        ("n=3", "did you mean 'N'"),
        ("N=1.5", "N should be a whole number"),
        ("T=bf16", "'bf16' is not among the contract's choices for T"),
        ("rate=2", "the contract does not allow rate=2"),
        ("N=2000000000", "more than 2147483648 elements"),
        ("N=1,N=2", "should name N once"),
        ("4096", "should be like M=4096"),
        ("N=1,", "should be like M=4096"),
        ("N=1,2,3,4,5,6,7,8,9,P=1,2,3,4,5,6,7,8", "at most 64 sizes"),
    ],
)
def test_bad_dims_are_refused_with_their_cause(bench, dims, cause):
    done = bench("pick.py", "--dims", dims, "--json")
    reason = json.loads(done.stdout)["results"][0]["reason"]
    assert done.returncode == 2 and cause in reason
