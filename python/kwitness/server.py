"""The fork server. It imports torch and Triton once, then forks a runner for each request on its socket.

A request is a contract's set-up as JSON, with three descriptors: the channel's doorbell and memory, and a socket for
last words. There a dying runner writes its stack, and the server adds how it ended. A fourth, a lifeline, allows a
snapshot (snapshots.py).
"""

import contextlib
import ctypes
import functools
import gc
import json
import mmap
import os
import re
import resource
import socket
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kwitness.snapshots import Offer

_MAX_REQUEST_BYTES = 1 << 18
# What a runner may allocate. Past it the case is too costly, rather than the machine out of memory.
_RUNNER_BYTES = 2 << 30


def _release_library_pages() -> None:
    """Frees the 300 MB of library pages that loading torch reads and nothing here needs again."""
    with open("/proc/self/smaps") as smaps:
        mappings = re.findall(r"^(\w+)-(\w+) r[-x]{2}p .* /.*\n(?:[A-Z].*\n)*?Anonymous: +(\d+) kB", smaps.read(), re.M)
    for start, end, changed in mappings:
        if changed == "0":
            size = int(end, 16) - int(start, 16)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(int(start, 16)), ctypes.c_size_t(size), mmap.MADV_DONTNEED)


def _limit_allocations() -> None:
    with open("/proc/self/statm") as sizes:
        limit = int(sizes.read().split()[5]) * resource.getpagesize() + _RUNNER_BYTES
    with contextlib.suppress(ValueError):  # A lower limit is in force already.
        # Only the soft one, which a compiler that the runner starts may raise again.
        resource.setrlimit(resource.RLIMIT_DATA, (limit, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def _prepare(device: str) -> Callable[..., None]:
    from kwitness import gpu, standin
    from kwitness.standin.machine import Machine

    (gpu if device == "cuda" else standin).install()
    from kwitness import repeated_warnings, runner

    repeated_warnings.install()

    def serve(*request: Any) -> None:
        if device == "cuda":
            # The driver and its libraries map far more than they ever touch.
            return runner.serve(gpu.GpuMachine(), *request)
        _limit_allocations()
        if "prove" in request[0]:
            from kwitness.prove import session

            return session.serve(*request[:2])
        runner.serve(Machine(), *request)

    return serve


@functools.cache
def _prepare_for_tasks() -> None:
    from kwitness.tasks import shapes_only

    shapes_only.warm_up()
    gc.freeze()


def _await_runner(control: socket.socket, device: str) -> tuple[Any, int, int, "Offer | None"]:
    """Returns only in a new runner."""
    from kwitness import forking
    from kwitness.snapshots import Snapshots

    forking.become_parent()
    snapshots = Snapshots()
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, _MAX_REQUEST_BYTES, 4)
        if not request:
            os._exit(0)
        doorbell, memory, last_words, *lifelines = descriptors
        if lifelines and snapshots.pass_on(lifelines[0], descriptors[:3]):
            for descriptor in descriptors:
                os.close(descriptor)
            continue
        offer = snapshots.offer(lifelines[0], memory) if lifelines else None
        for lifeline in lifelines:
            os.close(lifeline)
        setup = json.loads(request)
        if "task" in setup and device == "cpu":
            _prepare_for_tasks()
        if forking.fork_runner(doorbell, memory, last_words):
            control.close()
            snapshots.close()
            return setup, doorbell, memory, offer
        if offer:
            offer.close()


def main(descriptor: int, device: str) -> None:
    control = socket.socket(fileno=descriptor)
    gc.disable()
    try:
        serve = _prepare(device)
    except Exception as error:
        advice = ", which kwitness[triton] installs" if isinstance(error, ModuleNotFoundError) else ""
        control.send(f"{sys.executable} cannot run Triton kernels: {error}{advice}".encode())
        return
    # Advice on code generation, which stops at TTIR here.
    warnings.filterwarnings("ignore", message="TRITON_DEFAULT_FP_FUSION")
    # A collection would write to every object's page, and so give each runner its own copy of torch.
    gc.freeze()
    gc.enable()
    _release_library_pages()
    control.send(b"ready")

    setup, doorbell, memory, offer = _await_runner(control, device)
    try:
        serve(setup, doorbell, memory, offer)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
