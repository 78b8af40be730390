"""The corpus holds to its labels."""

import json
import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[3] / "corpus"
KERNELS = json.loads((CORPUS / "labels.json").read_text())["kernels"]
BROKEN = [kernel["file"] for kernel in KERNELS if not kernel["correct"]]
CORRECT = [kernel["file"] for kernel in KERNELS if kernel["correct"]]


def check(kwitness, witnesses, files, cases, cuda_cases=200):
    def run(*arguments):
        return kwitness.json("check", *arguments, "--seed", 1, "--corpus", witnesses, cwd=CORPUS)[1]

    results = run(*(file for file in files if file.endswith(".py")), "--cases", cases)
    # Most of a CUDA file's time goes to nvcc, which uses one core.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        cuda_files = (file for file in files if file.endswith(".cu"))
        for result in pool.map(lambda file: run(file, "--cases", cuda_cases, "--jobs", 1), cuda_files):
            results |= result
    return results


@pytest.fixture(scope="module")
def witnesses(tmp_path_factory):
    return tmp_path_factory.mktemp("witnesses")


@pytest.fixture(scope="module")
def broken(kwitness, witnesses):
    return check(kwitness, witnesses, BROKEN, 5000, cuda_cases=20000)


@pytest.fixture(scope="module")
def correct(kwitness, witnesses):
    # A case with a backward pass costs several times as much.
    slow = [file for file in CORRECT if file.startswith("gradients/")]
    quick = [file for file in CORRECT if file not in slow]
    return check(kwitness, witnesses, quick, 600) | check(kwitness, witnesses, slow, 100)


def test_every_kernel_is_labelled():
    files = [*CORPUS.glob("*/*.py"), *CORPUS.glob("*/*.cu")]
    assert sorted(BROKEN + CORRECT) == sorted(str(file.relative_to(CORPUS)) for file in files)


@pytest.mark.parametrize("file", BROKEN)
def test_a_broken_kernel_is_rejected(broken, file):
    assert broken[f"{file}:run"]["verdict"] == "reject"


@pytest.mark.parametrize("file", CORRECT)
def test_a_correct_kernel_is_accepted_without_warnings(correct, file):
    result = correct[f"{file}:run"]
    assert (result["verdict"], result["warnings"]) == ("accept", [])


def test_the_median_witness_is_tiny(broken):
    assert statistics.median(result["findings"][0]["elements"] for result in broken.values()) <= 16


def test_a_fault_that_leaves_a_counter_half_way_still_shrinks(broken):
    [finding] = broken["reduction/last_block_sum_no_fence.cu:run"]["findings"]
    assert (finding["kind"], finding["dims"]) == ("race", {"N": 33})


def test_a_line_that_only_branches_counts_as_reached(kwitness, tmp_path):
    report = kwitness.run("check", CORPUS / "reduction/locked_max.cu", "--seed", 1, "--cases", 100, cwd=tmp_path).stdout
    assert report.startswith("accept") and "never reached" not in report


def test_every_witness_fails_again_on_replay(kwitness, witnesses, broken):
    status, results = kwitness.json("replay", witnesses, cwd=CORPUS)
    assert status == 1
    assert {result["verdict"] for result in results.values()} == {"reject"}
