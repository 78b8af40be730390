"""Tensor maps from the host, clusters by attribute, and setmaxnreg."""

from pathlib import Path

import pytest

KERNELS = Path(__file__).with_name("hopper.cu")


def test_correct_launchers_are_accepted(run, monkeypatch):
    monkeypatch.setenv("MISTAKE", "none")
    result = run("check", KERNELS, "--cases", 40, "--seed", 1)
    assert (result["verdict"], result["warnings"], result["tally"]["unreached_lines"]) == ("accept", [], [])


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [("box", "launch_error", "multiples of 16 bytes"), ("registers", "deadlock", "asks for 66560")],
)
def test_mistakes_are_rejected(run, monkeypatch, mistake, kind, words):
    monkeypatch.setenv("MISTAKE", mistake)
    (finding,) = run("check", KERNELS, "--cases", 40, "--seed", 1)["findings"]
    assert finding["kind"] == kind and words in finding["message"]
