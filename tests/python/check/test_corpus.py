"""The corpus holds to its labels, and the search finds its bugs.

`make test` takes every eighth correct kernel, with its broken twins. `make test-sweeps` takes them all.
"""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[3] / "corpus"
KERNELS = json.loads((CORPUS / "labels.json").read_text())["kernels"]


@pytest.fixture(scope="module")
def sample(tmp_path_factory, sweeps):
    """A copy of the corpus, and the labels of the kernels in it."""
    correct = [kernel["file"] for kernel in KERNELS if kernel["correct"]]
    chosen = {*correct[:: 1 if sweeps else 8], "reduction/last_block_sum.cu"}
    kept = [kernel for kernel in KERNELS if (kernel["twin"] or kernel["file"]) in chosen]
    folder = shutil.copytree(CORPUS, tmp_path_factory.mktemp("sample") / "corpus")
    (folder / "labels.json").write_text(json.dumps({"labelled_by": "model", "kernels": kept}))
    for file in [folder / kernel["file"] for kernel in KERNELS if kernel not in kept]:
        file.unlink()
        shutil.rmtree(folder / "witnesses" / f"{file.stem}.run", ignore_errors=True)
    return folder, kept


@pytest.fixture(scope="module")
def verified(kwitness, sample, tmp_path_factory):
    options = ["--strict", "--cases", "200", "--corpus", tmp_path_factory.mktemp("found"), "--python", sys.executable]
    line = [kwitness.path, "corpus", "verify", ".", "--json", *options]
    return kwitness.parse("corpus", subprocess.run(line, cwd=sample[0], capture_output=True, timeout=1800).stdout)


def test_every_label_holds(verified, sample):
    assert [(r["target"], r["reason"]) for r in verified["results"] if r["verdict"] != "accept"] == []
    assert len(verified["results"]) == len(sample[1])


def test_every_bug_has_one_witness_and_a_correct_twin(verified):
    correct = {entry["file"] for entry in verified["entries"] if entry["correct"]}
    broken = [entry for entry in verified["entries"] if not entry["correct"]]
    assert [entry["file"] for entry in broken if len(entry["witnesses"]) != 1 or entry["twin"] not in correct] == []


def test_the_readme_counts_the_bug_classes():
    readme = (CORPUS / "README.md").read_text()
    counts = Counter(kernel["bug_class"] for kernel in KERNELS if not kernel["correct"])
    assert [name for name, count in counts.items() if f"| `{name}` | {count} |" not in readme] == []


@pytest.fixture(scope="module")
def hard(verified):
    """The bugs that need more than a few elements, and the first of each class in each language."""
    broken = [entry for entry in verified["entries"] if not entry["correct"]]
    firsts = {(entry["bug_class"], entry["language"]): entry for entry in reversed(broken)}.values()
    sizes = {entry["file"]: entry["witnesses"][0]["elements"] for entry in broken}
    return {entry["file"]: sizes[entry["file"]] for entry in broken if sizes[entry["file"]] > 16 or entry in firsts}


@pytest.fixture(scope="module")
def searched(kwitness, hard, tmp_path_factory):
    options = ["--seed", 1, "--cases", 20000, "--corpus", tmp_path_factory.mktemp("witnesses")]
    return kwitness.json("check", *hard, *options, cwd=CORPUS)[1]


def test_the_search_finds_them_unaided(searched, hard):
    assert [file for file in hard if searched[f"{file}:run"]["verdict"] != "reject"] == []


def test_most_shrink_as_far_as_their_stored_witness(searched, hard):
    larger = [file for file, size in hard.items() if searched[f"{file}:run"]["findings"][0]["elements"] > size]
    assert len(larger) <= len(hard) // 5, larger


def test_a_fault_that_leaves_a_counter_half_way_still_shrinks(searched):
    [finding] = searched["reduction/last_block_sum_no_fence.cu:run"]["findings"]
    assert (finding["kind"], finding["dims"]) == ("race", {"N": 33})


def test_a_line_that_only_branches_counts_as_reached(kwitness, tmp_path):
    report = kwitness.run("check", CORPUS / "reduction/locked_max.cu", "--seed", 1, "--cases", 100, cwd=tmp_path).stdout
    assert report.startswith("accept") and "never reached" not in report
