"""`check` on a folder: its targets run at once, and `--changed` checks only those whose result may differ."""

import dataclasses
import shutil

import pytest
from kwitness import Session

QUICK = {"seed": 1, "cases": 30}
# Each way in which a launcher can come by a value: a module, a file that it reads, and a variable.
OUTSIDE = """\
import os
from pathlib import Path

from b_settings import SHIFT

SHIFT += int(Path(__file__).with_suffix(".txt").read_text()) + int(os.environ.get("B_SHIFT", 0))
"""


@pytest.fixture
def folder(tmp_path, write_doubler):
    write_doubler(tmp_path / "ops/a.py")
    write_doubler(tmp_path / "ops/b.py", above=OUTSIDE, prologue="x = x + SHIFT")
    write_doubler(tmp_path / "ops/c.py", value="2 * x + (n == 3)")
    (tmp_path / "ops/b_settings.py").write_text("SHIFT = 0\n")
    (tmp_path / "ops/b.txt").write_text("0")
    return tmp_path


def outcome(session, folder, **options):
    """Each verdict, in capitals if the target was checked."""
    results = session.check(folder / "ops", corpus=folder / "witnesses", **{**QUICK, **options}).results
    return " ".join(result.verdict if result.resumed else result.verdict.upper() for result in results)


def test_a_result_stands_until_something_that_it_depends_on_changes(session, folder, write_doubler):
    assert outcome(session, folder) == "ACCEPT ACCEPT REJECT"
    assert outcome(session, folder, changed=True) == "accept accept reject"
    for file, text, verdict in (("b_settings.py", "SHIFT = 1\n", "REJECT"), ("b.txt", "-1", "ACCEPT")):
        (folder / "ops" / file).write_text(text)
        assert outcome(session, folder, changed=True) == f"accept {verdict} reject"
    write_doubler(folder / "ops/a.py", value="3 * x")
    shutil.rmtree(folder / "witnesses")
    assert outcome(session, folder, changed=True) == "REJECT accept REJECT"


@pytest.mark.sweep
def test_a_variable_counts_only_for_code_that_names_it(folder):
    for variables, expected in (({}, "ACCEPT ACCEPT REJECT"), ({"B_SHIFT": "1"}, "accept REJECT reject")):
        with Session(folder, variables) as session:
            assert outcome(session, folder, changed=True) == expected


@pytest.mark.sweep
def test_a_result_stands_only_for_its_options(session, folder):
    for options in ({}, {"cases": 31}, {"seed": 2}):
        assert outcome(session, folder, changed=True, **options) == "ACCEPT ACCEPT REJECT"


@pytest.mark.sweep
def test_targets_that_run_at_once_give_what_they_give_one_by_one(session, folder):
    def results(**options):
        report = session.check(folder / "ops", corpus=folder / "witnesses", **QUICK, **options)
        return [dataclasses.replace(result, seconds=0, text="") for result in report.results]

    assert results() == results(jobs=1)
