"""What only Triton's real compiler, and the PTX that it emits, can show."""

import json
from pathlib import Path

import pytest

KERNELS = Path(__file__).with_name("compiled.py")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("compiled")


@pytest.fixture(scope="module")
def results(kwitness, folder):
    _, results = kwitness.json("check", KERNELS, "--cases", 100, "--seed", 1, cwd=folder)
    return {target.rpartition(":")[2]: result for target, result in results.items()}


def line_of(text):
    return next(number for number, line in enumerate(KERNELS.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("bad_no_barrier", "race", "race"),
        ("bad_used_copy", "race", "race"),
        ("bad_racing_address", "mismatch", "race"),
        ("bad_duplicate_addresses", "race", "race"),
        ("bad_reduction_order", "mismatch", None),
        ("bad_false_hint", "misaligned", "alignment"),
        ("bad_kept_kernel", "out_of_bounds", "alignment"),
        ("bad_shared_memory", "launch_error", "launch_limit"),
    ],
)
def test_a_fault_of_the_compiled_code_is_rejected(results, name, kind, cause):
    result = results[name]
    assert result["verdict"] == "reject"
    assert (result["findings"][0]["kind"], result["findings"][0]["bug_class"]) == (kind, cause)


@pytest.mark.parametrize("name", ["good_barrier", "good_spare_threads", "good_local_memory", "hopper_only"])
def test_a_correct_kernel_passes_as_its_own_ptx(results, name):
    result, tally = results[name], results[name]["tally"]
    assert (result["verdict"], result["warnings"]) == ("accept", [])
    assert tally["ptx_cases"] > 0 and tally["variants_measured"] == tally["variants"] == 1
    assert (tally["ptx_arch"], tally["ptx_skip"]) == (None, None)


@pytest.mark.parametrize(("name", "kind"), [("warn_false_hint", "false_hint"), ("warn_spare_branch", "race")])
def test_what_does_no_harm_stays_a_warning(results, name, kind):
    assert results[name]["verdict"] == "accept"
    assert kind in [warning["kind"] for warning in results[name]["warnings"]]


def test_hoppers_products_run_as_their_own_code(results):
    result = results["good_tensor_cores"]
    assert (result["verdict"], result["tally"]["ptx_arch"]) == ("accept", None)
    assert result["tally"]["ptx_cases"] > 0


def test_a_race_shrinks_to_two_warps_and_names_both_lines(results, folder):
    finding = results["bad_no_barrier"]["findings"][0]
    witness = json.loads((folder / finding["witness"]).read_text())
    assert witness["platform"]["ptx"] is True
    assert {mark["line"] for mark in finding["marks"]} == {line_of("# the read"), line_of("# the write")}
    assert finding["dims"] == {"N": 33}


@pytest.mark.parametrize("name", ["bad_no_barrier", "bad_shared_memory", "bad_kept_kernel"])
def test_a_witness_replays(kwitness, results, folder, name):
    finding = results[name]["findings"][0]
    status, replayed = kwitness.json("replay", finding["witness"], cwd=folder)
    assert status == 1
    assert [result["findings"][0]["kind"] for result in replayed.values()] == [finding["kind"]]


def test_an_instruction_that_the_gpu_lacks_is_rejected(kwitness, folder):
    status, results = kwitness.json("check", f"{KERNELS}:hopper_only", "--arch", "sm_80", "--cases", 5, cwd=folder)
    (result,) = results.values()
    assert status == 1
    assert "sm_90" in result["findings"][0]["message"]
