"""The native `kwitness` command that belongs to this package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

PROGRAM = Path(__file__).parent / "bin" / "kwitness"


def environment() -> dict[str, str]:
    """Makes this interpreter, which has the user's packages, the one that runs kernels."""
    return {"KWITNESS_PYTHON": sys.executable, **os.environ}


def main() -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on.
    os.execve(PROGRAM, ["kwitness", *sys.argv[1:]], environment())
