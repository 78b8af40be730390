"""One call leaves state behind that breaks another."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PYTHON, CUDA = (Path(__file__).with_name(f"sequences.{ending}") for ending in ("py", "cu"))

# name: the kind, the cause, the sizes of the earlier calls and of the last, and the witness's flag
BUGS = {
    "bad_stale_padding": ("mismatch", "kept_state", [2, 1], None),
    "bad_cache_key": ("mismatch", "kept_state", [1, 1], None),
    "bad_first_call": ("out_of_bounds", "kept_state", [16, 1], None),
    "bad_kept_result": ("result_modified", "kept_state", [1, 1], None),
    "bad_backward_into_output": ("result_modified", None, [1], None),
    "bad_second_backward": ("mismatch", "kept_state", [1], "second_backward"),
    "bad_saved_globally": ("mismatch", "kept_state", [1, 1], "interleaved"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sequences")


@pytest.fixture(scope="module")
def results(kwitness, folder):
    _, results = kwitness.json("check", PYTHON, "--seed", 1, "--cases", 150, cwd=folder)
    return {target.rpartition(":")[2]: result for target, result in results.items()}


def stored(folder, result):
    (finding,) = result["findings"]
    witness = json.loads((folder / finding["witness"]).read_text())
    earlier = witness.get("earlier_calls") or [witness[key] for key in witness.keys() & {"earlier_call"}]
    return finding, witness, [call["dims"]["N"] for call in (*earlier, witness)]


@pytest.mark.parametrize("name", re.findall(r"kwitness: (good_\w+)", PYTHON.read_text()))
def test_state_that_does_no_harm_or_is_declared_is_accepted(results, name):
    assert (results[name]["verdict"], results[name]["reason"]) == ("accept", None)


@pytest.mark.parametrize("name", BUGS)
def test_the_witness_has_the_smallest_calls_that_it_needs(results, folder, name):
    finding, witness, sizes = stored(folder, results[name])
    flag = next((key for key in ("second_backward", "interleaved") if witness.get(key)), None)
    assert (finding["kind"], finding["bug_class"], sizes, flag) == BUGS[name]


def test_a_witness_may_have_several_earlier_calls(results, folder):
    assert sorted(stored(folder, results["bad_third_call"])[2]) == [1, 2, 3]


def test_kept_memory_stays_poison_until_it_is_written(results, folder):
    finding, _, sizes = stored(folder, results["bad_unwritten"])
    assert finding["kind"] in ("uninitialized", "non_finite") and sizes == [1]


def test_every_witness_replays(kwitness, results, folder):
    witnesses = [finding["witness"] for result in results.values() for finding in result["findings"]]
    _, replayed = kwitness.json("replay", *witnesses, cwd=folder)
    assert [result["verdict"] for result in replayed.values()] == ["reject"] * len(witnesses)


def test_reproducers_fail_too(kwitness, results, folder):
    claims = {
        "bad_kept_result": "a later call changes",
        "bad_backward_into_output": "the backward pass changes",
        "bad_second_backward": "x.grad[0] is",
        "bad_saved_globally": "x.grad[0] is",
    }
    for name in claims:
        kwitness.run("report", results[name]["findings"][0]["witness"], "-o", f"{name}.py", cwd=folder)
    # Importing torch takes seconds, so each run is a fork.
    driver = (
        "import os, runpy, sys, torch, triton.runtime.interpreter\n"
        "for file in sys.argv[1:]:\n"
        "    sys.argv = [file]\n"
        "    os.wait() if os.fork() else runpy.run_path(file, run_name='__main__')\n"
    )
    line = [sys.executable, "-c", driver, *(f"{name}.py" for name in claims)]
    done = subprocess.run(line, cwd=folder, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True)
    ends = [text for text in done.stdout.splitlines() if not text.startswith("witness")]
    assert len(ends) == len(claims), done.stderr
    for end, claim in zip(ends, claims.values(), strict=True):
        assert end.startswith(f"FAIL    {claim}"), done.stderr


@pytest.fixture
def check_cuda(kwitness, tmp_path, monkeypatch):
    def check(launcher):
        monkeypatch.setenv("LAUNCHER", launcher)
        _, results = kwitness.json("check", CUDA, "--seed", 1, "--cases", 200, cwd=tmp_path)
        return next(iter(results.values()))

    return check


@pytest.mark.parametrize("launcher", ["clears", "reads_written"])
def test_correct_cuda_state_is_accepted(check_cuda, launcher):
    assert check_cuda(launcher)["verdict"] == "accept"


@pytest.mark.parametrize(
    ("launcher", "kind", "sizes"),
    [
        ("carries", "mismatch", [3, 1]),
        ("sizes_once", "out_of_bounds", [1, 2]),
        ("keeps_a_pointer", "out_of_bounds", [1, 1]),
        ("reads_unwritten", "uninitialized", [3]),
    ],
)
def test_cuda_state(check_cuda, tmp_path, launcher, kind, sizes):
    finding, _, found = stored(tmp_path, check_cuda(launcher))
    assert (finding["kind"], found) == (kind, sizes)


def test_a_cuda_reproducer_makes_the_earlier_call(kwitness, check_cuda, tmp_path):
    witness = check_cuda("carries")["findings"][0]["witness"]
    assert kwitness.run("report", witness, "-o", "repro.cu", cwd=tmp_path).returncode == 0
    assert re.findall(r"int64_t N = (\d+)", (tmp_path / "repro.cu").read_text()) == ["3", "1"]
