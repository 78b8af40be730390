import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Kwitness:
    """The built command, run as a user would run it."""

    root = ROOT
    path = ROOT / "build" / "kwitness"

    def run(self, command, *arguments, cwd, timeout=600):
        line = [self.path, command, *map(str, arguments), "--python", sys.executable]
        return subprocess.run(line, cwd=cwd, capture_output=True, text=True, timeout=timeout)

    def json(self, command, *arguments, cwd):
        """The exit status, and each result by its target."""
        done = self.run(command, *arguments, "--json", cwd=cwd)
        return done.returncode, {result["target"]: result for result in json.loads(done.stdout)["results"]}


@pytest.fixture(scope="session")
def kwitness():
    return Kwitness()
