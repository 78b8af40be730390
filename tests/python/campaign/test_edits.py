"""A campaign follows every file that its targets are made of."""

import signal
import sys

import pytest

from tests.python.cli.kernel_files import write_doubler

TRITON = """\
import factor, triton, triton.language as tl

@triton.jit
def twice(x, y, FACTOR: tl.constexpr):
    tl.store(y, tl.load(x) * FACTOR)

# kwitness: run
#   in x: f32[]
#   out y: f32[] = 2 * x
def run(x):
    y = x.new_empty(())
    twice[(1,)](x, y, factor.FACTOR)
    return y
"""


@pytest.mark.parametrize(
    ("target", "name", "line"), [("k.cu", "factor.h", "#define FACTOR {}\n"), ("k.py", "factor.py", "FACTOR = {}\n")]
)
@pytest.mark.sweep
def test_a_typo_in_a_header_or_a_module_is_waited_out(project, tmp_path, target, name, line):
    write_doubler(tmp_path / "k.cu", "FACTOR", '#include "factor.h"')
    (tmp_path / "k.py").write_text(TRITON)
    (tmp_path / name).write_text(line.format(3))
    words = ("--corpus", project.corpus, "--seed", 1, "--json", "--python", sys.executable)
    process = project.start("fuzz", tmp_path / target, *words)
    project.await_line(process, "found")
    (tmp_path / name).write_text(line.format("3 +"))
    project.await_line(process, "stopped")
    (tmp_path / name).write_text(line.format(4))
    project.await_line(process, "stored")
    process.send_signal(signal.SIGINT)
    [finding] = project.finish(process)["findings"]
    assert finding["actual"] == 2 * finding["expected"] != 0


def test_a_contract_that_is_mended_runs_again(project):
    process = project.start_fuzz(STRAY_FROM=100)
    project.await_line(process, "found")
    text = project.contract.read_text()
    project.contract.write_text(text.replace("f32[N] =", "f32[N ="))
    project.await_line(process, "stopped")
    project.contract.write_text(text)
    project.await_line(process, "stored")
    process.send_signal(signal.SIGINT)
    assert project.finish(process)["verdict"] == "reject"


def test_a_module_that_is_generated_at_each_load_is_no_edit(project, tmp_path):
    generate = f"import os; open({str(tmp_path / 'factor.py')!r}, 'w').write(f'FACTOR = 2  # {{os.getpid()}}')\n"
    (tmp_path / "k.py").write_text(generate + TRITON)
    words = ("--corpus", project.corpus, "--cases", 50, "--json", "--python", sys.executable)
    result = project.finish(project.start("fuzz", tmp_path / "k.py", *words))
    assert result["verdict"] == "accept" and " changed " not in result["log"]
