"""Runs clang-tidy in parallel, and skips each file that has passed with the same headers, flags and checks.

Most of a file's time goes to the headers that it shares with its neighbours. So files with the same flags are pasted
together and checked as one. If that fails, for a finding or because two of them use one name, each half is tried.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

BATCH = 12
# A guess at what a file defines for itself. A miss costs only time.
PRIVATE_CODE = re.compile(r"^namespace \{\n(.*?)^\}  // namespace$", re.M | re.S)
DEFINITION = re.compile(
    r"^(?:(?:struct|class|enum class) (\w+)|(?!using )\w[^=(\n]* (\w+)(?:\[\w*\])?(?: =|[({;]))", re.M
)


@dataclass
class Source:
    path: Path
    folder: str
    flags: tuple[str, ...]  # The compiler first, and neither input nor output.
    stamp: Path | None = None

    def names(self) -> set[str]:
        return {a or b for code in PRIVATE_CODE.findall(self.path.read_text()) for a, b in DEFINITION.findall(code)}


def source_of(path: Path, entry: dict[str, str]) -> Source:
    words = shlex.split(entry["command"])
    return Source(path, entry["directory"], tuple(words[: words.index("-o")]))


def fingerprint(checks: bytes, source: Source) -> str:
    # Pastes the headers in and changes nothing else, so that NOLINT comments count too.
    command = [*source.flags, "-E", "-frewrite-includes", str(source.path.resolve())]
    text = subprocess.run(command, cwd=source.folder, capture_output=True).stdout
    return hashlib.sha256(repr(command).encode() + checks + source.path.read_bytes() + text).hexdigest()


def in_batches(sources: list[Source]) -> list[list[Source]]:
    batches: dict[tuple[str, ...], list[tuple[list[Source], set[str]]]] = defaultdict(list)
    for source in sources:
        names, alike = source.names(), batches[(source.folder, *source.flags)]
        for batch, taken in alike:
            if len(batch) < BATCH and taken.isdisjoint(names):
                batch.append(source)
                taken |= names
                break
        else:
            alike.append(([source], names))
    return sorted((batch for alike in batches.values() for batch, _ in alike), key=len, reverse=True)


def count_clean(tidy: str, batch: list[Source]) -> int:
    first = batch[0]
    with tempfile.NamedTemporaryFile("w", suffix=".cc", dir=first.folder) as pasted:
        print(*(source.path.read_text() for source in batch), sep="\n", file=pasted, flush=True)
        file = pasted.name if len(batch) > 1 else str(first.path.resolve())
        command = [tidy, "--quiet", f"--config-file={Path('.clang-tidy').resolve()}", file, "--", *first.flags[1:]]
        result = subprocess.run(command, cwd=first.folder, capture_output=True, text=True)
    if result.returncode == 0:
        print(f"clean: {' '.join(str(source.path) for source in batch)}", flush=True)
        for source in batch:
            assert source.stamp is not None
            source.stamp.touch()
        return len(batch)
    if len(batch) == 1:
        print(f"{first.path}: failed\n{result.stdout}{result.stderr}", flush=True)
        return 0
    return count_clean(tidy, batch[: len(batch) // 2]) + count_clean(tidy, batch[len(batch) // 2 :])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tidy", help="the clang-tidy program")
    parser.add_argument("-p", dest="builds", type=Path, action="append", required=True, help="a clang build folder")
    parser.add_argument("files", type=Path, nargs="+", help="headers are checked through the files that include them")
    options = parser.parse_args()

    entries: dict[Path, dict[str, str]] = {}
    for build in options.builds:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            entries.setdefault(Path(entry["file"]).resolve(), entry)
    paths = sorted(file for file in options.files if file.suffix != ".h")
    for path in paths:
        if path.resolve() not in entries:
            print(f"{path}: no CMake target compiles this file")
    sources = [source_of(path, entries[path.resolve()]) for path in paths if path.resolve() in entries]

    stamps = options.builds[0] / "tidy-passed"
    stamps.mkdir(exist_ok=True)
    checks = options.tidy.encode() + Path(".clang-tidy").read_bytes()
    with ThreadPoolExecutor(int(os.environ.get("JOBS") or os.cpu_count() or 1)) as pool:
        for source, name in zip(sources, pool.map(lambda source: fingerprint(checks, source), sources), strict=True):
            source.stamp = stamps / name
        changed = [source for source in sources if not (source.stamp and source.stamp.exists())]
        clean = len(sources) - len(changed)
        clean += sum(pool.map(lambda batch: count_clean(options.tidy, batch), in_batches(changed)))
    print(f"{clean} of {len(paths)} files are clean")
    return 0 if clean == len(paths) else 1


if __name__ == "__main__":
    sys.exit(main())
