"""Finds the compilers and torch's headers, and runs the compilers. Nothing here imports torch."""

import functools
import importlib.util
import os
import shutil
import subprocess
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

from kwitness import command

# Runs a tool in a process group that is killed once its standard input closes, as it does when this process dies. A
# runner's limit on memory is not meant for a compiler.
_SUPERVISOR = """
ulimit -Sd "$(ulimit -Hd)"
exec 3<&0
(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 &
"$@" </dev/null 3<&-
"""


class Unavailable(Exception):
    """A tool is missing or was killed, so nothing is known about the user's code."""


class ToolError(Exception):
    """Its text is all that the tool printed."""


@functools.cache
def torch_folder() -> Path:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise Unavailable("torch is not installed")
    return Path(spec.origin).parent


def torch_includes() -> list[Path]:
    return [torch_folder() / "include", torch_folder() / "include/torch/csrc/api/include"]


def python_includes() -> Path:
    return Path(sysconfig.get_path("include", scheme="posix_prefix"))


def wheel_includes() -> list[Path]:
    """Where torch's own dependencies keep the headers of cuBLAS and the like, which a small toolkit lacks."""
    return sorted(torch_folder().parent.glob("nvidia/*/include"))


@functools.cache
def language_standard() -> str:
    """The one that this release of torch compiles extensions with."""
    return "-std=c++20" if "'-std=c++20'" in (torch_folder() / "utils/cpp_extension.py").read_text() else "-std=c++17"


@functools.cache
def nvcc() -> Path:
    """In the order of engine/check/runner_client/cuda/toolkit.cc."""
    home = [os.path.join(os.environ["CUDA_HOME"], "bin")] if os.environ.get("CUDA_HOME") else []
    folders = [*os.get_exec_path(), *home, "/usr/local/cuda/bin", str(command.PROGRAM.resolve().parent / "cuda/bin")]
    if not (found := shutil.which("nvcc", path=os.pathsep.join(folders))):
        raise Unavailable(
            "a CUDA extension needs nvcc, which is not on the PATH, in $CUDA_HOME/bin or in /usr/local/cuda/bin; it "
            "comes with the CUDA Toolkit, and needs no GPU"
        )
    real = Path(found).resolve()  # nvcc looks for its files beside the path that it was run by.
    return real if real.name == "nvcc" else Path(found).absolute()


def toolkit() -> Path:
    return nvcc().parent.parent


@functools.cache
def host_compiler() -> Path:
    name = os.environ.get("CXX") or "c++"
    if not (found := shutil.which(name)):
        raise Unavailable(f"an extension needs a C++ compiler, and {name} is not on the PATH")
    return Path(found).absolute()


def installed_folders(with_cuda: bool) -> list[str]:
    """Code under these is not the user's."""
    folders = [Path(__file__).parent, torch_folder(), python_includes(), *wheel_includes()]
    folders += [toolkit() / name for name in ("bin", "include", "targets")] if with_cuda else []
    compiler = host_compiler().resolve().parent.parent
    folders += [compiler / "include/c++", compiler / "lib/gcc", Path("/usr/include"), Path("/usr/lib")]
    return sorted({f"{spelling}/" for folder in folders for spelling in (folder, folder.resolve())})


def identity(file: Path | str) -> list[object]:
    """It changes whenever the file does."""
    try:
        status = os.stat(file)
    except OSError:
        return [str(file)]
    return [str(file), status.st_size, status.st_mtime_ns]


def run(words: Sequence[str | Path], folder: Path, variables: Mapping[str, str] | None = None) -> str:
    """Gives what the tool printed."""
    environment = {**os.environ, "TMPDIR": str(folder), "CCACHE_DISABLE": "1", "LC_ALL": "C", **(variables or {})}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["/bin/sh", "-c", _SUPERVISOR, "sh", *words],
        cwd=folder,
        env=environment,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read().decode(errors="replace")
        status = process.wait()
    tool = Path(words[0]).name
    if status == 127:
        raise Unavailable(f"an extension needs {tool}: {output.strip()}")
    short = ("Killed signal", "died due to signal", "\nKilled", "out of memory", "memory exhausted", "No space left")
    if not 0 <= status < 128 and status != 255 or (status and any(sign in f"\n{output}" for sign in short)):
        raise Unavailable(f"{tool} did not finish; the machine may be short of memory or disk space")
    if status:
        raise ToolError(output)
    return output
