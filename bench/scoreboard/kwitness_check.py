from pathlib import Path

from bench.command import check
from bench.scoreboard.run import Run


def run_all(files: list[Path], seed: int, seconds: float, search: str = "guided") -> dict[Path, Run]:
    """A warning counts, for a bug and against a correct kernel."""
    runs = {}
    for file, result in check(files, "--seed", seed, "--time", seconds, "--search", search).items():
        found = result["findings"] + result["warnings"]
        runs[file] = Run(True, result["seconds"], found[0]["elements"]) if found else Run(False)
    return runs
