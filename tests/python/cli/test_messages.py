"""Messages that say what to do next, and reports that show what the kernel saw."""

import subprocess

import pytest

from tests.python.cli.kernel_files import write_doubler

BUILT = """\
import logging, warnings
import torch, triton, triton.language as tl

warnings.warn("an old API")
logging.getLogger("library").warning("no fast path")

@triton.jit
def gather(x, i, y):
    tl.store(y, tl.load(x + tl.load(i)))

# kwitness: run
#   in x: f32[4] contiguous
#   in i: i32[1] range(0, 0)
#   build i = i + 4
#   build wide, count, config = x.expand(2, 4), len(x), object()
#   ref ref
def run(x, i):
    y = x.new_empty(1)
    gather[(1,)](x, i, y)
    return y

def ref(x, i):
    return x[:1]
"""


@pytest.fixture(scope="module")
def built(kwitness, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    (folder / "k.py").write_text(BUILT)
    return folder, kwitness.run("check", "k.py", "--cases", 5, "--seed", 1, cwd=folder)


def test_reports_show_the_arguments_as_they_were_built(kwitness, built):
    folder, checked = built
    kwitness.run("report", "witnesses", "-o", "report.md", cwd=folder)
    for report in checked.stdout, (folder / "report.md").read_text():
        assert "i: i32[1] = [4]   after build" in report and "i: i32[1] = [0]" not in report
        assert "strides [0, 1]   after build" in report and "count = 4   after build" in report


def test_a_warning_is_printed_once_for_all_runners(built):
    assert [built[1].stderr.count(text) for text in ("UserWarning: an old API", "no fast path")] == [1, 1]


def test_a_reference_that_does_not_fit_the_call_line_is_told_that_line(kwitness, tmp_path):
    (tmp_path / "k.py").write_text(
        "def run(x, flag, y): ...\ndef ref(a, b): ...\n"
        "# kwitness: run\n#   in x: f32[N]\n#   in y: f32[N]\n#   call run(x, None, y=y)\n#   ref ref\n"
    )
    stderr = kwitness.run("check", "k.py", cwd=tmp_path).stderr
    assert "'ref' cannot be called with (x, None, y=y)" in stderr and "`call` line" in stderr


def test_a_power_written_as_xor_gets_the_hint(kwitness, tmp_path):
    (tmp_path / "k.kw").write_text("kwitness: k.cu:run\n  in x: f32[N]\n  out y: f32[N] = x^2\n")
    assert "a power is written with **" in kwitness.run("check", "k.kw", cwd=tmp_path).stderr


def test_replaying_a_source_points_to_check(kwitness, tmp_path):
    write_doubler(tmp_path / "k.cu")
    assert "a source, not a witness; `kwitness check`" in kwitness.run("replay", "k.cu", cwd=tmp_path).stderr


def test_the_help_of_corpus_is_true(kwitness):
    text = subprocess.check_output([kwitness.path, "corpus", "verify", "--help"], text=True)
    assert "repeats a run exactly (1)" in text and "DIR..." not in text
