"""Races between Triton programs and launches that need a whole check: warnings, and `launch_pdl`."""

import json
import subprocess
from pathlib import Path

OUTCOMES = {"clean": ("accept", [], []), "warned": ("accept", [], ["race"]), "rejected": ("reject", ["race"], [])}


def test_each_launcher_has_the_outcome_that_it_is_named_for(kwitness, tmp_path):
    line = [kwitness.path, "check", Path(__file__).with_name("program_races.py"), "--cases", "20", "--json"]
    results = json.loads(subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stdout)["results"]
    assert len(results) == 5
    for result in results:
        name = result["target"].rpartition(":")[2]
        kinds = [[finding["kind"] for finding in result[key]] for key in ("findings", "warnings")]
        assert (result["verdict"], *kinds) == OUTCOMES[name.partition("_")[0]], name
