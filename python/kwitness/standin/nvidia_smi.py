"""An `nvidia-smi` that lists the stand-in GPU and answers `--query-gpu`.

`expose` puts it on PATH. This file then runs as a script, and imports nothing but Python's own library.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path

_FACTS = "KWITNESS_NVIDIA_SMI"
_ALIASES = {
    "gpu_name": "name",
    "gpu_uuid": "uuid",
    "clocks.sm": "clocks.current.sm",
    "clocks.mem": "clocks.current.memory",
}


def expose(facts: dict[str, str], folder: Path) -> None:
    """`facts` has the value of each field, with its unit after a space if it is a number."""
    text = f'#!/bin/sh\nexec "${_FACTS}_PYTHON" -IS "${_FACTS}_SCRIPT" "$@"\n'
    command = folder / "nvidia-smi"
    try:
        if not command.exists() or command.read_text() != text:
            folder.mkdir(parents=True, exist_ok=True)
            draft = command.with_suffix(f".{os.getpid()}")
            draft.write_text(text)
            draft.chmod(0o755)
            draft.replace(command)
    except OSError:
        return
    os.environ.update({_FACTS: json.dumps(facts), f"{_FACTS}_PYTHON": sys.executable, f"{_FACTS}_SCRIPT": __file__})
    os.environ["PATH"] = os.pathsep.join((str(folder), os.environ.get("PATH", os.defpath)))


def _option(name: str, arguments: list[str]) -> list[str]:
    found = re.search(rf"--{name}[= ](\S+(?:, \S+)*)", " ".join(arguments))
    return [item.strip() for item in found[1].split(",")] if found else []


def main(arguments: list[str]) -> int:
    facts = json.loads(os.environ[_FACTS])
    if fields := _option("query-gpu", arguments):
        form = _option("format", arguments)
        values = [facts.get(_ALIASES.get(field, field), "[N/A]") for field in fields]
        measures = [re.fullmatch(r"(\d+) (\S+)", value) for value in values]
        if "noheader" not in form:
            print(*(f"{field} [{m[2]}]" if m else field for field, m in zip(fields, measures, strict=True)), sep=", ")
        print(*(m[1] if m and "nounits" in form else x for x, m in zip(values, measures, strict=True)), sep=", ")
    elif arguments in (["-L"], ["--list-gpus"]):
        print(f"GPU 0: {facts['name']} (UUID: {facts['uuid']})")
    elif not arguments:
        driver = facts["driver_version"]
        print(f"NVIDIA-SMI {driver}    Driver Version: {driver}    CUDA Version: {facts['cuda_version']}")
        print(f"0  {facts['name']}  {facts['memory.total']}  (kwitness's stand-in)")
    else:
        print(f"nvidia-smi: kwitness's stand-in GPU does not answer {shlex.join(arguments)}", file=sys.stderr)
        return 3  # "The requested operation is not available on target device."
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
