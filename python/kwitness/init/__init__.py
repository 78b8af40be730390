"""The parts of `kwitness init` that need Python. They return texts, which engine/tools/init checks and writes.

Drafts from a whole suite are written here, since each is checked and mended first.
"""

import os
import socket
import sys

from kwitness.init.expressions import Refusal
from kwitness.init.scaffold import scaffold


def _texts(mode: str, *arguments: str) -> list[str]:
    if mode == "op":
        return [scaffold(*arguments)]
    try:
        from kwitness.init.launcher import draft_for
        from kwitness.init.suite.command import draft_from_suite
    except ImportError as error:
        raise Refusal(f"{sys.executable} cannot load kernels: {error}; --python chooses another interpreter") from None
    return (draft_from_suite if mode == "suite" else draft_for)(*arguments)


def main(descriptor: int, *arguments: str) -> None:
    os.set_inheritable(descriptor, False)
    sys.dont_write_bytecode = True  # Leave the user's folders as they are.
    try:
        fields = ["ok", *_texts(*arguments)]
    except Refusal as refusal:
        fields = ["error", str(refusal)]
    socket.socket(fileno=descriptor).sendall(b"".join(os.fsencode(field) + b"\0" for field in fields))
    os._exit(0)  # Without waiting for threads that the user's code left.
