"""Forks runners, and tells the engine how each one ended."""

import contextlib
import ctypes
import faulthandler
import fcntl
import os
import resource
import signal

from kwitness import native

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36

_last_words: dict[int, int] = {}  # By runner.
_own_last_words = -1


def _reap(*_: object) -> None:
    """Another signal can call this in the middle of itself, so each call sees only to the runners that it reaps."""
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            pid, status = ended
            if (last_words := _last_words.pop(pid, None)) is not None:
                with contextlib.suppress(OSError):
                    os.write(last_words, f"\nended {os.waitstatus_to_exitcode(status)}\n".encode())
                os.close(last_words)


def _die_with_peer(silent_socket: int) -> None:
    """Has the OS kill this runner when the socket's peer closes, even if the launcher never returns."""
    fcntl.fcntl(silent_socket, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(silent_socket, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(silent_socket, fcntl.F_SETFL, os.O_ASYNC)


def become_parent() -> None:
    """Call it before the first `fork_runner`. A process that was forked from a runner stops being one."""
    if _own_last_words >= 0:
        faulthandler.disable()
        os.close(_own_last_words)
    # A container's first process often reaps no orphan.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGCHLD, _reap)


def fork_runner(doorbell: int, memory: int, last_words: int) -> bool:
    """Returns whether this is the new runner, which alone keeps the first two descriptors."""
    global _own_last_words
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
    if pid := os.fork():
        _last_words[pid] = last_words
        os.close(doorbell)
        os.close(memory)
    else:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        while _last_words:
            os.close(_last_words.popitem()[1])
        for descriptor in (doorbell, memory, last_words):
            os.set_inheritable(descriptor, False)
        _own_last_words = last_words
        _die_with_peer(last_words)
        faulthandler.enable(last_words, all_threads=False)
        native.set_last_words(last_words)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGCHLD})
    return pid == 0
