"""Puts this process on the stand-in GPU for good, and tells engine/runner/device/run_log.h of each launch."""

import atexit
import contextlib
import functools
import json
import linecache
import multiprocessing
import os
import sys
import threading
import traceback
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes
from triton.runtime.jit import JITFunction

from kwitness import failures, frames, native, standin
from kwitness.case import Case
from kwitness.native import Pass
from kwitness.run import limits, poison_flow, ptx_repeats, unfinished
from kwitness.run.copies import Copies
from kwitness.run.description import Launch, describe, entry_of, options_among
from kwitness.standin import (
    driver,
    fakes,
    foreign,
    launches,
    memory_stats,
    nvml,
    places,
    storages,
    timing,
    torch_hooks,
    tuning,
    work,
)
from kwitness.standin.device import device
from kwitness.standin.patching import wrap

_STEPS_IN_A_SECOND = 1e9
_LAUNCHES_OF_TIME_IN_A_TEST = 6
_MARGIN_BYTES = 1 << 20
_TEST_VARIABLE = "KWITNESS_TEST"  # As in engine/protocol/run_folder.h.
_TEST_RUNNERS = ("/_pytest/", "/pluggy/", "/xdist/", "/execnet/")


@dataclass
class Stop:
    """Why a test or the program may not go on."""

    kind: str  # Of a finding. Empty if it is kwitness that cannot go on.
    message: str
    marks: list[tuple[str, str, int, str]]  # The place as text, the file, the line and the label.
    is_listed: bool

    @property
    def fails(self) -> bool:
        return bool(self.kind) and not self.is_listed

    def text(self, error: BaseException | None) -> str:
        lines = [f"kwitness: {self.kind}: {self.message}" if self.kind else f"kwitness: {self.message}"]
        for place, file, line, label in self.marks if self.kind else ():
            lines += ["", f"{place}   {linecache.getline(file, line).strip()}", f"    {label}"]
        stack = traceback.extract_tb(error.__traceback__) if isinstance(error, native.CaseEnded) else []
        own = [f for f in stack if frames.is_users(f.filename) and not any(x in f.filename for x in _TEST_RUNNERS)]
        return "\n".join([*lines, "", "".join(traceback.format_list(own))]).rstrip()


class _WatchingMode(torch_hooks.StandInMode):
    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        call = functools.partial(super().__torch_function__, func, types, args, kwargs)
        if func in torch_hooks.PASSIVE or (fakes.in_use and fakes.are_traced(func, args)):
            return call()
        limits.require_time_for(func, args)
        with limits.counting(True):
            return poison_flow.follow(call, func, args, kwargs or {})


_test = ""
_parents_test = os.environ.get(_TEST_VARIABLE, "")
_earlier_stop: Stop | None = None  # Of this test, in a case that has ended.
_sent_sources: set[tuple[str, str]] = set()
_listed_kernels: list[str] = []


def _begin_case(purpose: int = Pass.PROGRAM) -> None:
    """Checked memory starts afresh, but for what is still unwritten, and for where the live storages are."""
    work.end_call()
    poison_flow.forget_all()
    storages.keep_poison()
    live = storages.in_use()
    native.watch(_test.encode(errors="replace"), purpose)
    storages.forget_all()
    for storage in live:
        storages.base_of(storage)
    choice = zlib.crc32(_test.encode(errors="replace"))
    as_ptx = purpose == Pass.PTX
    device.case = Case({"watched": True, "check_resources": True, "tuner_choice": choice, "ptx": as_ptx})
    work.forget_use(work.PATIENCE)
    work.begin_call()


def begin_test(name: str) -> None:
    """Also for a test's next phase after a stop. With no name, what follows is outside any test."""
    global _test, _earlier_stop
    stop = stop_after(None)
    if name != _test or (stop and stop.fails):
        ptx_repeats.postpone()
    _test, _earlier_stop = name, None
    foreign.addresses.clear()
    tuning.end_case()
    timing.made_up.clear()
    memory_stats.forget_all()
    limits.begin_test()
    _begin_case()
    label = name.encode(errors="replace").decode()
    os.environ[_TEST_VARIABLE] = f"{os.getpid()} {label}" if name else _parents_test


def current_test() -> str:
    return _test


