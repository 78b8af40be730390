"""Lets a runner take the witness of a single launch as it takes a launcher."""

import contextlib
import functools
import os
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import torch

from kwitness import frames, native
from kwitness.loader import FunctionName
from kwitness.native import BufferUse
from kwitness.run.relaunch import CannotRelaunchError, KernelFile, relaunch
from kwitness.standin import storages, work
from kwitness.standin.device import device

launcher: Callable[..., Any]


def _play(rival: dict[str, Any], buffer: torch.Tensor, stream: int) -> None:
    """Touches the byte as the other side of a race between streams did."""
    file = os.path.normpath(os.path.join(os.path.dirname(frames.launch_site()[0]), os.fsencode(rival["file"])))
    with work.queued(rival["worker"], stream, rival["name"], (file, rival["line"])) as accesses:
        with torch._C.DisableTorchFunction():
            byte = storages.bytes_of(buffer.untyped_storage())[rival["byte"] : rival["byte"] + 1]
            if rival["use"] == BufferUse.WRITE and not rival["is_first"]:
                byte.bitwise_not_()  # A write of what is there already is no race.
            accesses.append(work.Access(work.View.of(byte), rival["use"]))


@contextlib.contextmanager
def _beside_rival(buffers: dict[str, torch.Tensor]) -> Iterator[None]:
    rival = device.case.saved_launch["details"].get("rival")
    if rival:
        work.wait_for_stream(stream := work.new_handle(), work.stream)
    if rival and rival["is_first"]:
        _play(rival, buffers[rival["buffer"]], stream)
    yield
    if rival and not rival["is_first"]:
        _play(rival, buffers[rival["buffer"]], stream)


def _launch(source: KernelFile, kernel: Any, names: list[str], *arguments: Any) -> Any:
    try:
        return relaunch(
            source, kernel, device.case.saved_launch, dict(zip(names, arguments, strict=True)), _beside_rival
        )
    except CannotRelaunchError as error:
        native.end_case("unsupported", str(error))
    except (KeyError, ValueError) as error:
        # What Triton and the stand-in raise has passed through their code last.
        if traceback.extract_tb(error.__traceback__)[-1].filename != relaunch.__code__.co_filename:
            raise
        native.end_case("user_error", f"the witness's launch.details are damaged: {error!r}")


def load(setup: dict[str, Any]) -> FunctionName:
    """Loads the kernel, and names the launcher that stands for it."""
    global launcher
    named, (details, where) = setup["launcher"], setup["launch"]
    frames.fixed_site = os.fsencode(where[0]), where[1]
    source = KernelFile(named["file"], named["module"], details)
    try:
        kernel = source.function(named["name"])
    except CannotRelaunchError as error:
        native.end_case("user_error", str(error), native.Location(*named["where"]))
    launcher = functools.partial(_launch, source, kernel, setup["parameters"])
    return {"file": "", "module": __name__, "name": "launcher", "where": where}
