"""Loads one contract's launcher, and explores it for each setting that the engine hands over."""

import contextlib
import functools
import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, cast

import torch

from kwitness import frames, loader, native
from kwitness.builds import Builds
from kwitness.call import Call
from kwitness.case import TYPES
from kwitness.prove import engine, gradients, imports, kernels, numbers, ops, paths
from kwitness.prove.numbers import SymbolicFloat, SymbolicInt, any_int
from kwitness.prove.state import State
from kwitness.prove.tensors import Storage, SymbolicTensor, View
from kwitness.standin import sm_count
from kwitness.standin.device import device
from kwitness.standin.machine import Machine
from kwitness.standin.patching import wrap

_MOST_QUOTED = 200


def _track_caches(state: State) -> None:
    """A cached function is taken to be pure, so emptying its cache changes nothing, and no symbol outlives its path."""

    @wrap(functools, "_lru_cache_wrapper")
    def _(original: Any, function: Any, *rest: Any) -> Any:
        if not frames.is_users(getattr(getattr(function, "__code__", None), "co_filename", "<")):
            return original(function, *rest)

        def watched(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            if paths.running and function.__code__.co_filename in imports.followed:
                state.watch_cached(function.__name__, result)
            return result

        state.caches.append(original(watched, *rest))
        return state.caches[-1]


def _hide_the_world() -> None:
    """The clock, random numbers and free memory may be anything."""

    def hide(owner: Any, names: str, any_value: Callable[..., Any]) -> None:
        for name in names.split():

            @wrap(owner, name)
            def _(original: Any, *args: Any, **kwargs: Any) -> Any:
                is_launchers = paths.running and sys._getframe(2).f_code.co_filename in imports.followed
                return (any_value if is_launchers else original)(*args, **kwargs)

    hide(time, "time perf_counter monotonic process_time", SymbolicFloat)
    hide(time, "time_ns perf_counter_ns monotonic_ns", any_int)
    hide(random, "random uniform", lambda *args: SymbolicFloat())
    hide(random, "randint randrange getrandbits", lambda *args: any_int())
    hide(torch.cuda, "memory_allocated memory_reserved", lambda device=None: any_int("bytes", 0))
    hide(torch.cuda, "mem_get_info", lambda device=None: (any_int("bytes", 0), any_int("bytes", 1)))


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
    def __init__(self, setup: dict[str, Any], state: State) -> None:
        self._state = state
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

    @contextlib.contextmanager
    def _as_one_of_many(self) -> Iterator[None]:
        """Runs from any state that earlier calls may have left, and notes what it leaves for later ones."""
        reset = self._reset or (lambda: None)
        try:
            self._state.vary()
            with ops.SymbolicMode(), torch.enable_grad():
                reset()
                try:
                    yield
                finally:
                    reset()
        finally:
            self._state.restore()

    def _forward(self, setting: dict[str, Any]) -> Any:
        names = {name: _int(size) for name, size in setting["dims"].items()}
        names |= {name: TYPES[dtype] for name, dtype in setting["types"].items()}
        names |= {name: _argument(name, given) for name, given in setting["arguments"].items()}
        self._track(names, built=False)
        names = self._builds.plainly(names)
        self._track(names, built=True)
        return self._call(self._function, names)

    def call(self, setting: dict[str, Any]) -> None:
        self._state.clear_caches()
        with self._as_one_of_many():
            returned = self._forward(setting)
            if self._gradients and self._reset:
                return gradients.run_backward(returned, setting["upstream"])
        if self._gradients:
            # Another call may come between the two passes.
            with self._as_one_of_many():
                gradients.run_backward(returned, setting["upstream"])


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:_MOST_QUOTED]}".removesuffix(": ")


def _explore(link: engine.Engine, launcher: _Launcher, setting: dict[str, Any]) -> None:
    raised: list[paths.Path] = []

    def run(path: paths.Path) -> None:
        try:
            launcher.call(setting)
        except paths.Abandoned:
            pass
        except (Exception, SystemExit, native.CaseEnded) as error:
            raised.append(path)
            # A check of the data ends the call, as it should. Any other exception is a bug, or the symbols' doing.
            if not ((frames.raised_by_user(error) or type(error) is ZeroDivisionError) and path.has_just_tested_data):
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
    state = State(native.Location(*setup["launcher"]["where"]))
    _track_caches(state)
    _hide_the_world()
    _refuse_streams()
    torch.compile = _eager
    loader.add_paths(setup["folder"])
    try:
        with Machine().loading():
            launcher = _Launcher(setup, state)
    except BaseException as error:
        link.ask("unloadable", str(error) if isinstance(error, paths.Abandoned) else _describe(error))
        return
    state.watch_modules()
    imports.after_each(state.watch_modules)
    link.send(engine.encode("loaded", os.getpid()))
    while (setting := link.ask("next")) or state.begin_another_round():
        if setting:
            _explore(link, launcher, setting)
    link.send(engine.encode("done"))
