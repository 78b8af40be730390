import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).parents[2]
SWEEPS = bool(os.environ.get("KWITNESS_SWEEPS"))


def _closed(schema):
    """The published schema lets later releases add keys. This release must print none that it does not list."""
    return schema | {"additionalProperties": False} if "properties" in schema else schema


SCHEMA = json.loads((ROOT / "docs" / "schema.json").read_text(), object_hook=_closed)


class Kwitness:
    """The built command, run as a user would run it."""

    root = ROOT
    path = ROOT / "build" / "kwitness"

    def run(self, command, *arguments, cwd, timeout=600):
        line = [self.path, command, *map(str, arguments), "--python", sys.executable]
        return subprocess.run(line, cwd=cwd, capture_output=True, text=True, timeout=timeout)

    def parse(self, command, stdout):
        """A command's --json, held to the schema."""
        output = json.loads(stdout)
        schema = {"$ref": f"#/$defs/{command}", "$defs": SCHEMA["$defs"]}
        jsonschema.Draft202012Validator(schema).validate(output)
        return output

    def json(self, command, *arguments, cwd):
        """The exit status, and each result by its target."""
        done = self.run(command, *arguments, "--json", cwd=cwd)
        return done.returncode, {result["target"]: result for result in self.parse(command, done.stdout)["results"]}


def pytest_runtest_setup(item):
    if item.get_closest_marker("sweep") and not SWEEPS:
        pytest.skip("it takes long, so `make test-sweeps` runs it")
    if not item.get_closest_marker("gpu"):
        return
    if not shutil.which("nvidia-smi") or subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode:
        pytest.skip("there is no NVIDIA GPU")


@pytest.fixture(scope="session")
def kwitness():
    return Kwitness()


@pytest.fixture(scope="session")
def sweeps():
    """Whether a test that can take a sample is to take all."""
    return SWEEPS
