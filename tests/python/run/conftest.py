import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


class Project:
    """A copy of project/, with the commands that its maintainer would run."""

    def __init__(self, folder, kwitness):
        self.folder, self._kwitness = folder, kwitness
        shutil.copytree(Path(__file__).with_name("project"), folder, dirs_exist_ok=True)

    def start(self, *line):
        variables = os.environ | {"KWITNESS_PYTHON": sys.executable}
        return subprocess.run(line, cwd=self.folder, env=variables, capture_output=True, text=True, timeout=600)

    def run(self, *words):
        """The exit status, each result by the last part of its target, and what the program printed."""
        done = self.start(self._kwitness.path, "run", "--json", *words)
        results = self._kwitness.parse("run", done.stdout)["results"]
        return done.returncode, {result["target"].rpartition(":")[2]: result for result in results}, done.stderr


@pytest.fixture(scope="module")
def project(tmp_path_factory, kwitness):
    return Project(tmp_path_factory.mktemp("project"), kwitness)
