"""A project that is slow to import is imported once for each check, and each runner is still as good as new."""

import pytest

SLOW = """\
import threading
import time

import torch

with open(__file__ + ".loads", "a") as log:
    log.write("x")
while time.process_time() < 0.3:
    pass
CALLS = []
{more}
"""


def loads_until_rejected(session, write_doubler, file, more="", **bug):
    write_doubler(file, above=SLOW.format(more=more), **bug)
    (finding,) = session.check(file, corpus=file.parent / "witnesses", seed=1, cases=100).results[0].findings
    return finding, len(file.with_suffix(".py.loads").read_text())


def test_each_check_loads_once_and_no_runner_sees_the_calls_of_another(session, write_doubler, tmp_path):
    third_call_is_wrong = "CALLS.append(0); x = x + (len(CALLS) == 3)"
    finding, loads = loads_until_rejected(session, write_doubler, tmp_path / "k.py", prologue=third_call_is_wrong)
    assert (finding.kind, loads) == ("mismatch", 1)
    finding, loads = loads_until_rejected(
        session, write_doubler, tmp_path / "k.py", prologue="__import__('os').abort()"
    )
    assert (finding.kind, loads) == ("crash", 2)


@pytest.mark.parametrize(
    "more",
    [
        "threading.Thread(target=time.sleep, args=[99], daemon=True).start()",
        "torch.cuda.get_device_properties(0).multi_processor_count",
    ],
)
def test_what_a_fork_would_lose_is_loaded_again(session, write_doubler, tmp_path, more):
    assert loads_until_rejected(session, write_doubler, tmp_path / "k.py", more, value="3 * x")[1] > 1


def test_native_code_that_runs_out_of_memory_is_no_crash_of_the_launchers(session, write_doubler, tmp_path):
    allocate = "import ctypes; ctypes.CDLL('libstdc++.so.6')._Znwm(ctypes.c_size_t(1 << 40 if len(x) == 3 else 1))"
    file = write_doubler(tmp_path / "k.py", above=SLOW.format(more=""), prologue=allocate)
    (result,) = session.check(file, corpus=tmp_path / "witnesses", seed=1, cases=60).results
    assert result.verdict == "unknown" and "memory" in result.reason
