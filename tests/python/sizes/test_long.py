"""A search runs `try` lines and long sizes, on a sample of programs where all would cost too much."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sizes")
    shutil.copy(Path(__file__).with_name("long.py"), folder)
    return folder


def check(kwitness, folder, name, cases=24):
    target = f"long.py:{name}"
    return kwitness.json("check", target, "--seed", 1, "--cases", cases, "--jobs", 1, cwd=folder)[1][target]


@pytest.mark.parametrize(("name", "length"), [("good_attention", 12000), ("good_rectified", 8000)])
def test_a_sample_of_a_correct_kernel_passes(kwitness, folder, name, length):
    result = check(kwitness, folder, name)
    assert result["verdict"] == "accept"
    assert (result["tally"]["largest_dims"], result["tally"]["sampled"]) == ({"L": length}, 1)


@pytest.mark.sweep
def test_a_bug_past_4096_keys_has_a_witness_that_replays(kwitness, folder):
    [finding] = check(kwitness, folder, "bad_attention")["findings"]
    assert finding["kind"] == "mismatch"
    assert 4096 <= finding["index"][0] < finding["dims"]["L"] < 6000
    assert json.loads((folder / finding["witness"]).read_text())["sampled"]
    assert kwitness.run("replay", finding["witness"], cwd=folder).returncode == 1


def test_the_minimum_of_millions_of_integers_is_exact(kwitness, folder):
    result = check(kwitness, folder, "good_least_integer")
    assert (result["verdict"], result["tally"]["largest_dims"]) == ("accept", {"N": 2_200_000})


def test_each_dim_goes_to_its_bound(kwitness, folder):
    [finding] = check(kwitness, folder, "bad_chunk_count", cases=700)["findings"]
    assert finding["dims"] == {"M": 1, "N": 255 * 1024 + 1}


def test_the_report_names_a_constant_that_was_not_passed(kwitness, folder):
    assert check(kwitness, folder, "short_of_a_chunk")["tally"]["unpassed"] == {"N": 3_000_000}


def test_a_try_line_that_cannot_run_is_no_accept(kwitness, folder):
    result = check(kwitness, folder, "too_large_to_try")
    assert result["verdict"] == "unknown"
    assert "`try`" in result["reason"]
