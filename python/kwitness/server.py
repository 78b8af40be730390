"""The fork server. It imports torch and Triton once, then forks a runner for each request on its socket.

A request is a contract's set-up as JSON, with three descriptors: the channel's doorbell and memory, and a socket for
last words. There a dying runner writes its stack, and the server adds how it ended.
"""

import contextlib
import ctypes
import faulthandler
import fcntl
import functools
import gc
import json
import mmap
import os
import re
import resource
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

_PR_SET_PDEATHSIG = 1
_MAX_REQUEST_BYTES = 1 << 18
# What a runner may allocate. Past it the case is too costly, rather than the machine out of memory.
_RUNNER_BYTES = 2 << 30

_last_words: dict[int, int] = {}


def _reap(*_: object) -> None:
    """Another signal can call this in the middle of itself, so each call sees only to the runners that it reaps."""
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            pid, status = ended
            last_words = _last_words.pop(pid)
            with contextlib.suppress(OSError):
                os.write(last_words, f"\nended {os.waitstatus_to_exitcode(status)}\n".encode())
            os.close(last_words)


def _die_with_peer(silent_socket: int) -> None:
    """Has the OS kill this runner when the socket's peer closes, even if the launcher never returns."""
    fcntl.fcntl(silent_socket, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(silent_socket, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(silent_socket, fcntl.F_SETFL, os.O_ASYNC)


def _become_runner(serve: Callable[..., None], setup: Any, doorbell: int, memory: int, last_words: int) -> NoReturn:
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGCHLD})
        for other in _last_words.values():
            os.close(other)
        for descriptor in (doorbell, memory, last_words):
            os.set_inheritable(descriptor, False)
        _die_with_peer(last_words)
        faulthandler.enable(last_words, all_threads=False)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        serve(setup, doorbell, memory)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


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
    signal.signal(signal.SIGCHLD, _reap)
    control.send(b"ready")

    while True:
        request, descriptors, _, _ = socket.recv_fds(control, _MAX_REQUEST_BYTES, 3)
        if not request:
            os._exit(0)
        doorbell, memory, last_words = descriptors
        setup = json.loads(request)
        if "task" in setup and device == "cpu":
            _prepare_for_tasks()
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
        pid = os.fork()
        if pid == 0:
            control.close()
            _become_runner(serve, setup, doorbell, memory, last_words)
        _last_words[pid] = last_words
        os.close(doorbell)
        os.close(memory)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGCHLD})
