"""cuBLAS's products are computed on the host, with their arguments checked."""

import shutil
from pathlib import Path

import pytest
from kwitness.extensions import toolchain

SOURCE = Path(__file__).with_name("blas.cu")

pytestmark = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")


@pytest.fixture(scope="module")
def results(kwitness, tmp_path_factory):
    # A toolkit from PyPI has no cuBLAS, but torch brings one.
    has_own = (toolchain.toolkit() / "include/cublas_v2.h").exists()
    folder = tmp_path_factory.mktemp("blas")
    for header in () if has_own else (x for place in toolchain.wheel_includes() for x in place.glob("cublas*.h")):
        shutil.copy(header, folder)
    _, found = kwitness.json("check", SOURCE, "-I", folder, "--seed", 1, "--cases", 150, cwd=folder)
    return {target.rpartition(":")[2]: result for target, result in found.items()}


@pytest.mark.parametrize("name", ["product", "batched_linear", "by_vector", "outer_product"])
def test_a_correct_call_is_accepted(results, name):
    assert (results[name]["verdict"], results[name]["warnings"]) == ("accept", []), results[name]["reason"]


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("bad_order", "mismatch", ""),
        ("bad_leading_dimension", "launch_error", "cublasSgemm is given ldb = 1, and needs at least 2"),
        ("bad_extent", "out_of_bounds", "cublasSgemm reads"),
        ("bad_beta", "uninitialized", ""),
        ("bad_precision", "mismatch", ""),
        ("bad_stream", "race", "cublasSgemm"),
    ],
)
def test_a_wrong_call_is_rejected(results, name, kind, words):
    assert results[name]["verdict"] == "reject"
    finding = results[name]["findings"][0]
    assert finding["kind"] == kind and words in finding["message"]
