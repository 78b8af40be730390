"""Runs clang-tidy in parallel, and skips each file that has passed with the same headers, flags and checks."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def fingerprint(tidy: str, source: Path, entry: dict[str, str]) -> str:
    command = shlex.split(entry["command"])
    command[command.index("-o") + 1] = "-"
    # Pastes the headers in and changes nothing else, so that NOLINT comments count too.
    text = subprocess.run([*command, "-E", "-frewrite-includes"], cwd=entry["directory"], capture_output=True).stdout
    checks = subprocess.run([tidy, "--dump-config", source, "--"], capture_output=True, check=True).stdout
    return hashlib.sha256(repr((tidy, command, checks)).encode() + source.read_bytes() + text).hexdigest()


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
    stamps = options.builds[0] / "tidy-passed"
    stamps.mkdir(exist_ok=True)

    def passes(source: Path) -> bool:
        entry = entries.get(source.resolve())
        if entry is None:
            print(f"{source}: no CMake target compiles this file", flush=True)
            return False
        stamp = stamps / fingerprint(options.tidy, source, entry)
        if stamp.exists():
            return True
        command = [options.tidy, "--quiet", "-p", entry["directory"], source]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            print(f"{source}: failed\n{result.stdout}{result.stderr}", flush=True)
            return False
        print(f"{source}: clean", flush=True)
        stamp.touch()
        return True

    sources = sorted(file for file in options.files if file.suffix != ".h")
    with ThreadPoolExecutor(int(os.environ.get("JOBS") or os.cpu_count() or 1)) as pool:
        clean = sum(pool.map(passes, sources))
    print(f"{clean} of {len(sources)} files are clean")
    return 0 if clean == len(sources) else 1


if __name__ == "__main__":
    sys.exit(main())
