"""A compile takes the files that nvcc would take in the shell, and its cache never outlives one of them."""

import json
import random
import re
import shutil
import subprocess

import pytest

from tests.python.cli.kernel_files import write_doubler

FEW = ("--seed", 1, "--cases", 30)

# Each digit of the factor comes by another way.
ABOVE = """\
#include "lib/k.h"
#if __has_include("tuned/local.h")
#define THERE 1
#else
#define THERE 0
#endif
#include <angled.h>
"""
FACTOR = "(10000 + 1000 * QUOTED + 100 * THERE + 10 * ANGLED + OPTION)"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.sweep
def test_after_any_edit_the_cache_agrees_with_the_preprocessor(run, tmp_path, monkeypatch):
    """The preprocessor stands for a cold cache, at a fraction of its time."""
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "--options-file options")
    source, flags = write_doubler(tmp_path / "a\\b/k.cu", FACTOR, ABOVE), ("-I", "later", "-I", "first")
    source.write_text(source.read_text().replace("f32[]\n", "f32[] range(1, 1)\n", 1))
    write(tmp_path / "first/lib/k.h", '#include "f.h"\n')
    write(tmp_path / "options", "-Iby_flag -DOPTION=0")
    write(tmp_path / "first/f.h", "#define QUOTED 0\n")
    write(tmp_path / "by_flag/angled.h", "#define ANGLED 0\n")

    def factors():
        line = ["nvcc", "-E", "-x", "cu", source, *flags]
        text = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        [finding] = run("check", source, *flags, *FEW)["findings"]
        return finding["actual"], eval(re.search(r"\*y = \*x \* (.*);", text)[1])

    edits = [
        lambda digit: write(tmp_path / "first/lib/f.h", f"#define QUOTED {digit}\n"),
        lambda digit: write(tmp_path / "later/angled.h", f"#define ANGLED {digit}\n"),
        lambda digit: write(source.parent / "tuned/local.h", ""),
        lambda digit: write(tmp_path / "options", f"-Iby_flag -DOPTION={digit}"),
        lambda digit: source.write_text(source.read_text().replace("(10000", f"({digit + 1}0000")),
    ]
    random.Random(1).shuffle(edits)
    seen = [factors()]
    for digit, edit in enumerate(edits, 1):
        edit(digit)
        seen.append(factors())
    assert all(ours == nvccs for ours, nvccs in seen) and len(set(seen)) == len(seen), seen


def test_what_a_compile_did_not_look_at_does_not_repeat_it(run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache, all of it"))
    source = write_doubler(tmp_path / "src/k.cu")
    assert run("check", source, *FEW)["verdict"] == "accept"
    source.write_text(source.read_text())
    write(tmp_path / "src/unused.h", "")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    made = {file: file.stat().st_ino for file in tmp_path.glob("my cache*/**/inputs")}
    assert run("check", source, *FEW, cwd=source.parent)["verdict"] == "accept"
    assert len(made) == 1 and made == {file: file.stat().st_ino for file in tmp_path.glob("my cache*/**/inputs")}


def test_a_linked_source_takes_the_headers_beside_the_link(kwitness, tmp_path):
    write_doubler(tmp_path / "real/k.cu", "FACTOR", '#include "f.h"')
    write(tmp_path / "real/f.h", "#define FACTOR 2\n")
    write(tmp_path / "view/f.h", "#define FACTOR 3\n")
    (tmp_path / "view/k.cu").symlink_to("../real/k.cu")
    _, results = kwitness.json("check", "real", "view", *FEW, cwd=tmp_path)
    verdicts = {target: result["verdict"] for target, result in results.items()}
    assert verdicts == {"real/k.cu:run": "accept", "view/k.cu:run": "reject"}
    assert kwitness.run("replay", cwd=tmp_path).returncode == 1


@pytest.mark.parametrize("is_repository", [False, True])
def test_an_absolute_include_folder_moves_only_if_it_is_in_the_project(run, tmp_path, is_repository):
    project = tmp_path / "project"
    work = project / "sub" if is_repository else project
    write(project / (".git/HEAD" if is_repository else "README"), "")
    write(tmp_path / "opt/outer.h", "#define OUTER 3\n")
    write(project / "include/inner.h", "#define INNER 1\n")
    write_doubler(work / "k.cu", "OUTER * INNER", "#include <outer.h>\n#include <inner.h>")
    [finding] = run("check", "k.cu", *FEW, "-I", tmp_path / "opt", "-I", project / "include", cwd=work)["findings"]
    stored = json.loads((work / finding["witness"]).read_text())["contract"]["include"]
    assert stored == [str(tmp_path / "opt"), "../" * (2 + is_repository) + "include"]
    if not is_repository:
        (tmp_path / "ci").mkdir()
        assert run("replay", cwd=shutil.move(project, tmp_path / "ci"))["verdict"] == "reject"


def test_an_architecture_s_suffix_is_compiled_for_and_saved(run, tmp_path):
    above = "#ifdef __CUDA_ARCH_FEAT_SM100_ALL\n#define FACTOR 3\n#else\n#define FACTOR 2\n#endif"
    write_doubler(tmp_path / "k.cu", "FACTOR", above)
    assert run("check", "k.cu", *FEW, "--arch", "sm_100a")["verdict"] == "reject"
    assert [run("replay", *arch)["verdict"] for arch in ([], ["--arch", "sm_100"])] == ["reject", "accept"]


def test_sm_90_has_its_own_instructions_by_default(run, tmp_path):
    above = "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n#define FACTOR 2\n#else\n#define FACTOR 3\n#endif"
    write_doubler(tmp_path / "k.cu", "FACTOR", above)
    assert run("check", "k.cu", *FEW)["verdict"] == "accept"
