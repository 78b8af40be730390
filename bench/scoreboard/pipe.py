"""The other end of numbers_pipe.cc."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from bench.command import KWITNESS

Ask = Callable[..., Any]


@contextlib.contextmanager
def numbers_pipe() -> Iterator[Ask]:
    line = [KWITNESS.with_name("numbers_pipe"), sys.executable]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(**request: object) -> Any:
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask
