"""Lets a runner take the witness of a single launch as it takes a launcher."""

import functools
import os
import traceback
from collections.abc import Callable
from typing import Any

from kwitness import frames, native
from kwitness.loader import FunctionName
from kwitness.run.relaunch import CannotRelaunchError, KernelFile, relaunch
from kwitness.standin.device import device

launcher: Callable[..., Any]


def _launch(source: KernelFile, kernel: Any, names: list[str], *arguments: Any) -> Any:
    try:
        return relaunch(source, kernel, device.case.saved_launch, dict(zip(names, arguments, strict=True)))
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
