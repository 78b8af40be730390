"""A bug is listed once. Then the kernel changes in every way, and only new bugs may fail a run."""

from pathlib import Path

import pytest

QUICK = {"seed": 1, "cases": 100}
WRONG_AT_3 = "2 * x + (n == 3)"
ALSO_WRONG_AT_7 = "2 * x + (n == 3) + (n == 7)"


class Project:
    def __init__(self, session, write, folder, **bug):
        self.session, self.file, self.list = session, folder / "k.py", folder / "known.txt"
        self.write = lambda **changes: write(self.file, **changes)
        self.write(**bug)
        self.corpus = folder / "witnesses"
        self.witness = Path(session.check(self.file, corpus=self.corpus, **QUICK).results[0].findings[0].witness)
        self.list.write_text(f"{self.witness.relative_to(folder)}\n")

    def check(self):
        return self.session.check(self.file, corpus=self.corpus, known=self.list, **QUICK).results[0]

    def replay(self):
        return self.session.replay(self.witness, known=self.list).results[0]


@pytest.fixture
def project(session, write_doubler, tmp_path):
    return Project(session, write_doubler, tmp_path, value=WRONG_AT_3)


def test_a_listed_bug_passes_until_it_is_fixed_and_then_says_so(project):
    for result in (project.check(), project.replay()):
        assert (result.verdict, [bug.dims for bug in result.known], result.fixed) == ("known", [{"N": 3}], ())
    project.write()
    for result in (project.check(), project.replay()):
        assert (result.verdict, result.known, result.fixed) == ("accept", (), (str(project.witness),))
        assert "take it off the list" in result.text


def test_the_search_goes_on_to_another_bug(project):
    project.write(value=WRONG_AT_3, prologue="assert len(x) != 9")
    result = project.check()
    assert (result.verdict, result.findings[0].dims, len(result.known)) == ("reject", {"N": 9}, 1)


def test_another_wrong_number_on_the_listed_input_is_new(project):
    project.write(value="2 * x - (n == 3)")
    saved = project.witness.read_text()
    assert (project.check().verdict, project.replay().verdict) == ("reject", "reject")
    assert project.witness.read_text() == saved


def test_a_condition_tells_two_wrong_numbers_apart(project):
    project.list.write_bytes(f"\ufeff# Ours\r\n\r\n  {project.witness}\twhen N < 5 # why\r\n".encode())
    assert project.check().verdict == "known"
    project.write(value=ALSO_WRONG_AT_7)
    (finding,) = project.check().findings
    assert finding.dims == {"N": 7} and Path(finding.witness) != project.witness


def test_a_listed_fault_is_followed_to_its_new_line(session, write_doubler, tmp_path):
    project = Project(session, write_doubler, tmp_path, mask="i <= n")
    project.write(mask="i <= n", above="\n\n")
    assert project.check().verdict == "known"


def test_a_bad_list_names_its_line(project):
    for line, cause in [
        ("k.py:run", "expected a witness"),
        ("gone.json", "there is no witness"),
        (f"{project.witness} when M > 1", "unknown name 'M'"),
        (f"{project.witness} when N > 3", "does not hold for the witness's own input"),
        (f"{project.witness} because", "expected 'when'"),
    ]:
        project.list.write_text(f"\n{line}\n")
        result = project.check()
        assert result.verdict == "error" and "known.txt:2:" in result.reason and cause in result.reason
