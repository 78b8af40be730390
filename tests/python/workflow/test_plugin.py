"""pytest runs in a project that has kernels in a package, and tests of its own."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

SETTINGS = "[pytest]\ntestpaths = tests\nkwitness_cases = 40\nkwitness_seed = 1\n"
OUTCOMES = {
    "tests.test_own::test_torch_is_not_imported": "passed",
    "lib.good::run": "passed",
    "lib.bad::run": "failure",
    "lib.idle::run": "failure",
    "lib.typo.kw::contracts": "failure",
    "lib.listed::run": "skipped",
    "lib.mended::run": "passed",
    "witnesses.listed.run.mismatch.json::replay": "skipped",
    "witnesses.mended.run.mismatch.json::replay": "passed",
}


@pytest.fixture(scope="module")
def project(session, write_doubler, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    for name in ("listed", "mended"):
        file = write_doubler(folder / f"lib/{name}.py", value="2 * x + 1")
        witness = session.check(file, corpus=folder / "witnesses", seed=1, cases=40).results[0].findings[0].witness
        os.rename(witness, folder / f"witnesses/{name}.run/mismatch.json")
    write_doubler(folder / "lib/mended.py")
    write_doubler(folder / "lib/good.py")
    write_doubler(folder / "lib/bad.py", mask="i <= n")
    write_doubler(folder / "lib/idle.py", prologue="return 2 * x")
    (folder / "tests").mkdir()
    for name, text in {
        "lib/__init__.py": "import sys; sys.modules.setdefault('torch', sys)",
        "lib/typo.kw": "kwitness: good.py:run\n  in x: f31[N]\n  ref reference\n",
        "lib/test_not_in_testpaths.py": "def test_it(): assert False",
        "tests/test_own.py": "import sys\ndef test_torch_is_not_imported(): assert 'torch' not in sys.modules",
        "known.txt": "witnesses/listed.run/mismatch.json\nwitnesses/mended.run/mismatch.json\n",
        "pytest.ini": SETTINGS,
    }.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def run_pytest(kwitness, project):
    def run(*arguments):
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(kwitness.root / "python"), *sys.path])}
        environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        line = [sys.executable, "-m", "pytest", "-q", "-p", "kwitness.pytest_plugin", *arguments]
        return subprocess.run(line, cwd=project, env=environment, capture_output=True, text=True)

    return run


def test_a_whole_run_under_xdist(run_pytest, project):
    pytest.importorskip("xdist", reason="pytest-xdist, from requirements/test.txt, is not installed")
    options = ("-o", "kwitness_paths=lib", "--kwitness-known=known.txt", "--junitxml=out.xml")
    done = run_pytest(*options, "-p", "xdist.plugin", "-n", "2")
    cases = ElementTree.parse(project / "out.xml").iter("testcase")
    outcomes = {
        f"{case.get('classname')}::{case.get('name')}": ([c.tag for c in case if c.tag != "properties"] or ["passed"])[
            0
        ]
        for case in cases
    }
    assert (done.returncode, outcomes) == (1, OUTCOMES)
    assert "reject  lib/bad.py:run   " in done.stdout
    assert "next    kwitness replay witnesses --known known.txt\n" in done.stdout
    assert "no kernel was launched" in done.stdout
    assert "lib/typo.kw:2:9: unknown type 'f31'" in done.stdout
    assert done.stdout.count("witnesses/mended.run/mismatch.json passes now") == 1


def test_a_named_kernel_is_checked_without_importing_it_here(run_pytest):
    done = run_pytest("--kwitness", "lib/good.py::run", "tests")
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout


def test_it_collects_nothing_until_it_is_asked(run_pytest):
    done = run_pytest("--collect-only", ".")
    assert "2 tests collected" in done.stdout and "::run" not in done.stdout


def test_asking_for_checks_and_finding_none_fails(run_pytest):
    done = run_pytest("--kwitness", "--kwitness-corpus=none")
    assert done.returncode == 1 and "name their folders in kwitness_paths" in done.stdout
