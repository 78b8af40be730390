"""The default check finds offsets that wrap in 32 bits, and grids that CUDA refuses."""

import json
import math
import shutil
from pathlib import Path

import pytest

SOURCES = ("offsets.py", "offsets.cu")

# The operation that wraps, and the fewest elements that the largest tensor then spans.
WRAPS = {
    "offsets.py:narrow_rows": ("multiplication", 2**31),
    "offsets.py:operator": ("multiplication", 2**31),
    "offsets.py:backward": ("multiplication", 2**31),
    "offsets.py:strided": ("multiplication", 2**31),
    "offsets.py:persistent": ("multiplication", 2**31),
    "offsets.py:embed": ("multiplication", 2**31),
    "offsets.py:masking": ("multiplication", 2**31),
    "offsets.py:half_bounded_rows": ("multiplication", 2**31),
    "offsets.py:idle_end": ("multiplication", 2**31),
    "offsets.py:late_while": ("multiplication", 2**31),
    "offsets.cu:late_trip": ("addition", 2**31 - 2049),
    "offsets.cu:signed_rows": ("multiplication", 2**31),
    "offsets.cu:unsigned_rows": ("multiplication", 2**32),
}
FAILED_CALLS = {
    "offsets.cu:second_axis": "65536 programs on axis 1",
    "offsets.cu:negative_grid": "the grid has -",
    "offsets.cu:negative_size": "a size of -",
}
SOUND = [
    "offsets.py:wide_rows",
    "offsets.py:hashing",
    "offsets.py:cancelling",
    "offsets.cu:wide_rows",
    "offsets.cu:unsigned_enough",
    "offsets.cu:hashed",
    "offsets.cu:wide_trips",
]
NOT_PROBED = {
    "offsets.py:bounded": "below 2^31 elements",
    "offsets.py:refusing": "too large",
    "offsets.py:cloning": "torch's clone",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("huge")
    for name in SOURCES:
        shutil.copy(Path(__file__).with_name(name), folder)
    return folder


@pytest.fixture(scope="module")
def results(kwitness, folder):
    return kwitness.json("check", *SOURCES, "--seed", 1, "--cases", 30, "--jobs", 1, cwd=folder)[1]


def only_warning(result):
    [warning] = result["warnings"]
    assert (result["verdict"], warning["kind"], warning["bug_class"]) == ("accept", "index_overflow", "index_overflow")
    assert warning["fix"]
    return warning


@pytest.mark.parametrize("target", WRAPS)
def test_the_operation_that_wraps_is_named(folder, results, target):
    warning = only_warning(results[target])
    operation, limit = WRAPS[target]
    assert operation in warning["message"]
    assert (folder / warning["file"]).read_text().splitlines()[warning["line"] - 1].endswith("wraps")

    text = (folder / warning["witness"]).read_text()
    assert len(text) < 4096
    assert limit < max(argument["storage"] for argument in json.loads(text)["arguments"]) < 1.07 * limit
    assert warning["elements"] == sum(math.prod(argument["shape"]) for argument in json.loads(text)["arguments"])


@pytest.mark.parametrize("target", FAILED_CALLS)
def test_a_call_that_fails_only_at_a_huge_size_is_a_warning(results, target):
    assert FAILED_CALLS[target] in only_warning(results[target])["message"]


@pytest.mark.parametrize(
    ("target", "words"),
    [("offsets.py:bounded_rows", "multiplication that wraps"), ("offsets.py:second_axis", "65536 programs on axis 1")],
)
def test_within_written_bounds_it_rejects(kwitness, folder, results, target, words):
    [finding] = results[target]["findings"]
    assert (results[target]["verdict"], finding["kind"]) == ("reject", "index_overflow")
    assert words in finding["message"]
    assert kwitness.run("replay", finding["witness"], cwd=folder).returncode == 1


def test_a_tensor_of_exactly_2_to_the_31_elements_passes(results):
    result = results["offsets.py:just_fits"]
    assert (result["verdict"], result["warnings"]) == ("accept", [])


def test_a_warning_is_one_line(kwitness, folder):
    report = kwitness.run("check", "offsets.py:narrow_rows", "--seed", 1, "--cases", 30, cwd=folder).stdout
    [line] = [line for line in report.splitlines() if "offsets.py:13" in line]
    assert "holds   below M = 46342, N = 46342" in line


@pytest.mark.parametrize("target", SOUND)
def test_wide_offsets_and_harmless_wraps_pass(results, target):
    assert (results[target]["verdict"], results[target]["warnings"]) == ("accept", [])
    assert results[target]["tally"]["huge_inputs"] > 0
    assert "kwitness itself" not in (results[target]["tally"]["huge_skip"] or "")


@pytest.mark.parametrize("target", NOT_PROBED)
def test_the_report_says_why_there_was_no_probe(results, target):
    result = results[target]
    assert (result["verdict"], result["warnings"], result["tally"]["huge_inputs"]) == ("accept", [], 0)
    assert NOT_PROBED[target] in result["tally"]["huge_skip"]


@pytest.mark.parametrize(
    ("target", "bug", "fix"),
    [("offsets.py:narrow_rows", "wide=False", "wide=True"), ("offsets.cu:signed_rows", "rows<int>", "rows<int64_t>")],
)
def test_a_witness_fails_strictly_until_the_fix(kwitness, folder, results, tmp_path, target, bug, fix):
    copy = shutil.copytree(folder, tmp_path / "copy")
    warning = only_warning(results[target])
    done = kwitness.run("replay", warning["witness"], "--strict", cwd=copy)
    assert done.returncode == 1
    assert "x: f32[46342, 46342] = all 1" in done.stdout

    source = copy / warning["file"]
    source.write_text(source.read_text().replace(bug, fix))
    status, replayed = kwitness.json("replay", warning["witness"], "--strict", cwd=copy)
    assert (status, replayed[target]["warnings"]) == (0, [])