def _current_stop() -> Stop | None:
    text = native.note_stop()
    return Stop(**json.loads(text)) if text else None


@contextlib.contextmanager
def _recording(launch: Launch, variant: Any = None) -> Iterator[None]:
    with torch._C.DisableTorchFunction(), _disable_current_modes():
        fields, tensors = describe(launch)
        unfinished.refuse(tensors)
        with contextlib.suppress(native.CaseEnded):
            for tensor in tensors:
                storages.address_of(tensor)
        poison_flow.note_launch(tensors)
        if variant is not None and not device.case.ptx:
            ptx_repeats.consider(variant, launch, tensors)
    if "source" in fields and (key := (fields["file"], fields["entry"])) not in _sent_sources:
        _sent_sources.add(key)
    else:
        fields.pop("source", None)
    native.begin_watched_launch(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
    try:
        with limits.counting(False):
            yield
    finally:
        goes_on = native.end_watched_launch()
        if not goes_on and variant is not None:
            ptx_repeats.postpone(variant)
            unfinished.note_stop(fields["kernel"], tensors)
    native.require(goes_on)


class _Watcher:
    def prepare(self) -> None:
        if work.capture is None and (native.is_crowded() or storages.are_crowded()) and not _current_stop():
            _begin_case(Pass.PTX if device.case.ptx else Pass.PROGRAM)

    def around(self, variant: Any, grid: Sequence[int], values: Sequence[Any]) -> Any:
        source = variant.source
        if not isinstance(source.fn, JITFunction):
            native.end_case("unsupported", "a kernel with no Python source is not modelled", frames.caller())
        given = {source.fn.arg_names[place]: value for (place, *inner), value in source.constants.items() if not inner}
        given |= dict(zip(variant.names, values, strict=False))
        ordered = {name: given[name] for name in source.fn.arg_names if name in given}
        return _recording(Launch(source.fn, grid, ordered, options_among(variant.metadata._asdict())), variant)


def _attempted(kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Launch:
    """A launch that did not get as far as running."""
    values = dict(zip(kernel.arg_names, args, strict=False))
    values |= {name: kwargs[name] for name in kernel.arg_names if name in kwargs}
    grid = kwargs["grid"] or ()
    if callable(grid):
        grid = grid({parameter.name: parameter.default for parameter in kernel.params} | values)
    return Launch(kernel, (*grid, 1, 1, 1)[:3], values, options_among(kwargs))


def _past_listed_bug(run: Any, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Lets a program go on after a known bug, with what a GPU would give: strays land in padding, and races pass."""
    spare = Copies(_MARGIN_BYTES)
    with torch._C.DisableTorchFunction():
        spare_args, spare_kwargs = spare.of((args, kwargs))
    try:
        return run(kernel, *args, **kwargs)
    except native.CaseEnded:
        if not ((stop := _current_stop()) and stop.is_listed):
            raise
    _begin_case(Pass.LISTED)
    watcher, launches.watcher = launches.watcher, None
    try:
        compiled = run(kernel, *spare_args, **spare_kwargs)
    finally:
        launches.watcher = watcher
    _begin_case()
    unfinished.marked.clear()
    with torch._C.DisableTorchFunction():
        spare.write_back()
    return compiled


def _hook_attempts() -> None:
    @wrap(JITFunction, "run")
    def _(original: Any, kernel: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            with limits.counting(False):
                if _listed_kernels and not (_test or device.case.ptx) and entry_of(kernel.fn) in _listed_kernels:
                    return _past_listed_bug(original, kernel, args, kwargs)
                return original(kernel, *args, **kwargs)
        except native.CaseEnded as ended:
            if ended.kind == "unsupported":
                with _recording(_attempted(kernel, args, kwargs)):
                    pass
            if multiprocessing.current_process().daemon:  # A pool would wait for ever for a worker that has ended.
                raise RuntimeError(f"kwitness: {ended}") from None
            raise
        except Exception as error:
            if failures.is_refused_launch(error):  # The program may deal with it.
                vars(error)["_kwitness_launch"] = _attempted(kernel, args, kwargs), frames.launch_site()
            raise


@contextlib.contextmanager
def _placed_at(site: tuple[bytes, int]) -> Iterator[None]:
    frames.fixed_site = site
    try:
        yield
    finally:
        frames.fixed_site = None


def _judge(error: BaseException) -> None:
    """Stops the case if a GPU would refuse the launch that has raised this, or if the error is the stand-in's."""
    with contextlib.suppress(native.CaseEnded):
        if "_kwitness_launch" not in vars(error):
            return failures.end_if_gap(error)
        launch, site = vars(error)["_kwitness_launch"]
        with _placed_at(site), _recording(launch):
            failures.end_launcher(error, native.Location("", 0))


def repeat_as_ptx() -> None:
    """What it finds goes before any stop that does not fail the test."""
    global _earlier_stop
    before = stop_after(None) if _test else None
    if (before and before.fails) or not (repeats := ptx_repeats.take()):
        return
    _earlier_stop = before
    for launch, site in repeats:
        _begin_case(Pass.PTX)
        try:
            with _placed_at(site):
                launch.kernel.run(grid=tuple(launch.grid), warmup=False, **launch.options | launch.values)
        except native.CaseEnded:
            pass
        except Exception as error:
            # A tuner would drop a config that the compiler's last stages refuse.
            if "_kwitness_launch" in vars(error) and not tuning.is_tuned(launch.kernel):
                _judge(error)
        if (stop := _current_stop()) and stop.kind and not (_earlier_stop and _earlier_stop.fails):
            _earlier_stop = stop
    _begin_case()


def stop_after(error: BaseException | None) -> Stop | None:
    """Call it after each phase of a test, with the error that has failed it, if any."""
    stop = _earlier_stop or _current_stop()
    if stop is None and isinstance(error, Exception):
        _judge(error)
        stop = _current_stop()
    # A fixture raises its error again for each test that needs it.
    if error is not None and (stop := vars(error).get("_kwitness_stop", stop)):
        vars(error)["_kwitness_stop"] = stop
    return stop


def _hook_end_of_program() -> None:
    is_interrupted = False

    @wrap(sys, "excepthook")
    def _(original: Any, kind: type, error: BaseException, trace: TracebackType | None) -> None:
        nonlocal is_interrupted
        is_interrupted = isinstance(error, KeyboardInterrupt)
        stop = stop_after(error)
        if stop is not None and isinstance(error, native.CaseEnded):
            print(stop.text(error), end="\n\n", file=sys.stderr)
        else:
            original(kind, error, trace)

    @atexit.register
    def finish() -> None:
        if _current_stop() is None and not _test:
            with contextlib.suppress(native.CaseEnded):
                poison_flow.warn_of_leftovers()
        if not is_interrupted:
            repeat_as_ptx()
        _current_stop()

    # A process of `multiprocessing` ends in this way, and so does one in which the real compiler runs.
    @wrap(os, "_exit")
    def _(original: Any, status: int) -> None:
        try:
            finish()
        finally:
            original(status)

    def forget_parent() -> None:
        ptx_repeats.postpone()
        poison_flow.forget_all()
        torch.set_num_threads(1)  # OpenMP would wait for the parent's threads, which the GPU's ops have started.

    os.register_at_fork(before=_current_stop, after_in_child=forget_parent)


@functools.cache
def start() -> float:
    """Gives the seconds that a test may take."""
    settings = json.loads(native.watch(b"", Pass.PROGRAM) or "null")
    if settings is None:
        raise RuntimeError("the `kwitness run` that started this process has ended; unset KWITNESS_RUN")
    device.capability = settings["capability"]
    device.sm_count = device.gpu.multi_processor_count
    device.loading = False
    _listed_kernels.extend(settings["listed"])
    standin.install()
    nvml.expose_command()
    launches.watcher = _Watcher()
    driver.make_room = launches.watcher.prepare
    places.is_strict = True
    poison_flow.install()
    _hook_attempts()
    _hook_end_of_program()
    mode = _WatchingMode()
    mode.__enter__()

    # torch's modes are for one thread.
    @wrap(threading.Thread, "_bootstrap_inner")
    def _(original: Any, thread: threading.Thread) -> None:
        with mode:
            original(thread)

    _begin_case()
    return float(settings["launch_work"]) / _STEPS_IN_A_SECOND * _LAUNCHES_OF_TIME_IN_A_TEST
