"""No output costs the user a file, and none is lost to an interrupt or a full disk."""

import json
import os
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from tests.python.cli.kernel_files import write_doubler

FEW = ("--seed", "1", "--cases", "30")


@pytest.fixture(scope="module")
def folder(kwitness, tmp_path_factory):
    """With bad.cu, its witness and good.cu. They are compiled once for all tests."""
    folder = tmp_path_factory.mktemp("outputs")
    write_doubler(folder / "bad.cu", 3)
    write_doubler(folder / "good.cu")
    assert kwitness.run("check", "bad.cu", *FEW, cwd=folder).returncode == 1
    return folder


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("check good.cu --junit", None),
        ("replay --junit", None),
        ("check good.cu --junit", "link.xml"),
        ("report witnesses -o", "link.md"),
        ("report witnesses -o", "link.cu"),
        ("corpus export witnesses -o", "link.csv"),
        ("bench good.cu --plot", "link.svg"),
    ],
)
def test_no_output_replaces_a_source_a_contract_or_a_witness(kwitness, folder, tmp_path, command, name):
    (folder / "k.kw").write_text("kwitness: good.cu:run\n")
    (folder / "factor.inc").write_text("#define FACTOR 2\n")
    for file in folder / "bad.cu", folder / "k.kw", folder / "factor.inc", *folder.glob("witnesses/*/*.json"):
        before, output = file.read_bytes(), tmp_path / name if name else file
        if name:
            output.unlink(missing_ok=True)
            output.symlink_to(file)
        done = kwitness.run(*command.split(), output, cwd=folder)
        assert (done.returncode, file.read_bytes()) == (2, before)
        assert "would replace" in done.stderr or "does not overwrite" in done.stderr


def test_an_old_report_is_replaced_whatever_its_name(kwitness, folder, tmp_path):
    report = tmp_path / "results"
    report.touch(0o600)
    for target, failures in ("good.cu", "0"), ("bad.cu", "1"):
        kwitness.run("check", target, *FEW, "--junit", report, cwd=folder)
        assert ElementTree.parse(report).find("testsuite").get("failures") == failures
    assert report.stat().st_mode & 0o777 == 0o600


def test_a_report_goes_through_links_and_pipes(kwitness, folder, tmp_path):
    link, pipe, log = tmp_path / "link.xml", tmp_path / "pipe", tmp_path / "log"
    link.symlink_to("reports/new.xml")
    kwitness.run("check", "good.cu", *FEW, "--junit", link, cwd=folder)
    assert link.is_symlink() and "<testsuite" in (tmp_path / "reports/new.xml").read_text()

    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        kwitness.run("check", "good.cu", *FEW, "--junit", pipe, cwd=folder)
        assert pipe.is_fifo() and "<testsuite" in reader.read()

    log.write_text("earlier\n")
    with log.open("a") as stdout:
        subprocess.run([kwitness.path, "check", "good.cu", *FEW, "--junit", "/dev/stdout"], cwd=folder, stdout=stdout)
    assert log.read_text().startswith("earlier\naccept") and log.read_text().endswith("</testsuites>\n")


@pytest.mark.parametrize(("number", "send"), [(signal.SIGTERM, os.kill), (signal.SIGINT, os.killpg)])
def test_an_interrupted_check_still_reports(kwitness, folder, tmp_path, number, send):
    write_doubler(folder / "loud.cu", above='#include <cstdio>\nint said = fputs("loaded\\n", stderr);')
    line = [kwitness.path, "check", "bad.cu", "loud.cu", "missing.cu", "good.cu", "--time", "600", "--json"]
    with subprocess.Popen(
        [*line, "--jobs", "1", "--junit", tmp_path / "junit.xml"],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline() == "loaded\n"
        send(process.pid, number)
        results = kwitness.parse("check", process.communicate(timeout=60)[0])["results"]
    assert [(result["target"], result["verdict"]) for result in results] == [
        ("bad.cu:run", "reject"),
        ("loud.cu:run", "unknown"),
        ("missing.cu", "error"),
        ("good.cu:run", "unknown"),
    ]
    assert (process.returncode, results[1]["reason"]) == (2, "it was interrupted")
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["4", "1", "3"]


def test_a_witness_that_the_corpus_cannot_take_is_rescued(kwitness, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    status, results = kwitness.json("check", "bad.cu", *FEW, "--corpus", "/dev/full", cwd=folder)
    [result] = results.values()
    [rescued] = tmp_path.glob("kwitness-*/*/*.json")
    assert (status, result["findings"][0]["witness"]) == (1, str(rescued))
    assert "outside the corpus" in result["reason"]
    assert kwitness.run("replay", rescued, cwd=folder).returncode == 1


def test_a_closed_stderr_changes_no_verdict(kwitness, folder, tmp_path):
    line = [kwitness.path, "fuzz", "good.cu", *FEW, "--json", "--corpus", tmp_path]
    done = subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, preexec_fn=lambda: os.close(2))
    assert json.loads(done.stdout)["results"][0]["verdict"] == "accept"
