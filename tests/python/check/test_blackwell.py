"""Triton and Gluon run as their own code for sm_100."""

from pathlib import Path

import pytest
import triton

KERNELS = Path(__file__).with_name("blackwell.py")
OPTIONS = ("--arch", "sm_100", "--cases", 3, "--seed", 1)


def test_a_product_in_triton_passes_as_tcgen05(kwitness, tmp_path):
    target = f"{KERNELS.with_name('compiled.py')}:good_tensor_cores"
    [result] = kwitness.json("check", target, *OPTIONS, cwd=tmp_path)[1].values()
    tally = result["tally"]
    assert (result["verdict"], tally["ptx_arch"], tally["ptx_skip"]) == ("accept", None, None)
    assert tally["ptx_cases"] > 0


@pytest.mark.skipif(triton.__version__.startswith("3.6."), reason="its loads from tensor memory take a layout")
def test_gluon_must_wait_for_its_products(kwitness, tmp_path):
    results = kwitness.json("check", KERNELS, *OPTIONS, cwd=tmp_path)[1]
    results = {target.rpartition(":")[2]: result for target, result in results.items()}
    good = results.pop("good_square")
    assert (good["verdict"], good["warnings"]) == ("accept", [])
    assert set(results) == {"bad_early_refill", "bad_early_read"}
    for name, result in results.items():
        [finding] = result["findings"]
        assert finding["kind"] == "race" and "tcgen05.commit" in finding["message"]
        assert name in KERNELS.read_text().splitlines()[finding["line"] - 1].partition("<-")[2]
