"""Fused multiply-adds, approximate instructions and the copy engine decide verdicts, as they do on a GPU."""

import re
from pathlib import Path

import pytest

CAUSES = {
    "bad_leg": "contraction",
    "bad_quotient": "approximation",
    "bad_gelu": "approximation",
    "bad_log1p": "approximation",
}


@pytest.mark.parametrize("file", ["hardware.py", "hardware.cu"])
@pytest.mark.parametrize(("prefix", "cases"), [("good", 300), ("bad", 5000)])
def test_each_launcher_gets_the_verdict_in_its_name(kwitness, tmp_path, file, prefix, cases):
    path = Path(__file__).with_name(file)
    targets = [f"{path}:{name}" for name in re.findall(rf"kwitness: ({prefix}\w+)", path.read_text())]
    _, results = kwitness.json("check", *targets, "--seed", 1, "--cases", cases, "--corpus", tmp_path, cwd=tmp_path)
    assert len(results) == len(targets) > 0
    for target, result in results.items():
        name = target.rpartition(":")[2]
        assert result["verdict"] == ("reject" if prefix == "bad" else "accept"), name
        if name in CAUSES:
            assert result["findings"][0]["bug_class"] == CAUSES[name], name
