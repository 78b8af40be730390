import json
import subprocess

import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """One compile cache for the whole run, and a Python that cannot start."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cuda-cache"))
    monkeypatch.setenv("KWITNESS_PYTHON", "/nonexistent/python")


@pytest.fixture
def run(kwitness, tmp_path):
    """Runs a command on one target, and gives its result along with the `status` and the `stderr`."""

    def run(command, *arguments, cwd=tmp_path):
        line = [kwitness.path, command, *map(str, arguments), "--json"]
        done = subprocess.run(line, cwd=cwd, capture_output=True, text=True, timeout=600)
        [result] = json.loads(done.stdout)["results"]
        return result | {"status": done.returncode, "stderr": done.stderr}

    return run
