"""`kwitness bench` on a real GPU. Nothing else may use it meanwhile."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

# For a process of its own: collecting the other tests has put the stand-in GPU into this one.
DO_BENCH = """
import runpy, torch, triton.testing

run = runpy.run_path({path!r})["run"]
inputs = [torch.randn(shape, dtype=torch.float16, device="cuda") for shape in {shapes}]
print(triton.testing.do_bench(lambda: run(*inputs), return_mode="median"))
"""


@pytest.fixture
def bench(kwitness, tmp_path):
    def bench(file, dims):
        status, results = kwitness.json("bench", file, "--dims", dims, "--cases", 20, "--seed", 1, cwd=tmp_path)
        [result] = results.values()
        assert status == 0, result["reason"]
        for size in result["bench"]["sizes"]:
            assert [size[key]["failure"] for key in ("kernel", "eager", "compiled")] == [None] * 3
        return result["bench"]

    return bench


@pytest.mark.parametrize(
    ("file", "dims", "shapes"),
    [
        ("softmax/softmax.py", "M=4096,N=4096", [(4096, 4096)]),
        ("matmul/matmul.py", "M=2048,N=2048,K=2048", [(2048, 2048)] * 2),
    ],
)
def test_it_agrees_with_do_bench(kwitness, bench, file, dims, shapes):
    path = kwitness.root / "corpus" / file
    [size] = bench(path, dims + ",T=f16")["sizes"]
    peer = subprocess.check_output([sys.executable, "-c", DO_BENCH.format(path=str(path), shapes=shapes)])
    assert size["kernel"]["median_ms"] == pytest.approx(float(peer), rel=0.05)


def test_a_cuda_target_is_timed_beside_its_formula(kwitness, bench):
    small, large = bench(kwitness.root / "corpus/softmax/block_softmax.cu", "M=512,8192,N=4096")["sizes"]
    assert large["bytes"] == 16 * small["bytes"] == 2 * 4 * 8192 * 4096
    assert large["kernel"]["median_ms"] > small["kernel"]["median_ms"]


def test_a_key_that_omits_a_size_is_reported(bench):
    [clash] = bench(Path(__file__).with_name("bench_kernels.py"), "M=4096,N=32,8192")["key_clashes"]
    assert clash["key"] == ["m"] and clash["at"]["dims"]["N"] != clash["tuned_at"]["dims"]["N"]
