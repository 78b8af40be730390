"""`kwitness check`, as a script or a person at a terminal sees it."""

import contextlib
import json
import os
import pty
import re
import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

QUICK = ("--seed", "1", "--cases", "60")
FINDING_KEYS = {
    *("kind", "bug_class", "message", "file", "line", "dims", "elements", "witness"),
    *("index", "expected", "actual", "fix"),
}


@pytest.fixture(scope="module")
def mixed(kwitness, write_kernel, tmp_path_factory):
    """One run over a folder with a target of every verdict."""
    folder = tmp_path_factory.mktemp("mixed")
    write_kernel(folder / "good.py", prologue="print('noise')")
    write_kernel(folder / "wrong.py", value="2 * x + 1")
    write_kernel(folder / "raises.py", prologue=r"raise KeyError(chr(27) + '<&]]>' + chr(0))")
    write_kernel(folder / "no_kernel.py", prologue="return 2 * x")
    write_kernel(folder / "bad_contract.py", most="<=")
    done = kwitness.run("check", ".", *QUICK, "--json", "--junit", "out/junit.xml", cwd=folder)
    results = {result["target"]: result for result in json.loads(done.stdout)["results"]}
    return SimpleNamespace(folder=folder, done=done, results=results)


def test_every_target_runs_and_an_error_outranks_the_rest(mixed):
    assert {target: result["verdict"] for target, result in mixed.results.items()} == {
        "bad_contract.py": "error",
        "good.py:run": "accept",
        "no_kernel.py:run": "unknown",
        "raises.py:run": "reject",
        "wrong.py:run": "reject",
    }
    assert mixed.done.returncode == 2
    assert mixed.results["bad_contract.py"]["reason"].startswith("bad_contract.py:19:")
    assert "bad_contract.py:19:" in mixed.done.stderr


def test_what_the_launcher_prints_goes_to_stderr(mixed):
    assert "noise" in mixed.done.stderr


def test_json_has_the_promised_keys(mixed):
    result = mixed.results["wrong.py:run"]
    assert result.keys() >= {"target", "verdict", "reason", "cases", "seconds", "findings", "warnings"}
    (finding,) = result["findings"]
    assert finding.keys() >= FINDING_KEYS
    assert (finding["kind"], finding["file"], finding["line"]) == ("mismatch", "wrong.py", 10)
    assert (finding["dims"], finding["index"], finding["expected"], finding["actual"]) == ({"N": 1}, [0], 0, 1)
    assert re.fullmatch(r"witnesses/wrong\.run/mismatch-[0-9a-f]{4}\.json", finding["witness"])
    assert (mixed.folder / finding["witness"]).is_file()


def test_junit_is_valid_whatever_the_launcher_raises(mixed):
    suite = ElementTree.parse(mixed.folder / "out/junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["5", "2", "2"]
    assert "<&]]>" in suite.find("testcase[@name='raises.py:run']/failure").get("message")


def test_bad_usage_still_prints_json(kwitness, tmp_path):
    status, results = kwitness.json("check", "a.py", "--jobs", "none", cwd=tmp_path)
    assert (status, results[None]["verdict"]) == (2, "error")
    assert "--jobs" in results[None]["reason"]


def test_a_missing_gpu_is_unknown(kwitness, mixed, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    status, results = kwitness.json("check", "good.py", "--device", "cuda", cwd=mixed.folder)
    assert (status, results["good.py:run"]["verdict"]) == (3, "unknown")
    assert "needs an NVIDIA GPU" in results["good.py:run"]["reason"]


def test_a_report_that_cannot_be_written_is_an_error(kwitness, mixed):
    done = kwitness.run("check", "good.py", "--device", "cuda", "--junit", "good.py/junit.xml", cwd=mixed.folder)
    assert done.returncode == 2
    assert "good.py/junit.xml: cannot write it" in done.stderr


def test_the_version_is_the_projects(kwitness):
    version = re.search(r"project\(kwitness VERSION (\S+)", (kwitness.root / "CMakeLists.txt").read_text())[1]
    assert subprocess.check_output([kwitness.path, "--version"], text=True) == f"kwitness {version}\n"


def test_a_terminal_gets_progress_and_a_pipe_gets_plain_text(kwitness, write_kernel, tmp_path):
    write_kernel(tmp_path / "good.py")
    ours, theirs = pty.openpty()
    line = [kwitness.path, "check", "good.py", "--time", "3", "--python", sys.executable]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(line, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # How Linux reports the end of a pty.
            while chunk := os.read(ours, 4096):
                shown += chunk
        report = process.stdout.read()
    os.close(ours)

    assert re.search(rb"searching  \d\.\d s, \d+ cases?, \d+ features?   good\.py:run", shown)
    assert shown.endswith(b"\r\x1b[K")
    assert b"good.py:run" in report
    assert b"\x1b" not in report
