"""The pytest plugin's options. Every pytest run loads this, so it does nothing more until a project asks."""

import argparse
import os
from pathlib import Path
from typing import Any, NamedTuple

import pytest


class _Setting(NamedTuple):
    kind: str  # Of its ini key.
    metavar: str
    help: str


# Each is the option --kwitness-NAME, the ini key kwitness_NAME, and the API's keyword NAME.
_SETTINGS = {
    "time": _Setting(
        "string", "SECONDS", "search time per contract (10, unless cases is given); with run, per launch (5)"
    ),
    "cases": _Setting("string", "N", "stop after this many cases per contract"),
    "seed": _Setting("string", "N", "with cases, repeats a run exactly (random)"),
    "jobs": _Setting("string", "N", "searches to run at once on each contract (1)"),
    "corpus": _Setting("string", "DIR", "where witnesses are kept (witnesses, in the root directory)"),
    "known": _Setting("string", "FILE", "a list of witnesses whose bugs are expected"),
    "strict": _Setting("bool", "", "fail on warnings too"),
    "unoptimized": _Setting("bool", "", "for CUDA, also warn of faults that the optimiser hides"),
    "device": _Setting("string", "cpu|cuda", "where kernels run (cpu)"),
    "arch": _Setting("string", "sm_NN", "the GPU to compile for"),
    "include": _Setting("args", "DIR", "-I for nvcc"),
    "define": _Setting("args", "NAME[=VALUE]", "-D for nvcc"),
}
_PATHS = ("corpus", "known", "include")
_ACTIONS = {"string": "store", "bool": "store_true", "args": "append"}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kwitness", "checking GPU kernels")
    group.addoption("--kwitness", action="store_true", help="collect contracts and witnesses as tests")
    group.addoption(
        "--kwitness-run", action="store_true", help="run the tests on a stand-in GPU, and check each launch"
    )
    parser.addini("kwitness_paths", "more places to collect contracts from; turns collection on", type="paths")
    for name, (kind, metavar, text) in _SETTINGS.items():
        shown = {"metavar": metavar} if metavar else {}
        group.addoption(f"--kwitness-{name}", action=_ACTIONS[kind], help=text, **shown)
        parser.addini(f"kwitness_{name}", text, type=kind)


def _read(config: pytest.Config, given: argparse.Namespace, name: str) -> Any:
    """An option from the command line, or else the ini file. Paths are relative to where they were given."""
    value, folder = getattr(given, f"kwitness_{name}"), config.invocation_params.dir
    if not value:
        value = config.getini(f"kwitness_{name}")
        folder = config.inipath.parent if config.inipath else folder
    if value in ("", []):
        return None
    if name not in _PATHS:
        return value

    def locate(path: str) -> Path:
        """Relative to pytest's root if under it, since the command runs there and its reports quote the path."""
        place = folder / path
        return place.relative_to(config.rootpath) if place.is_relative_to(config.rootpath) else place

    return list(map(locate, value)) if isinstance(value, list) else locate(value)


# Before any conftest.py, which may ask for the GPU.
@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    given = early_config.known_args_namespace
    # `kwitness run` may be watching already, as it is in the workers of xdist.
    if not given.kwitness_run or os.environ.get("KWITNESS_RUN"):
        return
    from kwitness.run.attached import Attached

    values = {name: _read(early_config, given, name) for name in ("time", "corpus", "known", "arch")}
    options = [f"--{name}={value}" for name, value in values.items() if value is not None]
    options += ["--strict"] if _read(early_config, given, "strict") else []
    early_config.pluginmanager.register(Attached(early_config, options), "kwitness-attached")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "kwitness: a contract or a witness")
    if config.getoption("kwitness") or config.getini("kwitness_paths"):
        from kwitness.pytest_collection import Collection

        options = {name: _read(config, config.option, name) for name in _SETTINGS}
        config.pluginmanager.register(Collection(config, options), "kwitness-collection")
