"""`--device cuda` and `conform` on a real GPU."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu

HERE = Path(__file__).parent
KINDS = {
    "faults.py:copies": None,
    "faults.py:calls_cublas_and_autograd": None,
    "faults.py:uses_tma": None,
    "faults.py:copies_one_too_many": "out_of_bounds",
    "faults.py:writes_far_away": "out_of_bounds",
    "faults.py:skips_the_last": "unwritten_output",
    "faults.py:changes_its_input": "input_modified",
    "faults.py:loses_updates": "mismatch",
    "faults.py:suits_one_config": "unwritten_output",
    "faults.py:needs_many_sms": "unwritten_output",
    "faults.cu:copies_through_scratch": None,
    "faults.cu:calls_cublas": None,
    "faults.cu:overruns_scratch": "out_of_bounds",
    "faults.cu:writes_far_away": "out_of_bounds",
    "faults.cu:has_too_many_threads": "launch_error",
    "faults.cu:needs_many_sms": "unwritten_output",
    "faults.cu:waits_in_vain": "hang",
}


@pytest.fixture
def check(kwitness, tmp_path):
    def check(target, device):
        _, results = kwitness.json("check", HERE / target, "--device", device, "--seed=1", "--cases=100", cwd=tmp_path)
        [result] = results.values()
        return result

    return check


@pytest.fixture
def replay(kwitness, tmp_path):
    def replay(device):
        [result] = kwitness.json("replay", "--device", device, cwd=tmp_path)[1].values()
        return result

    return replay


@pytest.mark.parametrize("target", KINDS)
def test_the_gpu_shows_each_fault(check, target):
    result = check(target, "cuda")
    assert result["verdict"] == ("reject" if KINDS[target] else "accept"), result
    assert [finding["kind"] for finding in result["findings"]] == ([KINDS[target]] if KINDS[target] else [])


@pytest.mark.parametrize("target", ["faults.py:suits_one_config", "faults.cu:needs_many_sms"])
@pytest.mark.parametrize(("found_on", "replayed_on"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_witness_replays_on_the_other_device(check, replay, target, found_on, replayed_on):
    check(target, found_on)
    assert [finding["kind"] for finding in replay(replayed_on)["findings"]] == [KINDS[target]]


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="compute-sanitizer is not on the PATH")
@pytest.mark.parametrize("target", ["faults.py:reads_one_too_many", "faults.cu:races_unseen"])
def test_the_sanitizer_confirms_what_no_result_shows(check, replay, target):
    [found] = check(target, "cpu")["findings"]
    [confirmed] = replay("cuda")["findings"]
    assert confirmed["message"].startswith("compute-sanitizer says")
    assert confirmed["kind"] == found["kind"]


def test_a_fault_that_nothing_could_see_is_unknown(check, replay, tmp_path):
    path = tmp_path / check("faults.py:skips_the_last", "cpu")["findings"][0]["witness"]
    witness = json.loads(path.read_text())
    witness["contract"]["entry"], witness["finding"]["kind"] = "copies", "race"
    path.write_text(json.dumps(witness))
    assert replay("cpu")["verdict"] == "accept"
    assert "race need not show on a GPU" in replay("cuda")["reason"]


def test_the_devices_agree(kwitness, tmp_path):
    status, results = kwitness.json("conform", HERE / "faults.cu:copies_through_scratch", "--cases=50", cwd=tmp_path)
    assert (status, [result["identical"] for result in results.values()]) == (0, [50])
