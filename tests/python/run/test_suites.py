"""`kwitness run -m pytest` and `pytest --kwitness-run`, and what becomes of their witnesses."""

import json
import re
import shutil
import sys

import pytest


def outcomes(output):
    return {name: outcome.lower() for name, outcome in re.findall(r"::(test_\S+) ([A-Z]+)", output)}


@pytest.fixture(scope="module")
def watched(project):
    return project.run("--time", "0.2", "-m", "pytest", "suite.py", "garbage.py", "-v", "-rs")


def finding_of(watched, kernel):
    [finding] = watched[1][kernel]["findings"]
    return finding


def witness_of(project, watched, kernel):
    return json.loads((project.folder / finding_of(watched, kernel)["witness"]).read_text())


def test_each_test_has_the_outcome_in_its_name(watched):
    status, _, output = watched
    found = outcomes(output)
    assert len(found) == 71, output
    assert found == {name: name.split("_")[1] for name in found}, output
    assert status == 1
    assert re.search(r"SKIPPED.*a launch of _iterate is too large to run here, so only \d+ of its 4096", output)


def test_each_kernel_has_a_verdict(watched):
    seen = {name: (result["verdict"], *(f["kind"] for f in result["findings"])) for name, result in watched[1].items()}
    assert seen == {
        "_double": ("accept",),
        "_overread": ("reject", "out_of_bounds"),
        "_move": ("reject", "race"),
        "_accumulate": ("reject", "uninitialized"),
        "_reverse": ("reject", "race"),
        "_lookup": ("reject", "uninitialized"),
        "_gather_rows": ("reject", "out_of_bounds"),
        "test_failed_local_kernel.strided": ("reject", "out_of_bounds"),
        "_iterate": ("unknown",),
        "_maximum": ("reject", "uninitialized"),
        "_block_sum": ("reject", "out_of_bounds"),
        "_block_max": ("reject", "out_of_bounds"),
        "_save_to_slots": ("reject", "race"),
        "_copy": ("reject", "race", "race", "unwritten_output"),
    }
    assert not any(result["values_checked"] for result in watched[1].values())


def test_it_lists_what_no_test_reached(project, watched):
    lines = (project.folder / "ops.py").read_text().splitlines()
    tally = watched[1]["_double"]["tally"]
    assert ["never reached" in lines[place["line"] - 1] for place in tally["unreached_lines"]] == [True]
    assert any("some" in mask["states"] for mask in tally["unreached_masks"])


def test_a_bug_is_reported_once_with_its_smallest_launch(project, watched):
    assert len(finding_of(watched, "_overread")["tests"]) == 6
    witness = witness_of(project, watched, "_overread")
    assert witness["arguments"][0]["shape"] == [100]
    assert witness["launch"]["programs"] == [witness["launch"]["grid"][0] - 1]
    assert len(list(project.folder.glob("witnesses/ops._overread/*"))) == 1


def test_kernels_share_the_witness_of_a_function_that_both_call(watched):
    first, second = (finding_of(watched, kernel) for kernel in ("_block_max", "_block_sum"))
    assert first["witness"] == second["witness"] and first["tests"] != second["tests"]


def test_a_race_on_one_slot_says_what_to_do_if_that_is_padding(watched):
    assert "padding" in finding_of(watched, "_save_to_slots")["fix"]
    assert "padding" not in finding_of(watched, "_move")["fix"]


def test_a_race_between_streams_has_the_other_side_in_its_witness(project, watched):
    files = [project.folder / race["witness"] for race in watched[1]["_copy"]["findings"][:2]]
    rivals = [json.loads(file.read_text())["launch"]["details"]["rival"] for file in files]
    assert [(rival["name"], rival["is_first"]) for rival in rivals] == [("torch's ones", True), ("torch's add_", False)]


def test_a_write_past_a_view_is_a_warning(watched):
    [warning] = watched[1]["_copy"]["warnings"]
    assert warning["kind"] == "out_of_bounds" and "element 50 of the storage of y_ptr" in warning["message"]


def test_a_witness_keeps_shared_storage_and_the_two_programs_that_race(project, watched):
    witness = witness_of(project, watched, "_move")
    assert [argument["name"] for argument in witness["arguments"]] == ["from_ptr", "n"]
    first, second = witness["launch"]["programs"]
    assert abs(first - second) == 1


def test_witnesses_replay_elsewhere_until_their_kernels_are_fixed(project, watched, kwitness, tmp_path):
    shutil.copytree(project.folder, tmp_path, dirs_exist_ok=True)
    source = (tmp_path / "ops.py").read_text()
    source = source.replace("i)  # no mask", "i, mask=i < n)").replace("tl.load(sum_ptr + i) + ", "")
    source = source.replace(
        "    tl.store(y_ptr + i, tl.load(scr", "    tl.debug_barrier(); tl.store(y_ptr + i, tl.load(scr"
    )
    (tmp_path / "ops.py").write_text("\n\n" + source.replace("def _lookup(index_ptr", "def _lookup(n, index_ptr"))
    _, results = kwitness.json("replay", "--jobs", 1, cwd=tmp_path)
    assert {target.rpartition(":")[2]: result["verdict"] for target, result in results.items()} == {
        **dict.fromkeys(["_overread", "_accumulate", "_reverse"], "accept"),
        **dict.fromkeys(["_move", "_gather_rows", "test_failed_local_kernel.strided"], "reject"),
        **dict.fromkeys(["_maximum", "_block_max", "_save_to_slots", "_copy"], "reject"),
        "_lookup": "unknown",
    }


def test_a_witness_is_written_up_and_reproduced(project, watched, kwitness):
    witness = finding_of(watched, "_overread")["witness"]
    for output in ("bug.html", "bug.py"):
        assert kwitness.run("report", witness, "-o", output, cwd=project.folder).returncode == 0
    assert "_overread[(" in (project.folder / "bug.html").read_text()
    done = project.start(sys.executable, "bug.py")
    assert done.returncode == 1 and "past the end" in done.stdout, done.stdout + done.stderr


def test_a_script_goes_on_past_a_known_bug(project, watched):
    (project.folder / "known.txt").write_text(finding_of(watched, "_overread")["witness"] + "\n")
    lines = ["import torch, ops", "assert ops.overread(torch.ones(70, device='cuda')).sum() == 70", "exit(5)"]
    (project.folder / "script.py").write_text("\n".join(lines))
    status, results, _ = project.run("--known", "known.txt", "script.py")
    assert (status, results["_overread"]["verdict"]) == (2, "known")
    assert "status 5" in results["script.py"]["reason"]


def test_the_plugin_works_with_xdist_and_known_failures(project, watched):
    (project.folder / "known.txt").write_text(finding_of(watched, "_overread")["witness"] + "\n")
    before = sorted(project.folder.glob("witnesses/*/*"))
    chosen = ["-k", "overread or shift or passed_double or shared_function", "-n", "2", "--kwitness-known=known.txt"]
    done = project.start(sys.executable, "-m", "pytest", "--kwitness-run", "suite.py", *chosen)
    assert done.returncode == 1
    assert "3 failed, 2 passed, 3 xfailed" in done.stdout, done.stdout
    for line in ("accept  ops.py:_double   2 launches", "known   ops.py:_overread", "reject  ops.py:_move"):
        assert line in done.stdout
    assert re.search(r"_block_sum .*\s+it shares the out_of_bounds at ops.py:\d+ with ops.py:_block_max", done.stdout)
    assert sorted(project.folder.glob("witnesses/*/*")) == before
