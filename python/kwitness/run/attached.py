"""`pytest --kwitness-run`: has a `kwitness run` watch the pytest that is already running, and shows its report."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Any

import pytest

from kwitness import command

_REJECT, _ERROR = 1, 2


class Attached:
    def __init__(self, config: pytest.Config, options: Sequence[str]) -> None:
        self._errors = tempfile.TemporaryFile("w+", errors="replace")
        # In a session of its own, so that it still reports after Ctrl-C.
        self._engine = subprocess.Popen(
            [command.PROGRAM, "run", *options, "--attach"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            cwd=config.rootpath,
            env=command.environment(),
            errors="replace",
            start_new_session=True,
        )
        self._report = ""
        assert self._engine.stdout is not None
        if not (variables := self._engine.stdout.readline()):
            raise pytest.UsageError(self._finish().strip())
        patch = pytest.MonkeyPatch()
        for name, value in json.loads(variables).items():
            patch.setenv(name, value)
        config.add_cleanup(self._finish)
        config.add_cleanup(patch.undo)
        config.pluginmanager.import_plugin("kwitness.run.pytest_hooks")

    def _finish(self) -> str:
        if self._engine.returncode is None:
            self._report = self._engine.communicate()[0]
            with self._errors:
                self._errors.seek(0)
                self._report += self._errors.read() if self._engine.returncode == _ERROR else ""
        return self._report

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._finish()
        # A few findings are confirmed only now.
        if self._engine.returncode in (_REJECT, _ERROR) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("kwitness")
        terminalreporter.write(self._finish())
