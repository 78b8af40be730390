"""Witnesses are found once; their sources then change in every way, and one replay judges them all."""

import json
import shutil

import pytest

QUICK = ("--seed", "1", "--cases", "200")
WRONG_FROM_THIRD = {"value": "2 * x + (i >= 2)"}
WRONG_IF_BLOCK_8 = {"value": "2 * x + (BLOCK == 8)", "blocks": [4, 8]}
FAILS_WHEN_CALLED_AGAIN = {"prologue": "assert not vars(run); run.called = True"}

# A kernel's name: how it is when it is checked, and when it is replayed.
HISTORIES = {
    "unfixed": (WRONG_FROM_THIRD, WRONG_FROM_THIRD),
    "fixed": (WRONG_FROM_THIRD, {}),
    "other_bug": (WRONG_FROM_THIRD, {"mask": "i <= n"}),
    "narrowed": (WRONG_FROM_THIRD, {**WRONG_FROM_THIRD, "most": 2}),
    "deleted": (WRONG_FROM_THIRD, None),
    "second_call": (FAILS_WHEN_CALLED_AGAIN, FAILS_WHEN_CALLED_AGAIN),
    "reordered_configs": (WRONG_IF_BLOCK_8, {**WRONG_IF_BLOCK_8, "blocks": [16, 4, 8]}),
    "bad_config_removed": (WRONG_IF_BLOCK_8, {**WRONG_IF_BLOCK_8, "blocks": [4, 16]}),
    "bad_config_renumbered": (WRONG_IF_BLOCK_8, {"value": "2 * x + (BLOCK == 32)", "blocks": [4, 16, 32]}),
}


@pytest.fixture(scope="module")
def checked(kwitness, write_kernel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    for name, (before, _) in HISTORIES.items():
        write_kernel(folder / f"{name}.py", **before)
    status, results = kwitness.json("check", ".", *QUICK, cwd=folder)
    assert (status, {result["verdict"] for result in results.values()}) == (1, {"reject"})
    return folder


@pytest.fixture(scope="module")
def replayed(kwitness, write_kernel, checked, tmp_path_factory):
    """Replays a copy in another place. The sources left behind still fail, so reading one would show."""
    folder = shutil.copytree(checked, tmp_path_factory.mktemp("moved") / "else where")
    for name, (_, after) in HISTORIES.items():
        (folder / f"{name}.py").unlink()
        if after is not None:
            write_kernel(folder / f"{name}.py", **after)
    (folder / "witnesses/race-0000.json").write_text('{\n"format": "kwitness-witness",\n<<<<<<< HEAD\n')
    status, results = kwitness.json("replay", cwd=folder)
    assert status == 2
    return results


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("unfixed", "reject"),
        ("fixed", "accept"),
        ("other_bug", "reject"),
        ("narrowed", "unknown"),
        ("deleted", "error"),
        ("second_call", "reject"),
        ("reordered_configs", "reject"),
        ("bad_config_removed", "accept"),
        ("bad_config_renumbered", "reject"),
    ],
)
def test_verdict(replayed, name, verdict):
    assert replayed[f"{name}.py:run"]["verdict"] == verdict


def test_a_finding_is_todays_not_the_saved_one(replayed):
    assert replayed["other_bug.py:run"]["findings"][0]["kind"] == "out_of_bounds"


def test_an_excluded_input_names_the_constraint(replayed):
    assert "N <= 2" in replayed["narrowed.py:run"]["reason"]


def test_every_config_is_tried_only_when_the_saved_one_is_gone(replayed):
    assert replayed["reordered_configs.py:run"]["cases"] == 1
    assert replayed["bad_config_removed.py:run"]["cases"] == 2


def test_a_damaged_witness_names_its_line(replayed):
    assert replayed["witnesses/race-0000.json"]["reason"].startswith("witnesses/race-0000.json:3:1: ")


def test_nothing_to_replay_is_an_error(kwitness, tmp_path):
    assert kwitness.run("replay", cwd=tmp_path).returncode == 2
    (tmp_path / "witnesses").mkdir()
    assert kwitness.run("replay", cwd=tmp_path).returncode == 2


def test_checking_again_keeps_one_witness_per_bug(kwitness, write_kernel, checked, tmp_path):
    folder = shutil.copytree(checked, tmp_path / "again")

    def sizes(name):
        files = (folder / "witnesses" / f"{name}.run").iterdir()
        return {file.name: json.loads(file.read_text())["dims"]["N"] for file in files}

    before = {name: sizes(name) for name in ("unfixed", "fixed", "narrowed")}
    write_kernel(folder / "narrowed.py", value="2 * x + 1")  # The old input still fails, and so does a smaller one.
    write_kernel(folder / "fixed.py", value="2 * x + (i >= 5)")  # The old input passes, and a larger one fails.
    done = kwitness.run("check", "unfixed.py", "fixed.py", "narrowed.py", "--seed", 2, "--cases", 200, cwd=folder)

    assert done.returncode == 1
    assert "next    kwitness replay witnesses --python" in done.stdout
    assert sizes("unfixed") == before["unfixed"]
    assert sizes("narrowed") == dict.fromkeys(before["narrowed"], 1)
    assert sizes("fixed").items() > before["fixed"].items()


def test_a_warning_rejects_only_under_strict(kwitness, write_kernel, tmp_path):
    write_kernel(tmp_path / "hint.py")
    source = (tmp_path / "hint.py").read_text()
    (tmp_path / "hint.py").write_text(source.replace("    i = ", "    tl.assume(n != 2)\n    i = "))

    for command in (("check", "hint.py", *QUICK), ("replay",)):
        status, results = kwitness.json(*command, cwd=tmp_path)
        assert (status, [warning["kind"] for warning in results["hint.py:run"]["warnings"]]) == (0, ["false_hint"])
    status, results = kwitness.json("replay", "--strict", cwd=tmp_path)
    assert (status, [finding["kind"] for finding in results["hint.py:run"]["findings"]]) == (1, ["false_hint"])
