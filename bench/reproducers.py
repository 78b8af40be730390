"""Holds reproducers to their promise: each fails on a broken corpus kernel, and passes with its twin copied over it.

kwitness check corpus --seed 1 --corpus build/witnesses
python -m bench.reproducers write build/reproducers build/witnesses/*/*.json
python -m bench.reproducers run build/reproducers    # needs a GPU, and no kwitness
"""

import argparse
import json
import os
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.command import CORPUS, KWITNESS, labels

SIDES = ("bug", "fix")
WORDS = {0: "passes", 1: "fails", 3: "unknown"}


def write(folder: Path, witnesses: list[Path]) -> None:
    by_name = {Path(label["file"]).name: label for label in labels()}
    for file in witnesses:
        witness = json.loads(file.read_text())
        name = witness["contract"]["file"] = Path(witness["contract"]["file"]).name
        label = by_name.get(name)
        if label is None or label["correct"]:
            continue
        bug, fix = (folder / f"{name}.{file.stem}" / side for side in SIDES)
        bug.mkdir(parents=True)
        shutil.copy(CORPUS / label["file"], bug)
        (bug / "witness.json").write_text(json.dumps(witness))
        line = [KWITNESS, "report", "witness.json", "-o", "repro" + Path(name).suffix]
        subprocess.run([*line, "--python", sys.executable], cwd=bug, check=True, stdout=subprocess.DEVNULL)
        (bug / "witness.json").unlink()
        shutil.copytree(bug, fix)
        shutil.copy(CORPUS / label["twin"], fix / name)


def run_one(side: Path) -> tuple[int, str]:
    """The exit status and the last line. A fork saves importing torch each time."""
    log = side / "log.txt"
    if (child := os.fork()) == 0:
        os.chdir(side)
        output = os.open(log.name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(output, 1), os.dup2(output, 2)
        if Path("repro.cu").exists():
            os.execlp("sh", "sh", "-c", "nvcc -arch=sm_90 repro.cu -o repro || exit 2; ./repro")
        sys.argv = ["repro.py"]
        runpy.run_path("repro.py", run_name="__main__")
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status, log.read_text(errors="replace").strip().rpartition("\n")[2]


def run(folder: Path, jobs: int) -> int:
    import torch  # noqa: F401

    cases = sorted(folder.resolve().iterdir())
    kept = broken = 0
    with ProcessPoolExecutor(jobs) as pool:
        ends = pool.map(run_one, [case / side for case in cases for side in SIDES])
        for case in cases:
            (bug, bug_line), (fix, fix_line) = next(ends), next(ends)
            kept += (bug, fix) == (1, 0)
            broken += bug not in (1, 3) or fix not in (0, 3)
            print(f"{case.name}: {WORDS.get(bug, bug)}, then {WORDS.get(fix, fix)}")
            print(f"    {bug_line}\n    {fix_line}", flush=True)
    print(f"{kept} of {len(cases)} fail and then pass, {len(cases) - kept - broken} cannot tell, {broken} are wrong")
    return int(broken > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["write", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("witnesses", type=Path, nargs="*")
    parser.add_argument("--jobs", type=int, default=4)
    options = parser.parse_args()
    sys.exit(write(options.folder, options.witnesses) if options.step == "write" else run(options.folder, options.jobs))
