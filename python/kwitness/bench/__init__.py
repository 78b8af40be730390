"""The part of `kwitness bench` that needs torch. It answers one request from engine/tools/bench/python_timer.cc.

Nothing of the stand-in GPU is installed here: the user's code runs as it would in their own program.
"""

import json
import os
import socket
import sys
from typing import Any


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        from kwitness.bench.session import measure
        from kwitness.bench.timer import Gpu, describe_error
    except ImportError as error:
        return {"failure": f"{sys.executable} cannot run it: {error}"}
    try:
        return measure(request, Gpu())
    except BaseException as error:
        return {"failure": describe_error(error)}


def main(descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    sys.dont_write_bytecode = True  # Leave the user's folders as they are.
    engine = socket.socket(fileno=descriptor)
    request = json.load(engine.makefile("rb"))
    engine.sendall(json.dumps(_answer(request)).encode())
    engine.shutdown(socket.SHUT_WR)
    os._exit(0)  # Without waiting for threads that the user's code left.
