import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

CONTRACT = """\
kwitness: double.cu:run
  in x: f32[N] range(-8, 8)
  out y: f32[N] = 2 * x
  N <= 200
"""


class Project:
    """A folder with double.cu and its contract, and this test's own corpus. Keywords choose the kernel's faults."""

    def __init__(self, kwitness, folder, name):
        self.program, self.folder, self.corpus = kwitness.path, folder, folder / name
        self.contract = folder / "double.kw"
        self.contract.write_text(CONTRACT)
        self.started = []

    def start(self, *words, stderr=subprocess.PIPE, **settings):
        environment = {"XDG_CACHE_HOME": self.folder / ".cache", "TMPDIR": self.folder, "TERM": "xterm", **settings}
        process = subprocess.Popen(
            [self.program, *map(str, words)],
            cwd=self.folder,
            env=os.environ | {name: str(value) for name, value in environment.items()},
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def run(self, *words, **settings):
        process = self.start(*words, **settings)
        out, log = process.communicate(timeout=600)
        return subprocess.CompletedProcess(words, process.returncode, out, log)

    def start_fuzz(self, *words, **settings):
        return self.start("fuzz", "double.kw", "--corpus", self.corpus, "--seed", 1, "--json", *words, **settings)

    def fuzz(self, *words, **settings):
        return self.finish(self.start_fuzz("--cases", 400, *words, **settings))

    @staticmethod
    def finish(process):
        """The one result, with the `status` and the `log`."""
        out, log = process.communicate(timeout=600)
        [result] = json.loads(out)["results"]
        return result | {"status": process.returncode, "log": log}

    @staticmethod
    def await_line(process, word):
        return next(line for line in process.stderr if f" {word} " in line)

    @staticmethod
    def family(process):
        """The live processes of its session, by id: each one's name and parent."""
        found = {}
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                head, tail = stat.read_text().rsplit(")", 1)
                state, parent, _, session = tail.split()[:4]
                if int(session) == process.pid and state != "Z":
                    found[int(stat.parent.name)] = (head.split("(", 1)[1], int(parent))
        return found

    def witnesses(self, corpus=None):
        """Each file's text, by name."""
        return {file.name: file.read_text() for file in (corpus or self.corpus).glob("*/*.json")}


@pytest.fixture(scope="session")
def project_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    shutil.copy(Path(__file__).with_name("double.cu"), folder)
    return folder


@pytest.fixture
def project(kwitness, project_folder, tmp_path):
    project = Project(kwitness, project_folder, tmp_path.name)
    yield project
    for process in project.started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
