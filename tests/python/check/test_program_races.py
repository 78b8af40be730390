"""Races between Triton programs and launches that need a whole check: warnings, and `launch_pdl`."""

from pathlib import Path

OUTCOMES = {"clean": ("accept", [], []), "warned": ("accept", [], ["race"]), "rejected": ("reject", ["race"], [])}


def test_each_launcher_has_the_outcome_that_it_is_named_for(kwitness, tmp_path):
    launchers = Path(__file__).with_name("program_races.py")
    results = kwitness.json("check", launchers, "--cases", 20, "--seed", 1, cwd=tmp_path)[1].values()
    assert len(results) == 5
    for result in results:
        name = result["target"].rpartition(":")[2]
        kinds = [[finding["kind"] for finding in result[key]] for key in ("findings", "warnings")]
        assert (result["verdict"], *kinds) == OUTCOMES[name.partition("_")[0]], name
