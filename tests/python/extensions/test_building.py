"""The parts of a build that need no compiler: flags, lines, the cache, and which errors are the user's."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from kwitness.extensions import cache, diagnostics, light_headers
from kwitness.extensions.recipe import Recipe, Source, words_of

PACKAGE_ROOT = str(Path(cache.__file__).parents[2])


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_only_the_flags_that_choose_a_gpu_or_optimise_the_host_are_dropped():
    flags = ["-O3 -gencode", "arch=compute_90a,code=sm_90a", "", "--use_fast_math", "-D", "A='b c'", "-Xptxas", "-O1"]
    recipe = Recipe("name", [], [], words_of([*flags, "-arch=sm_80", "--threads", "4"]), [], [], True)
    assert recipe.flags_for(Source("", is_cuda=True)) == ["--use_fast_math", "-D", "A=b c", "-Xptxas", "-O1"]
    assert recipe.ptxas_flags() == ["-Xptxas", "-O1"]
    assert (recipe.architecture_suffix(90), recipe.architecture_suffix(80)) == ("a", "")


def places_in(text):
    """Each line of code, with the file and the line that the compiler takes it for."""
    places, file, number = {}, "", 0
    for line in text.split("\n"):
        if mark := re.fullmatch(r'#line (\d+) "(.*)"', line):
            number, file = int(mark[1]), Path(mark[2]).name
        else:
            places[line.strip()] = file, number
            number += 1
    return places


INLINE = '''\
import textwrap
from pathlib import Path
from kwitness.extensions.inline_lines import placed

other = """
int first(int x) {
  return x + 1;
}
"""
helper = """int helper_with_a_long_name(int x) { return x; }
"""
size = 4
formatted = placed(helper + textwrap.dedent(f"""
    #define TWICE(x) \\
      (2 * (x))
    int second(int x) {{
      int sized[{size}];
      return x + 1;
    }}
    """), "a.cu")
read = placed((Path(__file__).parent / "csrc/kernel.cu").read_text(), "a.cu")
computed = placed("\\n".join(f"int v{i} = {i * i};" for i in range(9)), "a.cu")
'''


def test_inline_lines_are_found_however_the_text_was_made(tmp_path):
    (tmp_path / "csrc").mkdir()
    (tmp_path / "csrc/kernel.cu").write_text("// A kernel.\n\nint from_a_file(int x);\n", newline="\r\n")
    (tmp_path / "user.py").write_text(INLINE)
    made = runpy.run_path(str(tmp_path / "user.py"))
    places = places_in(made["formatted"])
    assert places["int helper_with_a_long_name(int x) { return x; }"] == ("user.py", 10)
    assert [places[line][1] for line in ("int second(int x) {", "int sized[4];", "return x + 1;")] == [16, 17, 18]
    assert places_in(made["read"])["int from_a_file(int x);"] == ("kernel.cu", 3)
    assert places_in(made["computed"])["int v2 = 4;"] == ("a.cu", 3)


def test_a_product_lasts_until_the_content_of_an_input_changes(tmp_path):
    header, builds = tmp_path / "a.h", []

    def build(folder):
        builds.append(header.read_text())
        return {"inputs": cache.describe_inputs([str(header)], ("/usr/",), header.stat().st_ctime_ns)}

    for number, text in enumerate(["one", "one", "two"]):
        header.write_text(text)
        os.utime(header, (number, number))
        cache.product("key", build)
    assert builds == ["one", "two"]


BUILDER = """
import sys
from kwitness.extensions import cache, toolchain

def build(folder):
    (folder / "half").write_text("")
    toolchain.run(["sh", "-c", 'exec 4>"$0"; echo started >&4; sleep 600', sys.argv[1]], folder)

cache.product("key", build)
"""


def test_a_killed_build_takes_its_compiler_with_it_and_is_done_again(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    builder = subprocess.Popen([sys.executable, "-c", BUILDER, pipe], env=os.environ | {"PYTHONPATH": PACKAGE_ROOT})
    with open(pipe) as compiler:
        assert compiler.readline() == "started\n"
        builder.kill()
        builder.wait()
        assert compiler.read() == ""  # It ends only when the compiler and its child have.
    assert cache.product("key", lambda folder: {"found": os.listdir(folder)})[1] == {"found": []}


@pytest.mark.parametrize(
    ("output", "needs_them"),
    [
        ('/a.py(3): error: identifier "blockSize" is undefined\n  torch::Tensor y = f(blockSize);\n', False),
        ("/a.py:3:9: error: 'f' was not declared in this scope", False),
        ('/a.py(3): error: namespace "at::cuda" has no member "OptionalCUDAGuard"', False),
        ("ptxas error   : Entry function 'k' uses too much shared data", False),
        ('/a.py(3): error: namespace "torch" has no member "nn"', True),
        ("/a.py:3:9: error: 'class_' is not a member of 'py'", True),
        ('/a.py(3): error: identifier "AT_DISPATCH_QINT_TYPES" is undefined', True),
        ("/usr/include/a.h:3:9: error: expected ';'", True),
    ],
)
def test_only_an_error_that_concerns_torch_is_put_to_the_real_headers(output, needs_them):
    usage = light_headers.Usage(headers={"torch/extension.h"})
    assert diagnostics.may_need_real_headers(diagnostics.first_error(output), usage, ("/usr/",)) == needs_them
