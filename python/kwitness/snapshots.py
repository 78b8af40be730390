"""A copy of a runner as it was just after loading, from which a contract's later runners are forked.

A check needs several fresh runners, and a real project takes seconds to import in each. A snapshot lasts as long as the
engine holds the other end of its *lifeline*, which is for one check, so the next check sees any edit.
"""

import contextlib
import os
import select
import socket
import time
from dataclasses import dataclass

from kwitness import forking, native
from kwitness.standin.device import device

# A load that is quicker than this is simply repeated.
_LEAST_LOADING_SECONDS = 0.25


def _can_be_copied() -> bool:
    """A fork has neither the threads nor the children of its parent."""
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return False
    # Code that asked for the SM count as it loaded must load again for each count.
    return len(os.listdir("/proc/self/task")) == 1 and not native.sm_count_reads()


@dataclass
class Offer:
    """A runner's means to leave a snapshot."""

    requests: socket.socket
    lifeline: int
    channel_bytes: int

    def close(self) -> None:
        self.requests.close()
        os.close(self.lifeline)

    def take(self) -> None:
        """Returns in this runner, and again in each one that is forked from its snapshot."""
        if time.process_time() > _LEAST_LOADING_SECONDS and _can_be_copied():
            # Twice, so that the snapshot is a child of the server's, and not of a runner that may wait for its own.
            if between := os.fork():
                os.waitpid(between, 0)
            elif os.fork():
                os._exit(0)
            else:
                device.sm_count = native.reattach(*self._serve())
        self.close()

    def _serve(self) -> tuple[int, int]:
        """Returns only in a new runner, with its doorbell and memory."""
        forking.become_parent()
        # The first runner's channel must end with that runner.
        unused = os.memfd_create("unused")
        os.ftruncate(unused, self.channel_bytes)
        native.reattach(os.dup(unused), unused)
        with contextlib.suppress(ConnectionError):  # The server has gone.
            self.requests.send(b"ready")
            while self.lifeline not in select.select([self.requests.fileno(), self.lifeline], [], [])[0]:
                descriptors = socket.recv_fds(self.requests, 1, 3)[1]
                if not descriptors:
                    break
                if forking.fork_runner(*descriptors):
                    return descriptors[0], descriptors[1]
        os._exit(0)


def _events(requests: socket.socket) -> int:
    watch = select.poll()
    watch.register(requests, select.POLLIN)
    return sum(event for _, event in watch.poll(0))


class Snapshots:
    """The server's side. It knows each snapshot by its lifeline."""

    def __init__(self) -> None:
        self._sockets: dict[int, socket.socket] = {}

    def pass_on(self, lifeline: int, descriptors: list[int]) -> bool:
        """Whether a snapshot took the request for a runner."""
        for key in [key for key, requests in self._sockets.items() if _events(requests) & select.POLLHUP]:
            self._sockets.pop(key).close()
        requests = self._sockets.get(os.fstat(lifeline).st_ino)
        with contextlib.suppress(OSError):
            if requests and _events(requests):  # Its greeting is never read.
                return socket.send_fds(requests, [b"!"], descriptors) > 0
        return False

    def offer(self, lifeline: int, memory: int) -> Offer | None:
        """None if another runner has one already."""
        if (key := os.fstat(lifeline).st_ino) in self._sockets:
            return None
        self._sockets[key], theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        return Offer(theirs, os.dup(lifeline), os.fstat(memory).st_size)

    def close(self) -> None:
        while self._sockets:
            self._sockets.popitem()[1].close()
