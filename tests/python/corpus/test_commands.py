"""`kwitness corpus list`, `verify` and `export`, on small folders made of the repository's kernels."""

import csv
import json
import shutil
import subprocess
import sys

import pytest

RIGHT, RACY, NEGATIVE = (f"reduction/warp_argmax{mistake}.cu" for mistake in ("", "_lockstep", "_smallest_float"))


@pytest.fixture
def folder(kwitness, tmp_path):
    """A labelled corpus. Its kernels are links, so that the compile cache has them."""
    source, folder = kwitness.root / "corpus", tmp_path / "mine"
    (folder / "reduction").mkdir(parents=True)
    for file in (RIGHT, RACY, NEGATIVE):
        (folder / file).symlink_to(source / file)
    for witnesses in ("warp_argmax_lockstep.run", "warp_argmax_smallest_float.run"):
        shutil.copytree(source / "witnesses" / witnesses, folder / "witnesses" / witnesses)
    labels = json.loads((source / "labels.json").read_text())["kernels"]
    write_labels(folder, [label for label in labels if label["file"] in (RIGHT, RACY, NEGATIVE)])
    return folder


def write_labels(folder, labels):
    (folder / "labels.json").write_text(json.dumps({"kernels": labels}))


def relabel(folder, file, **changes):
    labels = json.loads((folder / "labels.json").read_text())["kernels"]
    write_labels(folder, [label | changes if label["file"] == file else label for label in labels])


@pytest.fixture
def corpus(kwitness, tmp_path):
    def corpus(command, *arguments):
        options = () if command == "list" else ("--cases", "20", "--python", sys.executable)
        line = [kwitness.path, "corpus", command, *arguments, *options, "--json"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        return done.returncode, kwitness.parse("corpus", done.stdout)

    return corpus


def failures(report):
    return [(result["verdict"], result["reason"]) for result in report["results"] if result["verdict"] != "accept"]


@pytest.mark.parametrize(
    ("file", "changes", "cause"),
    [
        (RACY, {"correct": True}, "it is labelled correct, but thread"),
        (RIGHT, {"correct": False}, "it is labelled broken, but has no witness and passes 20 cases"),
        (NEGATIVE, {"twin": NEGATIVE}, "does not pass on the twin"),
    ],
)
@pytest.mark.sweep
def test_a_false_label_fails(corpus, folder, file, changes, cause):
    relabel(folder, file, **changes)
    status, report = corpus("verify", folder)
    [(verdict, reason)] = failures(report)
    assert (status, verdict) == (1, "reject") and cause in reason


@pytest.mark.parametrize(("instead", "cause"), [(RIGHT, "no longer fails"), (RACY, "no longer shows mismatch")])
def test_a_bug_that_is_gone_or_is_another_fails(corpus, folder, instead, cause):
    [witness] = folder.glob("witnesses/*smallest_float*/*")
    witness.write_text(witness.read_text().replace(NEGATIVE, instead))
    status, report = corpus("verify", witness.parent)
    assert status == 1 and cause in failures(report)[0][1]


def test_a_bug_with_no_witness_is_searched_for_and_a_kernel_with_no_label_is_unknown(corpus, folder):
    shutil.rmtree(folder / "witnesses")
    assert corpus("verify", folder)[0] == 0
    write_labels(folder, [{"file": RIGHT, "correct": True}, {"file": RACY, "correct": False}])
    status, report = corpus("verify", folder)
    assert (status, failures(report)) == (3, [("unknown", "it has a contract, but no label")])


def test_a_damaged_witness_is_an_error_and_the_rest_is_listed(corpus, folder):
    next(folder.glob("witnesses/*lockstep*/*")).write_text("{")
    status, report = corpus("list", folder / "witnesses")
    [entry] = report["entries"]
    assert (status, entry["correct"], entry["witnesses"][0]["elements"]) == (2, None, 1)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([{"file": RIGHT, "correct": "yes"}], "kernels[0].correct"),
        ([{"file": RIGHT, "correct": True}, {"file": f"./{RIGHT}", "correct": False}], "is labelled twice"),
    ],
)
def test_bad_labels_are_refused_by_key(corpus, folder, labels, cause):
    write_labels(folder, labels)
    status, report = corpus("list", folder)
    assert status == 2 and cause in report["results"][0]["reason"]


def test_the_export_measures_what_an_ordinary_test_sees(corpus, folder):
    assert corpus("export", folder, "-o", folder / "rows.jsonl")[0] == 0
    right, negative, racy = map(json.loads, (folder / "rows.jsonl").read_text().splitlines())
    columns = ("litmus_verdict", "standard_test_detects", "numerically_observable", "why_standard_misses")
    assert [[row[column] for column in columns] for row in (right, negative, racy)] == [
        ["accept", False, None, None],
        ["reject", False, True, "it needs other values"],
        ["reject", False, False, "the numbers are right"],
    ]
    assert (right["source"], right["triton_source"]) == ((folder / RIGHT).read_text(), None)
    assert json.loads(negative["witness_dims"]) == {"M": 1, "N": 1}
    assert json.loads(negative["witness_inputs"])[0]["values"] == [0]
    # No element beats the start, so the column is N where it should be 0.
    assert (negative["witness_max_abs_error"], racy["witness_max_abs_error"]) == (1, 0)


def test_csv_cells_stay_text(corpus, folder):
    relabel(folder, RIGHT, summary=' =SUM(1, 2)\n"', family="1e5", looks_wrong="@x", report="plain, text")
    assert corpus("export", folder, "-o", folder / "rows.CSV")[0] == 0
    with open(folder / "rows.CSV", newline="") as file:
        row = next(csv.DictReader(file))
    cells = [row[key] for key in ("summary", "family", "looks_wrong", "report", "correct", "witness_dims")]
    assert cells == ["' =SUM(1, 2)\n\"", "'1e5", "'@x", "plain, text", "true", ""]
