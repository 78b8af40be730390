"""Keeps what is built under $XDG_CACHE_HOME/kwitness/extensions, for any number of processes at once.

Each product is a folder, named by a hash of its key. Whoever builds it holds its lock, which the system takes back from
a process that is killed, and writes its record last. The engine prunes the folders that no one holds.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from kwitness.cache_folder import cache_folder
from kwitness.extensions import toolchain

Record = dict[str, Any]

_RECORD = "record.json"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _content_of(file: str) -> str:
    try:
        return digest(Path(file).read_bytes())
    except OSError:
        return ""


def describe_inputs(files: Iterable[str], installed: tuple[str, ...], began_ns: int) -> list[Any] | None:
    """For a record's "inputs". None if one has changed since the build began, so that the product is never reused."""
    inputs = []
    for file in sorted(files):
        is_users = not file.startswith(installed)
        # A fresh checkout has new dates, so the user's files go by content.
        inputs.append([toolchain.identity(file), _content_of(file) if is_users else None])
        if is_users and (not os.path.exists(file) or os.stat(file).st_ctime_ns > began_ns):
            return None
    return inputs


def _is_current(record: Record) -> bool:
    inputs = record.get("inputs", [])
    return inputs is not None and all(
        toolchain.identity(identity[0]) == identity or (content and _content_of(identity[0]) == content)
        for identity, content in inputs
    )


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    while True:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise toolchain.Unavailable(f"cannot keep compiled files ({error}); XDG_CACHE_HOME moves them") from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if folder.exists() and os.path.samestat(os.fstat(descriptor), folder.stat()):  # Else it was just pruned.
                os.utime(descriptor)
                yield
                return
        finally:
            os.close(descriptor)


def product(key: object, build: Callable[[Path], Record]) -> tuple[Path, Record]:
    """Has `build` fill an empty folder, unless the cache has one for this key whose inputs are unchanged."""
    folder = cache_folder("extensions").absolute() / digest(json.dumps(key, default=str).encode())
    with _locked(folder):
        with contextlib.suppress(OSError, ValueError):
            if _is_current(record := json.loads((folder / _RECORD).read_bytes())):
                return folder, record
        (folder / _RECORD).unlink(missing_ok=True)
        for entry in folder.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        record = build(folder)
        (folder / "record.new").write_text(json.dumps(record))
        (folder / "record.new").rename(folder / _RECORD)
        return folder, record


def keep_text(name: str, text: str) -> Path:
    """A file with this text."""

    def write(folder: Path) -> Record:
        (folder / name).write_text(text, errors="surrogateescape")
        return {}

    return product([name, text], write)[0] / name
