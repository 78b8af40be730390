import dataclasses
import math
import os
import subprocess
import sys

import kwitness as api
import pytest

QUICK = {"seed": 1, "cases": 60}


def test_a_rejection_mirrors_the_json_and_replays(session, write_doubler, tmp_path):
    file = write_doubler(tmp_path / "k.py", value='tl.where(i == 2, float("inf"), 2 * x)')
    report = session.check(file, corpus=tmp_path / "w", **QUICK)
    (result,) = report.results
    (finding,) = result.findings

    assert (bool(report), bool(result), report.verdict) == (False, False, "reject")
    assert (finding.dims, finding.index, finding.actual, finding.marks[0].line) == ({"N": 3}, (2,), math.inf, 9)
    assert finding.message in str(report)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.verdict = "accept"
    assert not session.replay(finding.witness)
    write_doubler(file)
    assert session.replay(finding.witness)


def test_every_json_key_has_a_field(kwitness, tmp_path):
    _, results = kwitness.json("check", "missing.py", cwd=tmp_path)
    json = results["missing.py"]
    only_where_they_apply = {"task", "proof", "assumes", "undecided", "resumed"}
    assert {*json, *only_where_they_apply, "text"} == {field.name for field in dataclasses.fields(api.Result)}
    assert {*json["tally"]} == {field.name for field in dataclasses.fields(api.Tally)}


def test_only_accept_is_true(session, write_doubler, tmp_path):
    assert session.check(write_doubler(tmp_path / "good.py"), **QUICK).results[0].tally.judged == 60
    unknown = session.check(write_doubler(tmp_path / "idle.py", prologue="return 2 * x"), **QUICK)
    assert (bool(unknown), unknown.verdict) == (False, "unknown")
    for report in (api.check(), api.check("--help"), api.check("a.py", time=-1), api.replay(tmp_path)):
        assert (bool(report), report.verdict) == (False, "error")


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="'sed' is not an option"):
        api.check("a.py", sed=1)


def test_importing_it_and_its_plugin_leaves_torch_out(kwitness):
    code = "import sys, kwitness.pytest_plugin, kwitness.pytest_collection; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=kwitness.root / "python").returncode == 0


def test_the_package_runs_as_the_command(kwitness, tmp_path):
    environment = {**os.environ, "PYTHONPATH": str(kwitness.root / "python")}
    line = [sys.executable, "-m", "kwitness", "replay"]
    done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "error   witnesses: there is no such file or folder\n")
