"""The lines with which a contract says what production code means."""

import json
import re
from pathlib import Path

import pytest

PYTHON, CUDA = (Path(__file__).with_name(f"contract_lines.{ending}") for ending in ("py", "cu"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lines")


@pytest.fixture(scope="module")
def results(kwitness, folder):
    _, results = kwitness.json("check", PYTHON, "--seed", 1, "--cases", 100, cwd=folder)
    return {target.rpartition(":")[2]: result for target, result in results.items()}


@pytest.mark.parametrize("name", re.findall(r"kwitness: (\w+)", PYTHON.read_text()))
def test_the_verdict(results, name):
    assert (results[name]["verdict"], results[name]["reason"]) == ("accept" if "good" in name else "reject", None)


def test_a_contract_with_no_reference_says_so(results):
    unchecked = {name for name, result in results.items() if not result["values_checked"]}
    assert unchecked == {"good_no_reference", "bad_no_reference", "bad_declared_shape"}
    assert results["bad_no_reference"]["findings"][0]["kind"] == "unwritten_output"
    assert results["bad_declared_shape"]["findings"][0]["kind"] == "wrong_signature"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("bad_any_stride", "x.stride(-1) == 1"),
        ("bad_padded_rows", "in x: f32[M, N] contiguous"),
        ("bad_offset", "in x: f32[1, N] contiguous aligned(16)"),
        ("bad_tail", "N % 32 == 0"),
        ("bad_long_rows", "N <= 64"),
        ("bad_values", None),
        ("bad_choice", None),
    ],
)
def test_a_rejection_for_a_layout_or_a_size_gives_the_line_that_excludes_it(results, name, line):
    assert results[name]["findings"][0]["excluding_line"] == line


def test_a_witness_has_the_choices_that_fail_and_replays(kwitness, results, folder):
    witness = results["bad_choice"]["findings"][0]["witness"]
    _, block, mode = json.loads((folder / witness).read_text())["arguments"]
    assert (block["value"], mode["value"]) == (16, "same")
    others = [results[name]["findings"][0]["witness"] for name in ("bad_padded_rows", "bad_offset", "bad_signed")]
    _, replayed = kwitness.json("replay", witness, *others, cwd=folder)
    assert [result["verdict"] for result in replayed.values()] == ["reject"] * 4


@pytest.mark.parametrize("unchecked", ["none", "x", "y"])
def test_cuda_buffers_are_only_as_aligned_as_the_contract_says(kwitness, tmp_path, monkeypatch, unchecked):
    monkeypatch.setenv("LAUNCHER", unchecked)
    _, results = kwitness.json("check", CUDA, "--seed", 1, "--cases", 200, cwd=tmp_path)
    (result,) = results.values()
    if unchecked == "none":
        assert (result["verdict"], result["reason"]) == ("accept", None)
        return
    (finding,) = result["findings"]
    assert finding["kind"] == "misaligned" and f"byte 4 of {unchecked}" in finding["message"]
    assert kwitness.run("report", finding["witness"], "-o", "repro.cu", cwd=tmp_path).returncode == 0
    assert re.search(rf"\* {unchecked} = .*/\*offset=\*/1\)", (tmp_path / "repro.cu").read_text())
