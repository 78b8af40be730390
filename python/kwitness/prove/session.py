"""Loads one contract's launcher, and explores it for each setting that the engine hands over."""

import functools
import os
from typing import Any, cast

import torch

from kwitness import frames, loader, native
from kwitness.builds import Builds
from kwitness.call import Call
from kwitness.case import TYPES
from kwitness.prove import engine, gradients, imports, kernels, numbers, ops, paths
from kwitness.prove.numbers import SymbolicFloat, SymbolicInt
from kwitness.prove.tensors import Storage, SymbolicTensor, View
from kwitness.standin import sm_count
from kwitness.standin.device import device
from kwitness.standin.machine import Machine
from kwitness.standin.patching import wrap

_MOST_QUOTED = 200

_caches: list[Any] = []


def _track_caches() -> None:
    """A cached function is taken to be pure, so emptying its cache changes nothing, and no symbol outlives its path."""

    @wrap(functools, "_lru_cache_wrapper")
    def _(original: Any, function: Any, *rest: Any) -> Any:
        cached = original(function, *rest)
        if frames.is_users(getattr(getattr(function, "__code__", None), "co_filename", "<")):
            _caches.append(cached)
        return cached


def _refuse_streams() -> None:
    entries = (torch.cuda.StreamContext, "__enter__"), (torch.cuda.Stream, "__enter__"), (torch.cuda, "set_stream")
    for owner, name in (*entries, (torch.accelerator, "set_stream"), (torch.cuda.graph, "__enter__")):
        setattr(owner, name, lambda *args, **kwargs: paths.give_up("streams and graphs are not modelled"))
    for name in ("capture_begin", "replay"):
        setattr(torch.cuda.CUDAGraph, name, torch.cuda.set_stream)


def _eager(model: Any = None, **options: Any) -> Any:
    """For `torch.compile`. The kernels that torch writes are trusted, as its own are."""
    return _eager if model is None else model


def _int(term: int | str) -> Any:
    return SymbolicInt(term, paths.current()) if isinstance(term, str) else term


def _argument(name: str, given: dict[str, Any]) -> Any:
    if "text" in given:
        return bytes.fromhex(given["text"]).decode(errors="replace")
    if "float" in given:
        return SymbolicFloat() if given["float"] is None else float(given["float"])
    if "dtype" not in given:
        return _int(given["value"])
    dtype, shape, strides = TYPES[given["dtype"]], tuple(map(_int, given["shape"])), tuple(map(_int, given["strides"]))
    storage = Storage(name, dtype.itemsize, shape, strides, is_input=True, **given["storage"])
    return SymbolicTensor(View(storage, dtype, shape, strides))


class _Launcher:
    def __init__(self, setup: dict[str, Any]) -> None:
        if setup["setup"]:
            loader.load(setup["setup"], probed=False)[0]()
        self._function, module = loader.load(setup["launcher"], probed=False)
        self._reset = loader.load(setup["reset"], probed=False)[0] if setup["reset"] else None
        beside = loader.load(setup["reference"], probed=False)[1] if setup["reference"] and setup["builds"] else module
        self._builds = Builds(setup["builds"], setup["parameters"] + setup["sizes"], vars(module) | vars(beside))
        self._call = Call(setup["call"], setup["parameters"], setup["sizes"] + self._builds.new_names, vars(module))
        self._gradients = setup["gradients"]
        self._built = {name for line in setup["builds"] for name in line["names"]}

    def _track(self, names: dict[str, Any], built: bool) -> None:
        for name in self._gradients:
            if (name in self._built) == built and type(names.get(name)) is SymbolicTensor:
                names[name] = SymbolicTensor(names[name].known, needs_grad=True)

    def call(self, setting: dict[str, Any]) -> None:
        names = {name: _int(size) for name, size in setting["dims"].items()}
        names |= {name: TYPES[dtype] for name, dtype in setting["types"].items()}
        names |= {name: _argument(name, given) for name, given in setting["arguments"].items()}
        if self._reset:
            self._reset()
        self._track(names, built=False)
        names = self._builds.plainly(names)
        self._track(names, built=True)
        returned = self._call(self._function, names)
        if self._gradients:
            gradients.run_backward(returned, setting["upstream"])


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:_MOST_QUOTED]}".removesuffix(": ")


def _explore(link: engine.Engine, launcher: _Launcher, setting: dict[str, Any]) -> None:
    raised: list[paths.Path] = []

    def run(path: paths.Path) -> None:
        for cache in _caches:
            cache.cache_clear()
        try:
            with ops.SymbolicMode(), torch.enable_grad():
                launcher.call(setting)
        except paths.Abandoned:
            pass
        except (Exception, SystemExit, native.CaseEnded) as error:
            raised.append(path)
            # A check of the data ends the call, as it should. Any other exception is a bug, or the symbols' doing.
            if not (frames.raised_by_user(error) and path.has_just_tested_data):
                where = frames.origin(error) or native.Location("", 0)
                path.note_gap(f"on symbols, the launcher raises {_describe(error)}", where)
            return
        if path.text_at:
            path.note_gap("the launcher turns a size or a tensor into text, which is not followed", path.text_at)

    sent: set[bytes] = set()
    for path in paths.explore(link, run):
        for message in path.launches:
            if message not in sent:
                sent.add(message)
                link.send(message)
        reason, where = path.gap or ("", native.Location("", 0))
        link.send(
            engine.encode("end", path.facts, path.tuner_choice, path in raised, reason, where[:2], path.assumptions)
        )
        raised.clear()


def serve(setup: dict[str, Any], descriptor: int) -> None:
    link = engine.Engine(descriptor)
    device.capability = setup["capability"]
    sm_count.read = lambda: cast(int, SymbolicInt("sms", None))
    for module in (numbers, ops, gradients, kernels, imports):
        module.install()
    _track_caches()
    _refuse_streams()
    torch.compile = _eager
    loader.add_paths(setup["folder"])
    try:
        with Machine().loading():
            launcher = _Launcher(setup)
    except BaseException as error:
        link.ask("unloadable", str(error) if isinstance(error, paths.Abandoned) else _describe(error))
        return
    link.send(engine.encode("loaded", os.getpid()))
    while setting := link.ask("next"):
        _explore(link, launcher, setting)
