"""CuPy, Numba, TileLang and CuTe DSL run unmodified. `make test-packages` installs them."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

HERE = Path(__file__).parent
KINDS = {"cupy": "out_of_bounds", "numba": "race", "tilelang": "race", "cutlass": "out_of_bounds"}
SCRIPT = """\
import cupy
from with_cupy import SUM, SUM_TOO_FAR, row_sum
x = cupy.arange(12, dtype=cupy.float32).reshape(3, 4)
assert row_sum(x, SUM).tolist() == x.sum(axis=1).get().tolist() == [6, 22, 38]
row_sum(x, SUM_TOO_FAR)
"""
SHARING = """\
from numba import cuda
import cupy, numpy, torch
@cuda.jit
def increment(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] += 1
stream = cuda.stream()
array = cuda.to_device(numpy.ones(100, numpy.float32), stream=stream)
increment[2, 64, stream](array)
stream.synchronize()
doubled = cupy.asarray(array) * 2
print(torch.as_tensor(doubled, device="cuda").sum().item())
"""


def line_of(finding):
    return (HERE / finding["file"]).read_text().splitlines()[finding["line"] - 1]


def require(package):
    if find_spec(package) is None:
        pytest.skip(f"{package} is not installed; `make test-packages` runs this test")


@pytest.mark.parametrize("package", KINDS)
def test_a_kernel_is_accepted_and_its_broken_twin_rejected_at_its_line(kwitness, tmp_path, package):
    require(package)
    file = shutil.copy(HERE / f"with_{package}.py", tmp_path)
    _, results = kwitness.json("check", file, "--cases", 40, "--seed", 1, "--jobs", 1, cwd=tmp_path)
    results = {target.rpartition(":")[2]: result for target, result in results.items()}
    broken = results.pop(f"bad_{package}")
    assert {result["verdict"] for result in results.values()} == {"accept"}, results
    finding = broken["findings"][0]
    assert (finding["kind"], finding["file"]) == (KINDS[package], f"with_{package}.py")
    assert line_of(finding).endswith(f"<- bad_{package}")


def test_a_script_needs_no_contract(kwitness, tmp_path):
    require("cupy")
    shutil.copy(HERE / "with_cupy.py", tmp_path)
    (tmp_path / "script.py").write_text(SCRIPT)
    line = [kwitness.path, "run", "--json", "--python", sys.executable, "script.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    [finding] = [found for result in kwitness.parse("run", done.stdout)["results"] for found in result["findings"]]
    assert (done.returncode, line_of(finding).endswith("<- bad_cupy")) == (1, True)
    assert kwitness.run("replay", finding["witness"], cwd=tmp_path).returncode == 1


def test_a_script_may_import_cute_dsl_before_torch(kwitness, tmp_path):
    require("cutlass")
    shutil.copy(HERE / "with_cutlass.py", tmp_path)
    (tmp_path / "script.py").write_text("from with_cutlass import *\nbad_cutlass(torch.ones(5, device='cuda'))\n")
    line = [kwitness.path, "run", "--json", "--python", sys.executable, "script.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    [finding] = [found for result in kwitness.parse("run", done.stdout)["results"] for found in result["findings"]]
    assert line_of(finding).endswith("<- bad_cutlass")


def test_packages_share_arrays_and_free_them_as_python_exits(kwitness, tmp_path):
    require("cupy")
    require("numba")
    (tmp_path / "script.py").write_text(SHARING)
    line = [kwitness.path, "run", "--python", sys.executable, "script.py"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stdout.partition("\n")[0]) == (0, "400.0"), done.stdout + done.stderr
