"""This end of the socket to engine/tools/prove/python_paths.cc, which describes the messages."""

import json
import os
import socket
from collections.abc import Iterable, Iterator
from typing import Any


def _words(parts: Iterable[Any]) -> Iterator[str]:
    """A list is sent as its length and its items, and a tuple as just its items."""
    for part in parts:
        if type(part) is list:
            yield str(len(part))
        if type(part) in (list, tuple):
            yield from _words(part)
        else:
            yield str(int(part) if type(part) is bool else part)


def encode(*parts: Any) -> bytes:
    return b"".join(os.fsencode(word.replace("\0", " ")) + b"\0" for word in _words(parts))


class Engine:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._replies = self._socket.makefile("rb")

    def send(self, message: bytes) -> None:
        try:
            self._socket.sendall(b"%012d" % len(message) + message)
        except OSError:
            os._exit(0)  # The engine has its answer.

    def ask(self, *parts: Any) -> Any:
        self.send(encode(*parts))
        try:
            return json.loads(self._replies.readline())
        except (OSError, ValueError):
            os._exit(0)
