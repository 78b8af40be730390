"""Drives the `kwitness` command, by the protocol in engine/cli/serve.cc. Every decision is the command's."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypedDict

from kwitness import command
from kwitness.results import Report, read_report

if TYPE_CHECKING:
    from typing_extensions import Unpack

StrPath = str | os.PathLike[str]


class ReplayOptions(TypedDict, total=False):
    """The command's options by the same names. `include` is -I, and `define` is -D. None means the default."""

    device: Literal["cpu", "cuda"] | None
    arch: str | None
    python: StrPath | None
    strict: bool | None
    unoptimized: bool | None
    known: StrPath | None
    include: Sequence[StrPath] | None
    define: Sequence[str] | None


class CheckOptions(ReplayOptions, total=False):
    time: float | None
    cases: int | None
    seed: int | None
    jobs: int | None
    search: Literal["guided", "random"] | None
    corpus: StrPath | None
    against: StrPath | None
    fresh: bool | None
    changed: bool | None


_FLAGS = ("strict", "unoptimized", "fresh", "changed")
_REPEATED = {"include": "-I", "define": "-D"}


def _word(value: object) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _option_words(options: Mapping[str, object], allowed: frozenset[str]) -> Iterator[str]:
    for name, value in options.items():
        if name not in allowed:
            raise TypeError(f"'{name}' is not an option; there are {', '.join(sorted(allowed))}")
        if name in _FLAGS:
            yield from [f"--{name}"] if value else []
        elif value is not None:
            for item in value if name in _REPEATED and isinstance(value, list | tuple) else [value]:
                yield from (_REPEATED.get(name, f"--{name}"), _word(item))


class Session:
    """One `kwitness` process for many calls, so that torch is imported once. Your own code is loaded afresh each time.

    Relative paths start at `cwd`, by default the working directory when the session is made. `env` adds variables.
    """

    def __init__(self, cwd: StrPath = ".", env: Mapping[str, str] | None = None) -> None:
        self._cwd = os.path.abspath(cwd)
        self._env = {**command.environment(), **(env or {})}
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def check(self, *targets: StrPath, **options: Unpack[CheckOptions]) -> Report:
        return self._run("check", *_option_words(options, CheckOptions.__optional_keys__), "--", *targets)

    def replay(self, *paths: StrPath, **options: Unpack[ReplayOptions]) -> Report:
        return self._run("replay", *_option_words(options, ReplayOptions.__optional_keys__), "--", *paths)

    def prove(self, *targets: StrPath, **options: Unpack[CheckOptions]) -> Report:
        return self._run("prove", *_option_words(options, CheckOptions.__optional_keys__), "--", *targets)

    def close(self) -> None:
        """Ends the `kwitness` process. A later call starts another."""
        process, self._process = self._process, None
        if process is not None:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _run(self, *words: StrPath) -> Report:
        status, report, *texts = self._ask(*words)
        return read_report(int(status), json.loads(report), texts)

    def _ask(self, *words: StrPath) -> list[str]:
        fields = [os.fsencode(word) for word in (str(len(words)), *words)]
        if any(b"\0" in field for field in fields):
            raise ValueError("an argument holds a NUL character")
        with self._lock:
            try:
                return self._exchange(b"".join(field + b"\0" for field in fields))
            except BaseException:
                self.close()  # After Ctrl-C or a timeout, its late answer would be taken for the next one.
                raise

    def _exchange(self, request: bytes) -> list[str]:
        if self._process is None:
            pipe, line = subprocess.PIPE, [os.fspath(command.PROGRAM), "serve"]
            self._process = subprocess.Popen(line, stdin=pipe, stdout=pipe, cwd=self._cwd, env=self._env)
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        process.stdin.write(request)
        process.stdin.flush()
        answer = b""
        while chunk := os.read(process.stdout.fileno(), 1 << 20):
            answer += chunk
            fields = answer.split(b"\0")[:-1]
            if fields and len(fields) > int(fields[0]):
                return [os.fsdecode(field) for field in fields[1:]]
        raise RuntimeError(f"kwitness ended with status {process.wait()} before it answered")


def check(*targets: StrPath, **options: Unpack[CheckOptions]) -> Report:
    """As `kwitness check`. Bad usage and files that do not load come back as the verdict "error"."""
    with Session() as session:
        return session.check(*targets, **options)


def replay(*paths: StrPath, **options: Unpack[ReplayOptions]) -> Report:
    """As `kwitness replay`."""
    with Session() as session:
        return session.replay(*paths, **options)
